package group

import (
	"bytes"
	"errors"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
)

// exchanged is an aggregation with every kind of state, on rows of one column.
func exchanged(t testing.TB) (*Aggregation, *expr.Plan) {
	columns, err := expr.Parse(`k=nullif(x % 2, 0), d=cast(x % 2 AS decimal(30,1)), count(*), sum(x), sum(cast(x AS double)), min(x),
		max(cast(x AS decimal(30,1))), max(cast(x AS string)), to_bitmap(x), to_bitmap(x % 5), hll_hash(x),
		bitmap_intersect(bitmap_from_base64('ATkwAAA='))`)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := columns.Plan(func(path []string) (int, column.Field, error) {
		return 0, column.Field{Path: path, Type: column.Type{Kind: column.Int64}}, nil
	}, expr.Options{})
	if err != nil {
		t.Fatal(err)
	}
	a := New(Config{Keys: plan.Keys, Aggregates: plan.Aggregates, Budget: memory.NewBudget(64 << 20), Tables: 1})
	t.Cleanup(func() { _ = a.Close() })
	return a, plan
}

func mergeAll(t testing.TB, a *Aggregation, emit func(*column.Batch) error) error {
	err := a.Seal(t.Context())
	for p, m := 0, a.Merger(); p < Partitions && err == nil; p++ {
		err = m.Finish(t.Context(), p, emit)
	}
	return err
}

func unfinishedFrames(t testing.TB) (frames [][]byte) {
	a, plan := exchanged(t)
	x := &column.Vector{Type: column.Type{Kind: column.Int64}, Words: []int64{1, 2, 3, 1 << 40, 1 << 50}}
	err := plan.OnRows(nil)(&column.Batch{Rows: x.Len(), Columns: []*column.Vector{x}}, a.Collector().Add)
	if a.LeaveUnfinished(); err == nil {
		err = mergeAll(t, a, func(b *column.Batch) error {
			frames = append(frames, bytes.Clone(new(Codec).Encode(b)))
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return frames
}

// takeIn returns the error from restoring a frame. If there is none, finishing must not panic.
func takeIn(t testing.TB, frame []byte) error {
	a, _ := exchanged(t)
	collector := a.Collector()
	b, err := NewCodec(a.StateTypes()).Decode(frame)
	for i := 0; i < 2 && err == nil; i++ {
		err = collector.Restore(b)
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		t.Fatal(err)
	} else if err == nil {
		_ = mergeAll(t, a, func(*column.Batch) error { return nil }) // a sum may overflow
	}
	return err
}

func TestFramesFromElsewhereAreChecked(t *testing.T) {
	frame := unfinishedFrames(t)[0]
	if err := takeIn(t, frame); err != nil {
		t.Fatal(err)
	}
	for at := range frame {
		if takeIn(t, frame[:at]) == nil {
			t.Fatalf("%d of %d bytes pass", at, len(frame))
		}
		damaged := bytes.Clone(frame)
		damaged[at] ^= 0x81
		_ = takeIn(t, damaged)
	}
	if takeIn(t, bytes.Replace(frame, []byte("\x01\x01\x39\x30"), []byte("\x01\x02\x39\x30"), 1)) == nil {
		t.Error("a damaged bitmap passes")
	}
}

func FuzzRestore(f *testing.F) {
	for _, frame := range unfinishedFrames(f) {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) { _ = takeIn(t, frame) })
}
