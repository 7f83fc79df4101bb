package dictionary

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

func TestImportRefusals(t *testing.T) {
	state, m, stored := t.TempDir(), newModel(), []pair{{"a", 1}, {"b", 5}}
	d := at(t, state, 1<<20, 2)
	must(must(importing(t, d, stored)).Commit(t.Context(), nil))
	m.add(stored)
	var many []pair // so many that the two of a kind meet only after a spill
	for i, key := range numbered(strings.Repeat("x", 1000), 0, 10_000) {
		many = append(many, pair{key, uint64(100 + i)})
	}
	for _, c := range []struct {
		want  string
		pairs []pair
	}{
		{`the key "c" comes twice`, []pair{{"c", 6}, {"c", 7}}},
		{`the key "c" comes twice`, slices.Concat([]pair{{"c", 6}}, many, []pair{{"c", 7}})},
		{"comes twice", []pair{{"c", 6}, {"c", 6}}},
		{"the id 6 comes twice", []pair{{"c", 6}, {"d", 6}}},
		{"the id 100 comes twice", append(slices.Clone(many), pair{"c", 100})},
		{`the key "a" has the id 1, not 6`, []pair{{"a", 6}}},
		{`the new key "c" cannot have the id 5`, []pair{{"c", 5}}},
		{`the new key "c" cannot have the id 3`, []pair{{"c", 3}}},
		{`the id of "\x1b" is -1`, []pair{{"\x1b", 1<<64 - 1}}},
	} {
		pending, err := importing(t, d, c.pairs)
		if err == nil {
			_, err = pending.Commit(t.Context(), nil)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	one, noKey := &column.Vector{Type: idType, Words: []int64{9}}, texts()
	noKey.AppendNull()
	for want, columns := range map[string][2]*column.Vector{
		"a key is NULL":         {noKey, one},
		`the id of "c" is NULL`: {texts("c"), {Type: idType, Words: []int64{0}, Nulls: []bool{true}}},
		"not STRING":            {texts("c"), texts("9")},
	} {
		if err := must(importing(t, d, nil)).Add(columns[0], columns[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	m.mustMatch(t, d)

	must(must(importing(t, d, many)).Commit(t.Context(), nil))
	m.add(many)
	m.mustMatch(t, d)
}

func TestACopyCatchesUp(t *testing.T) {
	r, original, copied, m := rand.New(rand.NewPCG(3, 3)), roomy(t), roomy(t), newModel()
	for day := range 9 {
		if day == 4 {
			importRandomly(t, r, original, m)
		}
		assignBoth(t, original, m, numbered("user", 200*day, 200*day+500))
	}
	s := must(original.Open())
	defer s.Close()
	apply := func(step, as Step) (Change, error) {
		pairs := shuffled(r, entriesOf(t, s, step.Number-1, step.Number))
		return must(importing(t, copied, pairs)).CommitAs(t.Context(), as.Mark)
	}
	steps := must(s.Steps(0))
	if _, err := apply(steps[1], steps[1]); !errors.Is(err, ErrBehind) {
		t.Errorf("a step out of turn: %v", err)
	}
	if _, err := apply(steps[1], steps[0]); !errors.Is(err, ErrDiverged) {
		t.Errorf("another step's entries: %v", err)
	}
	if _, err := must(importing(t, copied, nil)).CommitAs(t.Context(), steps[0].Mark); !errors.Is(err, ErrDiverged) {
		t.Errorf("no entries: %v", err)
	}
	for _, step := range steps {
		if change := must(apply(step, step)); change.After != step {
			t.Fatalf("the copy is at %v, want %v", change.After, step)
		}
	}
	if change := must(apply(steps[2], steps[2])); change.Before != change.After {
		t.Errorf("a step that was there already made %v", change)
	}
	m.mustMatch(t, copied)
}

func TestCopiesThatWentTheirOwnWays(t *testing.T) {
	here, there, ours := roomy(t), roomy(t), newModel()
	assignBoth(t, here, ours, []string{"a"})
	theirs := newModel()
	assignBoth(t, there, theirs, []string{"a"})
	assignBoth(t, here, ours, []string{"b"})
	assignBoth(t, there, theirs, []string{"c"})
	assignBoth(t, there, theirs, []string{"b"})
	s := must(here.Open())
	defer s.Close()
	for number, want := range []error{nil, nil, ErrDiverged, ErrBehind} {
		if err := s.Contains(theirs.steps[number].Mark); !errors.Is(err, want) {
			t.Errorf("step %d: got %v, want %v", number, err, want)
		}
	}
	for number := uint64(2); number <= 3; number++ {
		_, err := must(importing(t, here, theirs.between(number-1, number))).CommitAs(t.Context(), theirs.steps[number].Mark)
		if !errors.Is(err, ErrDiverged) {
			t.Errorf("step %d: got %v", number, err)
		}
	}
	ours.mustMatch(t, here)
}

func TestPublishHasTheLastWord(t *testing.T) {
	d, m, lost := roomy(t), newModel(), errors.New("another machine claimed the step")
	assignBoth(t, d, m, []string{"a"})
	next := m.clone()
	next.assign([]string{"b", "c"})
	offer := func(verdict error, keys ...string) (calls int, err error) {
		n := d.NewNumbering()
		defer n.Close()
		check(t, n.Recorder().Add(texts(keys...)))
		_, err = n.Assign(t.Context(), func(_ context.Context, s *Snapshot) error {
			calls++
			mustEqual(t, "published", entriesOf(t, s, 1, s.Head().Number), next.between(1, 2))
			m.mustMatch(t, d) // readers neither wait nor see the step
			return verdict
		})
		return calls, err
	}
	if calls, err := offer(lost, "a"); calls != 0 || err != nil {
		t.Errorf("without new keys: %d calls, %v", calls, err)
	}
	if _, err := offer(lost, "a", "b", "c"); !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
	m.mustMatch(t, d)
	if calls, err := offer(nil, "a", "b", "c"); calls != 1 || err != nil {
		t.Errorf("%d calls, %v", calls, err)
	}
	next.mustMatch(t, d)
}

func TestMarksAsText(t *testing.T) {
	mark, text := Mark{12, [32]byte{0xab, 31: 1}}, "12:ab"+strings.Repeat("0", 61)+"1"
	if got, err := ParseMark(text); mark.String() != text || got != mark || err != nil {
		t.Errorf("%s is read as %v, %v", mark, got, err)
	}
	for _, bad := range []string{"", "12", "12:ab", "-" + text, text + "00", text[2:], strings.Replace(text, "a", "x", 1)} {
		if _, err := ParseMark(bad); err == nil {
			t.Errorf("%q is taken as a mark", bad)
		}
	}
}
