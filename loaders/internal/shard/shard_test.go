package shard

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

var (
	bigint = column.Type{Kind: column.Int64}
	name   = Name{Plan: "p", Stage: Shard, Number: 7}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t testing.TB) Folder { return Folder{storage.New(configs.S3{}, ""), t.TempDir()} }

// write makes a piece with a block for each number, in the section of its tens.
func write(t testing.TB, f Folder, numbers ...int64) *Writer {
	w, err := f.Create(t.Context(), name)
	check(t, err)
	t.Cleanup(w.Abort)
	w.Section = func(b *column.Batch) int { return int(b.Columns[0].Words[0] / 10) }
	w.Counts = func() Counts { return Counts{Used: int64(len(numbers))} }
	for _, n := range numbers {
		encoded, err := w.Encoder()(&column.Batch{Rows: 1, Columns: []*column.Vector{{Type: bigint, Words: []int64{n}}}})
		check(t, err)
		check(t, w.Write(encoded))
	}
	return w
}

func read(t testing.TB, p *Piece, section int) (numbers []int64, err error) {
	r, codec, block := NewReader(t.Context(), section, p), group.NewCodec([]column.Type{bigint}), new(Block)
	defer r.Close()
	for err == nil {
		if err = r.Next(block); errors.Is(err, io.EOF) {
			return numbers, nil
		} else if err == nil {
			err = block.Decode(codec, func(b *column.Batch) error {
				numbers = append(numbers, b.Columns[0].Words...)
				return nil
			})
		}
	}
	return nil, err
}

func readAll(t testing.TB, f Folder) (sections [4][]int64, err error) {
	p, err := f.Find(t.Context(), name)
	for i := 0; err == nil && p != nil && i < len(sections); i++ {
		sections[i], err = read(t, p, i)
	}
	return sections, err
}

func TestEveryDamageToAPieceIsFound(t *testing.T) {
	f := newFolder(t)
	check(t, write(t, f, 1, 2, 21).Commit())
	got, err := readAll(t, f)
	if want := [][]int64{{1, 2}, nil, {21}, nil}; err != nil || !slices.EqualFunc(got[:], want, slices.Equal) {
		t.Fatal(got, err)
	}
	whole, err := os.ReadFile(f.pathOf(name))
	check(t, err)
	for at := range whole {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, whole[:at], whole[at+1:]} {
			check(t, os.WriteFile(f.pathOf(name), damaged, 0o600))
			if _, err := readAll(t, f); !errors.Is(err, group.ErrDamaged) || !strings.Contains(err.Error(), "run shard 7 again") {
				t.Fatalf("at byte %d: %v", at, err)
			}
		}
	}
}

// Twins may cut their rows into other blocks, so a footer is good only for its own file.
func TestATwinTakesAPiecesPlace(t *testing.T) {
	f, elsewhere := newFolder(t), newFolder(t)
	check(t, write(t, f, 1, 21).Commit())
	check(t, write(t, f, 1, 2, 22).Commit())
	p, err := f.Find(t.Context(), name)
	check(t, err)
	if got, err := read(t, p, 2); err != nil || !slices.Equal(got, []int64{21}) {
		t.Fatal("a late twin replaced the piece:", got, err)
	}
	check(t, write(t, elsewhere, 1, 2, 22).Commit())
	check(t, os.Rename(elsewhere.pathOf(name), f.pathOf(name)))
	if got, err := read(t, p, 2); err != nil || !slices.Equal(got, []int64{22}) {
		t.Fatal(got, err)
	}
}

func TestShardsAreBalanced(t *testing.T) {
	const largest = 1000
	random := rand.New(rand.NewPCG(8, 3))
	for range 200 {
		groups, shards, total := make([]source.Group, random.IntN(100)), 1+random.IntN(20), int64(0)
		for i := range groups {
			groups[i] = source.Group{Index: i, Rows: 1 + random.Int64N(largest)}
			total += groups[i].Rows
		}
		runs := Divide(groups, shards)
		if len(runs) != shards || !slices.Equal(slices.Concat(runs...), groups) {
			t.Fatalf("%v became %v", groups, runs)
		}
		for _, run := range runs {
			excess := -total / int64(shards)
			for _, g := range run {
				excess += g.Rows
			}
			if excess > largest || excess < -largest {
				t.Fatalf("a shard is %d rows off its share", excess)
			}
		}
	}
}

func TestPlansAreChecked(t *testing.T) {
	f, p := newFolder(t), &Plan{Job: Job{Where: `a < '\ufffd' OR a = '` + "\ufffd'"}, Shards: make([][]source.Group, 2), Merges: 1}
	check(t, f.WritePlan(t.Context(), p))
	if got, err := f.ReadPlan(t.Context()); err != nil || got.ID != p.ID || got.Job.Where != p.Job.Where {
		t.Fatal(got, err)
	}
	text, err := os.ReadFile(f.planPath())
	check(t, err)
	for _, edit := range [][3]string{
		{`"merges":1`, `"merges":2`, "edited"},
		{`"version":1`, `"version":2`, "one build"},
		{`"release":"`, `"release":"v0`, "one build"},
		{`}`, ``, "not a plan"},
	} {
		if _, err := parsePlan(bytes.Replace(text, []byte(edit[0]), []byte(edit[1]), 1)); err == nil || !strings.Contains(err.Error(), edit[2]) {
			t.Errorf("%s: %v", edit[1], err)
		}
	}
	p.Input.Files = []source.FrozenFile{{Path: "caf\xe9"}}
	if err := f.WritePlan(t.Context(), p); err == nil || !strings.Contains(err.Error(), "not UTF-8") {
		t.Error(err)
	}
}

func FuzzFooter(f *testing.F) {
	f.Add([]byte(`{"ends":[0,3]}`), uint16(3))
	f.Add([]byte(`{"ends":[-1,3]}`), uint16(3))
	f.Fuzz(func(t *testing.T, text []byte, before uint16) {
		piece := append(make([]byte, before), seal(text)...)
		found, err := readFooter(bytes.NewReader(piece), int64(len(piece)))
		if err == nil && slices.ContainsFunc(found.Ends, func(end int64) bool { return end < 0 || end > int64(before) }) {
			t.Fatal(found)
		}
		_, _ = readFooter(bytes.NewReader(text), int64(len(text)))
	})
}

func TestOnlyTheUserOrTheirGuestsReachTheKeys(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("folders have no modes")
	}
	for _, want := range []os.FileMode{0o700, 0o750} {
		f := Folder{Store: storage.New(configs.S3{}, ""), Path: filepath.Join(t.TempDir(), "work")}
		if want != 0o700 {
			if err := errors.Join(os.MkdirAll(f.statePath(), want), os.Chmod(f.statePath(), want)); err != nil {
				t.Fatal(err)
			}
		}
		if err := f.PutState(t.Context(), "dictionaries/users/keys", strings.NewReader("ann")); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(f.statePath()); err != nil || info.Mode().Perm() != want {
			t.Errorf("got %v, %v; want mode %v", info, err, want)
		}
	}
}
