package dictionary

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// null stands for a NULL row among keys.
const null = "\x00NULL"

// randomPart returns some keys, and the same as vectors of any form.
func randomPart(r *rand.Rand, distinct, rows, padding int) (keys []string, batches []*column.Vector) {
	for len(keys) < rows {
		v, nulls := &column.Vector{Type: []column.Type{keyType, keyType, idType}[r.IntN(3)]}, r.IntN(3) == 0
		var batch []string
		for range 1 + r.IntN(min(rows, column.BatchRows)) {
			n := r.IntN(distinct) - 10
			key := strconv.Itoa(n)
			switch {
			case nulls && r.IntN(5) == 0:
				key = null
				v.AppendNull()
			case v.Type == idType:
				v.AppendWord(int64(n))
			default:
				if n%4 != 0 {
					key += strings.Repeat("\xff", (n+10)%(padding+1))
				}
				v.AppendBytes([]byte(key))
			}
			batch = append(batch, key)
		}
		if r.IntN(3) == 0 { // coded, with entries that no row uses
			entries := slices.Clone(batch)
			v = &column.Vector{Type: v.Type, Dict: v, Codes: make([]uint32, len(batch))}
			for i := range batch {
				v.Codes[i] = uint32(r.IntN(len(entries)))
				batch[i] = entries[v.Codes[i]]
			}
		}
		keys, batches = append(keys, batch...), append(batches, v)
	}
	return keys, batches
}

// job is the input of a job, in parts.
type job struct {
	keys    [][]string
	batches [][]*column.Vector
}

func randomJob(r *rand.Rand, parts, distinct, rows, padding int) (j job) {
	for range parts {
		keys, batches := randomPart(r, distinct, r.IntN(2*rows), padding)
		j.keys, j.batches = append(j.keys, keys), append(j.batches, batches)
	}
	return j
}

func (j job) present() []string {
	return slices.DeleteFunc(slices.Concat(j.keys...), func(key string) bool { return key == null })
}

func (j job) record(t *testing.T, n *Numbering) []Tape {
	tapes, workers := make([]Tape, len(j.keys)), make([]parallel.Worker, n.dictionary.resources.Workers)
	for i := range workers {
		recorder := n.Recorder()
		workers[i] = func(_ context.Context, part int) (err error) {
			for _, batch := range j.batches[part] {
				err = errors.Join(err, recorder.Add(batch))
			}
			tapes[part] = recorder.Cut()
			return err
		}
	}
	check(t, parallel.Run(t.Context(), len(tapes), workers))
	return tapes
}

// mustPlay compares the tapes, in any order and in other batches, with a model.
func (j job) mustPlay(t *testing.T, r *rand.Rand, tapes []Tape, m *model) {
	t.Helper()
	var player Player
	for _, part := range r.Perm(len(tapes)) {
		player.Play(tapes[part])
		for keys := range slices.Chunk(j.keys[part], 1+r.IntN(3*frameRows)) {
			ids := must(player.Next(len(keys)))
			for row, key := range keys {
				if want, known := m.ids[key]; ids.IsNull(row) == known || uint64(ids.Words[row]) != want {
					t.Fatalf("%q has the id %d (NULL: %v), want %d (%v)", key, ids.Words[row], ids.IsNull(row), want, known)
				}
			}
		}
		if _, err := player.Next(1); err == nil || player.Left() != 0 {
			t.Fatal("a tape has more rows than were recorded")
		}
	}
}

func TestHistoriesMatchTheModel(t *testing.T) {
	seeds := uint64(6)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, state, m := rand.New(rand.NewPCG(seed, 1)), t.TempDir(), newModel()
			for round := range 12 {
				d := at(t, state, 1<<(12+r.IntN(20)), 1+r.IntN(4))
				if r.IntN(4) == 0 {
					importRandomly(t, r, d, m)
				} else {
					runRandomJob(t, r, d, m, randomJob(r, 1+r.IntN(5), 400*(round+1), 1<<r.IntN(11), 40))
				}
				readRandomly(t, r, d, m)
			}
			m.mustMatch(t, at(t, state, 1<<30, 2))
		})
	}
}

func runRandomJob(t *testing.T, r *rand.Rand, d *Dictionary, m *model, j job) {
	s, finding := must(d.Open()), d.NewNumbering()
	defer s.Close()
	defer finding.Close()
	tapes, before := j.record(t, finding), m.clone()

	n := d.NewNumbering()
	defer n.Close()
	assigned := j.record(t, n)
	m.assign(j.present())
	if change := must(n.Assign(t.Context(), nil)); change != (Change{before.head(), m.head()}) {
		t.Fatalf("the change is %v, want %v to %v", change, before.head(), m.head())
	}
	j.mustPlay(t, r, assigned, m)

	// The snapshot stays as it was, even if its files have been merged away.
	if missing, want := must(finding.Find(t.Context(), s)), len(m.ids)-len(before.ids); missing != int64(want) {
		t.Fatalf("%d keys are missing, want %d", missing, want)
	}
	j.mustPlay(t, r, tapes, before)
}

func importRandomly(t *testing.T, r *rand.Rand, d *Dictionary, m *model) {
	var added []pair
	id := m.head().NextID + r.Uint64N(1<<r.IntN(50))
	for _, key := range shuffled(r, numbered(fmt.Sprint(len(m.steps), "/"), 0, r.IntN(500))) {
		added, id = append(added, pair{key, id}), id+1+r.Uint64N(1<<r.IntN(20))
	}
	known := m.pairs(func(id uint64) bool { return id%3 == 0 })
	must(must(importing(t, d, shuffled(r, slices.Concat(added, known)))).Commit(t.Context(), nil))
	m.add(added)
}

func readRandomly(t *testing.T, r *rand.Rand, d *Dictionary, m *model) {
	s := must(d.Open())
	defer s.Close()
	upTo := r.Uint64N(m.head().Number + 1)
	after := r.Uint64N(upTo + 1)
	mustEqual(t, "steps", must(s.Steps(after)), m.steps[after+1:])
	mustEqual(t, "entries", entriesOf(t, s, after, upTo), m.between(after, upTo))

	wanted := map[uint64]bool{math.MaxUint64: true, m.head().NextID: true}
	share := 1 << r.IntN(10)
	for _, p := range m.between(0, upTo) {
		if r.IntN(share) == 0 {
			wanted[p.id+uint64(r.IntN(3)/2)] = true // sometimes in a gap
		}
	}
	var ids []uint64
	for id := range wanted {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	var got []pair
	check(t, s.Keys(t.Context(), ids, collect(&got)))
	mustEqual(t, "keys", got, m.pairs(func(id uint64) bool { return wanted[id] }))
}

func TestIDsDoNotDependOnMemoryOrWorkers(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	j, m := randomJob(r, 8, 40_000, 12_000, 2000), newModel()
	if testing.Short() {
		j.keys, j.batches = j.keys[:5], j.batches[:5]
	}
	m.assign(j.present())
	for _, c := range []struct {
		budget         int64
		workers        int
		sealed, onDisk bool
	}{{1 << 20, 3, true, true}, {48 << 20, 1, true, true}, {4 << 30, 2, false, false}} {
		d := at(t, t.TempDir(), c.budget, c.workers)
		n := d.NewNumbering()
		tapes := j.record(t, n)
		var sealed, folded bool
		for i := range partitions {
			part := &n.pool.partitions[i]
			sealed, folded = sealed || len(part.sealed) > 0, folded || len(part.references)+len(part.sealed) > 0
		}
		if !folded || sealed != c.sealed || (n.pool.spool.file != nil) != c.onDisk {
			t.Errorf("%+v: the job is not of the size that the test needs: folded %v, sealed %v", c, folded, sealed)
		}
		if change := must(n.Assign(t.Context(), nil)); change.After != m.head() {
			t.Errorf("%+v: the step is %v, want %v", c, change.After, m.head())
		}
		j.mustPlay(t, r, tapes, m)
		n.Close()
	}
}

func TestKeysWithOneHash(t *testing.T) {
	keys := collidingKeys(12_000)
	if murmur(keys[0]) != murmur(keys[len(keys)-1]) {
		t.Fatal("the keys do not collide")
	}
	d, m := roomy(t), newModel()
	for part := range slices.Chunk(keys[:8000], 2000) { // enough to be merged
		assignBoth(t, d, m, part)
	}
	assignBoth(t, d, m, keys[5000:5001])
	assignBoth(t, d, m, slices.Concat(keys, keys, numbered("other", 0, 1000)))
	m.mustMatch(t, d)
}

func TestAnIntegerIsItsDecimalText(t *testing.T) {
	d, m := roomy(t), newModel()
	keys := []string{"42", "-7", "18446744073709551615", "-1", "18446744073709551658", "042", "+42", "42 ", "42.0", ""}
	assignBoth(t, d, m, keys)
	wide := &column.Vector{Type: column.Type{Kind: column.Decimal, Precision: 38}}
	wide.AppendUnscaled(column.Int128{Hi: 1, Lo: 42})
	s := must(d.Open())
	defer s.Close()
	for key, v := range map[string]*column.Vector{
		"42":                   {Type: column.Type{Kind: column.Int8}, Words: []int64{42}},
		"-7":                   {Type: column.Type{Kind: column.Decimal, Precision: 9}, Words: []int64{-7}},
		"-1":                   {Type: column.Type{Kind: column.Int64}, Words: []int64{-1}},
		"18446744073709551615": {Type: column.Type{Kind: column.Uint64}, Words: []int64{-1}},
		"18446744073709551658": wide,
		"042":                  {Type: column.Type{Kind: column.Binary}, Data: []byte("042"), Spans: []column.Span{{End: 3}}},
	} {
		m.mustGive(t, []string{key}, must(s.IDs(t.Context(), v)).Words)
	}
	if ids := must(s.IDs(t.Context(), &column.Vector{Words: []int64{0}, Nulls: []bool{true}})); !ids.IsNull(0) {
		t.Error("NULL has an id")
	}
	for _, typ := range []column.Type{{Kind: column.Float64}, {Kind: column.Decimal, Precision: 9, Scale: 1}, {Kind: column.Date}} {
		if _, err := s.IDs(t.Context(), &column.Vector{Type: typ, Words: []int64{1}}); err == nil {
			t.Errorf("%s is taken as a key", typ)
		}
	}
}

func TestTheLongestKey(t *testing.T) {
	d, m, longest := roomy(t), newModel(), strings.Repeat("x", MaxKeyBytes)
	assignBoth(t, d, m, []string{longest, "", longest, longest, longest[1:]})
	pairs := []pair{{longest[1:] + "y", 10}}
	must(must(importing(t, d, pairs)).Commit(t.Context(), nil))
	m.add(pairs)
	m.mustMatch(t, d)

	n := d.NewNumbering()
	defer n.Close()
	err := n.Recorder().Add(texts("a", longest+"x"))
	if long, ok := errors.AsType[*LongKeyError](err); !ok || *long != (LongKeyError{1, MaxKeyBytes + 1}) {
		t.Errorf("got %v", err)
	}
}

func TestRecordersShareAStep(t *testing.T) {
	d, m := at(t, t.TempDir(), 1<<20, 2), newModel()
	collected, recorded := numbered(strings.Repeat("x", 500), 0, 20_000), numbered(strings.Repeat("x", 500), 19_000, 21_000)
	n := d.NewNumbering()
	defer n.Close()
	recorder := n.Recorder()
	check(t, errors.Join(n.Recorder().Add(texts(collected...)), recorder.Add(texts(recorded...))))
	var player Player
	player.Play(recorder.Cut())
	if _, err := player.Next(1); err == nil {
		t.Error("a tape plays before its ids are durable")
	}
	m.assign(slices.Concat(collected, recorded))
	if change := must(n.Assign(t.Context(), nil)); change.After != m.head() {
		t.Errorf("the step is %v, want %v", change.After, m.head())
	}
	m.mustGive(t, recorded, must(player.Next(len(recorded))).Words)
	if _, err := n.Assign(t.Context(), nil); err == nil {
		t.Error("a numbering was assigned twice")
	}
}

func TestNoRoomToSpill(t *testing.T) {
	d := at(t, t.TempDir(), 1<<10, 1)
	d.resources.TempDir = filepath.Join(t.TempDir(), "missing")
	if _, err := assign(t, d, numbered("k", 0, 100)); err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("got %v", err)
	}
	n := d.NewNumbering()
	defer n.Close()
	lost := n.Recorder().Add(texts(numbered("k", 0, frameRows)...))
	d.resources.TempDir = t.TempDir()
	if _, err := n.Assign(t.Context(), nil); lost == nil || !errors.Is(err, lost) {
		t.Errorf("after %v, got %v", lost, err)
	}
	newModel().mustMatch(t, at(t, filepath.Dir(d.path), 1<<30, 1))
}

func TestTooManyKeysForTheMemory(t *testing.T) {
	d := at(t, t.TempDir(), 1<<20, 1)
	if _, err := assign(t, d, collidingKeys(150_000)); err == nil || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("got %v", err)
	}
}

func TestIDsRunOut(t *testing.T) {
	d, m, pairs := roomy(t), newModel(), []pair{{"a", math.MaxInt64 - 1}}
	must(must(importing(t, d, pairs)).Commit(t.Context(), nil))
	m.add(pairs)
	assignBoth(t, d, m, []string{"a", "last"})
	if _, err := assign(t, d, []string{"b"}); err == nil || !strings.Contains(err.Error(), "run out of ids") {
		t.Errorf("got %v", err)
	}
	m.mustMatch(t, d)
}
