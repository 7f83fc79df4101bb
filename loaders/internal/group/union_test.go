package group

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
)

func TestRepeatsDoNotPileUp(t *testing.T) {
	const rounds = 1000 // 16 MB of ids, or 32 MB of hashes
	wantBitmap, wantHLL := roaring64.New(), new(dorisformat.HLL)
	budget := memory.NewBudget(1 << 40)
	var all [4]accumulator // of ids, bitmaps, hashes and HLLs
	shop := newWorkshop(&Config{Budget: budget, Tables: 1})
	for i, f := range []expr.Func{expr.BitmapUnion, expr.BitmapUnion, expr.HLLUnion, expr.HLLUnion} {
		all[i] = newAccumulator(expr.Aggregate{Func: f}, shop, memory.NewArena(budget))
		all[i].grow(1)
	}
	groups := make([]uint32, column.BatchRows)
	ids := &column.Vector{Type: bigint, Words: make([]int64, len(groups))}
	hashes := &column.Vector{Type: bigint, Words: make([]int64, len(groups))}
	for round := range rounds {
		for i := range ids.Words {
			ids.Words[i] = int64(3*i + round*1000)
		}
		dorisformat.HLLHashInts(hashes.Bits(), ids.Words)
		var sketch dorisformat.HLL
		sketch.AddHashes(hashes.Bits())
		wantBitmap.AddMany(ids.Bits())
		wantHLL.Merge(&sketch)

		all[0].add(groups, ids)
		all[1].add(groups[:1], vectorOf(bitmap, []row{{serialized(roaring64.BitmapOf(ids.Bits()...))}}, 0))
		all[2].add(groups, hashes)
		all[3].add(groups[:1], vectorOf(hll, []row{{string(sketch.AppendTo(nil))}}, 0))
	}
	for i, u := range all {
		want, out := wantHLL.AppendTo(nil), &column.Vector{Type: bitmap}
		if i < 2 {
			want = []byte(serialized(wantBitmap).(string))
		}
		if err := u.finish(0, out); err != nil || !bytes.Equal(out.Bytes(0), want) {
			t.Errorf("union %d is wrong (error: %v)", i, err)
		}
	}
	if held := budget.Used(); held > 6<<20 {
		t.Errorf("they hold %d bytes", held)
	}
}

func TestABitmapLargerThanItsWorkshop(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 2)), roaring64.New()
	var rows []row
	for i := range int64(150_000) {
		id := i<<40 | random.Int64N(1<<40)
		want.Add(uint64(id))
		rows = append(rows, row{int64(0), id}, row{1 + i%50, i}, row{int64(0), id})
	}
	bitmaps := []expr.Aggregate{{Func: expr.BitmapUnion, Arg: bigint, Result: bitmap}}
	got, spilled, err := aggregate(t, []column.Type{bigint}, bitmaps, rows, setting{workers: 2, memory: 16 << 20})
	if i := slices.IndexFunc(got, func(r row) bool { return r[0] == int64(0) }); err != nil || spilled == 0 || got[i][1] != serialized(want) {
		t.Errorf("wrong bitmap after spilling %d bytes (error: %v)", spilled, err)
	}
	_, _, err = aggregate(t, []column.Type{bigint}, bitmaps, rows, setting{workers: 2, memory: 8 << 20})
	if err == nil || !strings.Contains(err.Error(), "split it with --id-range") {
		t.Errorf("with too little memory: %v", err)
	}
}

func TestListsKeepTheirValuesInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	l := lists[uint32]{arena: memory.NewArena(memory.NewBudget(1 << 30))}
	want := make([][]uint32, 8)
	for range 3000 {
		group := random.Uint32N(uint32(len(want)))
		if random.IntN(8) == 0 {
			l.clear(group)
			want[group] = nil
		} else {
			values := make([]uint32, random.IntN(1<<random.IntN(11)))
			for i := range values {
				values[i] = random.Uint32()
			}
			l.grow(max(len(l.tails), int(group)+1))
			l.append(group, values)
			want[group] = append(want[group], values...)
		}
		other := random.Uint32N(uint32(len(want)))
		var got []uint32
		for chunk := range l.of(other) {
			got = append(got, chunk...)
		}
		if l.warm([]uint32{other}); !slices.Equal(got, want[other]) || l.bytes(other) != 4*len(got) {
			t.Fatalf("list %d has %d values in %d bytes, want %d", other, len(got), l.bytes(other), len(want[other]))
		}
	}
}
