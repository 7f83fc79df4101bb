package dictionary

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	for _, name := range []string{"", ".", "..", "a/b", `a\b`, "a b", "a\n", "a.b", "用户", "\u212a", strings.Repeat("a", 41)} {
		if _, err := New("state", name, Resources{}); err == nil {
			t.Errorf("%q is taken as a name", name)
		}
	}
	if d := must(New("state", "App_2-Users", Resources{})); d.Name() != "app_2-users" {
		t.Errorf("the name is %s", d.Name())
	}
}

func TestList(t *testing.T) {
	state := copyState(t, sampleState)
	var size int64
	for _, path := range must(filepath.Glob(filepath.Join(state, "*", "*.segment"))) {
		size += must(os.Stat(path)).Size()
	}
	for _, folder := range []string{"ledger", "dictionary-not a name", "dictionary-broken"} {
		check(t, os.Mkdir(filepath.Join(state, folder), 0o700))
	}
	check(t, os.WriteFile(filepath.Join(state, "dictionary-broken", manifestName), nil, 0o600))
	infos := must(List(state))
	if len(infos) != 2 || infos[0].Name != "broken" || !errors.Is(infos[0].Err, ErrDamaged) ||
		infos[1] != (Info{Name: "users", Head: sample(t, nil).head(), Bytes: size}) {
		t.Errorf("got %+v", infos)
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	state := filepath.Join(t.TempDir(), "missing")
	d := at(t, state, 1<<30, 1)
	newModel().mustMatch(t, d)
	if ids := must(must(d.Open()).IDs(t.Context(), texts("a"))); !ids.IsNull(0) {
		t.Error("an empty dictionary has a key")
	}
	if _, err := os.Stat(state); len(must(List(state))) != 0 || err == nil {
		t.Error("the state folder was made")
	}
}

func TestMergingIsBounded(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for name, size := range map[string]func(day int) uint64{
		"even":      func(int) uint64 { return 1000 },
		"backfill":  func(day int) uint64 { return 1000 + 100_000_000*uint64(1-min(day, 1)) },
		"shrinking": func(day int) uint64 { return 1 + 1_000_000/uint64(day+1) },
		"erratic":   func(int) uint64 { return 1 << r.IntN(20) },
	} {
		var segments []*segment
		var head Step
		var written, allowed float64
		var sizes []uint64
		most := 0
		for day := range 10_000 {
			before := head
			sizes = append(sizes, size(day))
			head.Keys += sizes[day]
			segments = append(segments, &segment{listing: listing{before: before, last: head}})
			if kept := mergeFrom(segments); kept < len(segments) {
				written += float64(head.Keys - segments[kept].before.Keys)
				segments = append(segments[:kept], &segment{listing: listing{before: segments[kept].before, last: head}})
			}
			most = max(most, len(segments))
		}
		for _, size := range sizes {
			allowed += float64(size) * math.Floor(math.Log2(float64(head.Keys/size)))
		}
		t.Logf("%s: at most %d segments, each key rewritten %.1f times", name, most, written/float64(head.Keys))
		if most > 64 || written > allowed {
			t.Errorf("%s: %d segments, %.0f keys rewritten of %.0f allowed", name, most, written, allowed)
		}
	}
}
