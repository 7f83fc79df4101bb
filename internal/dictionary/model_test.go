package dictionary

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
)

// model is a dictionary as docs/dictionary.md describes it, in a map.
type model struct {
	ids   map[string]uint64
	steps []Step // from step 0
}

type pair struct {
	key string
	id  uint64
}

func newModel() *model { return &model{ids: map[string]uint64{}, steps: []Step{{}}} }

func (m *model) clone() *model { return &model{maps.Clone(m.ids), slices.Clone(m.steps)} }

func (m *model) head() Step { return m.steps[len(m.steps)-1] }

func (m *model) assign(keys []string) {
	var added []pair
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if _, known := m.ids[key]; !known {
			added = append(added, pair{key: key})
		}
	}
	sortPairs(added)
	for i := range added {
		added[i].id = m.head().NextID + uint64(i)
	}
	m.add(added)
}

func (m *model) add(pairs []pair) {
	if len(pairs) == 0 {
		return
	}
	step := m.head()
	step.Number++
	var low, high uint64
	for _, p := range pairs {
		m.ids[p.key], step.Keys, step.NextID = p.id, step.Keys+1, max(step.NextID, p.id+1)
		hash := xxh3.Hash128(append(words(p.id), p.key...))
		low, high = low+hash.Lo, high+hash.Hi
	}
	step.Digest = sha256.Sum256(slices.Concat(words(step.Number, step.Keys, step.NextID), step.Digest[:], words(low, high)))
	m.steps = append(m.steps, step)
}

// pairs returns the entries whose ids are wanted, in stored order.
func (m *model) pairs(wanted func(id uint64) bool) (pairs []pair) {
	for key, id := range m.ids {
		if wanted(id) {
			pairs = append(pairs, pair{key, id})
		}
	}
	sortPairs(pairs)
	return pairs
}

func (m *model) between(after, upTo uint64) []pair {
	return m.pairs(func(id uint64) bool { return m.steps[after].NextID <= id && id < m.steps[upTo].NextID })
}

func sortPairs(pairs []pair) {
	type hashed struct {
		hash uint64
		pair
	}
	all := make([]hashed, len(pairs))
	for i, p := range pairs {
		all[i] = hashed{murmur(p.key), p}
	}
	slices.SortFunc(all, func(x, y hashed) int {
		if x.hash != y.hash {
			return cmp.Compare(x.hash, y.hash)
		}
		return cmp.Compare(x.key, y.key)
	})
	for i, h := range all {
		pairs[i] = h.pair
	}
}

func words(values ...uint64) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return data
}

const murmurFactor = 0xc6a4a7935bd1e995

// murmur is MurmurHash64A with the dictionary's seed.
func murmur(key string) uint64 {
	h := 0x64696374 ^ uint64(len(key))*murmurFactor
	for ; len(key) >= 8; key = key[8:] {
		k := binary.LittleEndian.Uint64([]byte(key[:8])) * murmurFactor
		h = (h ^ (k^k>>47)*murmurFactor) * murmurFactor
	}
	if key != "" {
		var tail [8]byte
		copy(tail[:], key)
		h = (h ^ binary.LittleEndian.Uint64(tail[:])) * murmurFactor
	}
	h = (h ^ h>>47) * murmurFactor
	return h ^ h>>47
}

// collidingKeys returns keys of two words with one hash: the second word mixes to
// the state that the first has left, and so cancels it.
func collidingKeys(n int) (keys []string) {
	factor, inverse := uint64(murmurFactor), uint64(1)
	for range 6 {
		inverse *= 2 - factor*inverse
	}
	for first := range uint64(n) {
		k := first * factor
		k = ((0x64696374 ^ 16*factor) ^ (k^k>>47)*factor) * factor * inverse
		keys = append(keys, string(words(first, (k^k>>47)*inverse)))
	}
	return keys
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// at returns a dictionary whose budget must be whole again when the test ends.
func at(t testing.TB, stateDir string, budget int64, workers int) *Dictionary {
	d := must(New(stateDir, "users", Resources{Budget: memory.NewBudget(budget), Workers: workers}))
	t.Cleanup(func() {
		if used := d.resources.Budget.Used(); used != 0 {
			t.Errorf("%d bytes of the budget were not given back", used)
		}
	})
	return d
}

func roomy(t testing.TB) *Dictionary { return at(t, t.TempDir(), 1<<30, 2) }

func numbered(prefix string, from, to int) (keys []string) {
	for i := from; i < to; i++ {
		keys = append(keys, fmt.Sprint(prefix, i))
	}
	return keys
}

func texts(keys ...string) *column.Vector {
	v := &column.Vector{Type: keyType}
	for _, key := range keys {
		v.AppendBytes([]byte(key))
	}
	return v
}

// assign gives ids to keys, and returns them.
func assign(t testing.TB, d *Dictionary, keys []string) ([]int64, error) {
	n := d.NewNumbering()
	defer n.Close()
	recorder := n.Recorder()
	check(t, recorder.Add(texts(keys...)))
	if _, err := n.Assign(t.Context(), nil); err != nil {
		return nil, err
	}
	var player Player
	player.Play(recorder.Cut())
	return must(player.Next(len(keys))).Words, nil
}

// assignBoth gives ids to keys in a dictionary and in its model, and compares them.
func assignBoth(t testing.TB, d *Dictionary, m *model, keys []string) {
	t.Helper()
	ids, err := assign(t, d, keys)
	check(t, err)
	m.assign(keys)
	m.mustGive(t, keys, ids)
}

func (m *model) mustGive(t testing.TB, keys []string, ids []int64) {
	t.Helper()
	for i, key := range keys {
		if want, known := m.ids[key]; !known || uint64(ids[i]) != want {
			t.Fatalf("%q has the id %d, want %d (%v)", key, ids[i], want, known)
		}
	}
}

// importing returns an import of some pairs, or the error in adding them.
func importing(t testing.TB, d *Dictionary, pairs []pair) (*Import, error) {
	m := d.NewImport()
	t.Cleanup(m.Close)
	for batch := range slices.Chunk(pairs, 1000) {
		keys, ids := texts(), &column.Vector{Type: idType}
		for _, p := range batch {
			keys.AppendBytes([]byte(p.key))
			ids.AppendWord(int64(p.id))
		}
		if err := m.Add(keys, ids); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func collect(into *[]pair) Use {
	return func(b *column.Batch) error {
		for row := range b.Rows {
			*into = append(*into, pair{string(b.Columns[0].Bytes(row)), uint64(b.Columns[1].Words[row])})
		}
		return nil
	}
}

func entriesOf(t testing.TB, s *Snapshot, after, upTo uint64) (pairs []pair) {
	t.Helper()
	check(t, s.Entries(t.Context(), after, upTo, collect(&pairs)))
	return pairs
}

func mustEqual[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: number %d is %v, want %v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: got %d, want %d", what, len(got), len(want))
	}
}

func headOf(d *Dictionary) Step {
	s := must(d.Open())
	defer s.Close()
	return s.Head()
}

// mustMatch compares everything that a dictionary holds with its model.
func (m *model) mustMatch(t testing.TB, d *Dictionary) {
	t.Helper()
	s, err := d.Open()
	check(t, err)
	defer s.Close()
	mustEqual(t, "steps", must(s.Steps(0)), m.steps[1:])
	mustEqual(t, "entries", entriesOf(t, s, 0, s.Head().Number), m.between(0, m.head().Number))
	check(t, s.Check(t.Context()))
}

func shuffled[T any](r *rand.Rand, values []T) []T {
	values = slices.Clone(values)
	r.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values
}
