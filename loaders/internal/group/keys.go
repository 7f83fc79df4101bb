package group

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/slab"
	"github.com/doris-etl/doris-etl/simd"
)

// keySet numbers the distinct keys from zero.
//
// It finds a key by its 64-bit fingerprint alone, so that one tight loop serves
// keys of any type and number, and then compares the keys a column at a time. A
// key's fingerprint is its hash unless another key already has that; then it is
// the next of a seeded series.
type keySet struct {
	columns []*column.Vector
	prints  []uint64 // by group
	slots   []uint32 // a group's number plus one, or zero
	// spread and seed are random, so that no input can be made to collide. They
	// affect nothing but speed.
	spread uint64
	seed   maphash.Seed

	hasher   hasher
	added    []uint32
	selected column.Vector
}

func newKeySet(types []column.Type) *keySet {
	return &keySet{columns: column.NewVectors(types), spread: rand.Uint64() | 1, seed: maphash.MakeSeed()}
}

func (s *keySet) len() int { return len(s.prints) }

func (s *keySet) size() int64 {
	size := 8*int64(cap(s.prints)) + 4*int64(cap(s.slots))
	for _, c := range s.columns {
		size += c.Size()
	}
	return size
}

func (s *keySet) reset() {
	// The next use is probably as large as this one.
	s.slots = s.slots[:min(len(s.slots), slotsFor(s.len()))]
	clear(s.slots)
	s.prints = s.prints[:0]
	for _, c := range s.columns {
		c.Reset(c.Type)
	}
}

// find sets groups to the number of each row's key, adding keys that are new.
func (s *keySet) find(keys []*column.Vector, groups []uint32) {
	prints := s.hasher.hash(keys, len(groups))
	for {
		s.probe(prints, groups)
		for k, key := range keys {
			s.selected.Select(key, s.added)
			s.columns[k].Append(&s.selected)
		}
		collided := s.mismatches(keys, groups)
		if len(collided) == 0 {
			return
		}
		for _, row := range collided {
			prints[row] = s.nextPrint(prints[row], keys, row)
		}
	}
}

// explain adds a group's key to an error about that group.
func (s *keySet) explain(group uint32, err error) error {
	var key []string
	for _, c := range s.columns {
		switch row := int(group); {
		case c.IsNull(row):
			key = append(key, "NULL")
		case c.Type.IsText():
			key = append(key, fmt.Sprintf("%.60q", c.Bytes(row)))
		default:
			key = append(key, string(c.AppendText(nil, row)))
		}
	}
	if len(key) == 0 {
		return err
	}
	return fmt.Errorf("for the key (%s), %w", strings.Join(key, ", "), err)
}

func slotsFor(groups int) int { return 1 << bits.Len(uint(3*groups)) }

// probe looks at each print's first slot in loops without branches, whose cache
// misses overlap, and then searches on for those that were not there.
func (s *keySet) probe(prints []uint64, groups []uint32) {
	if most := s.len() + len(prints); 2*most > len(s.slots) {
		s.rebuild(slotsFor(most))
	}
	s.prints = slab.Grow(s.prints, len(prints)+1)
	s.added = column.Resize(s.added, len(prints))
	slots, known, count := s.slots, s.prints[:cap(s.prints)], uint32(s.len())
	shift, mask, spread := uint(64-bits.TrailingZeros(uint(len(slots))))&63, uint64(len(slots)-1), s.spread
	groups = groups[:len(prints)]
	for row, p := range prints {
		groups[row] = slots[p*spread>>shift] - 1
	}
	rows, missed := s.added, 0
	for row, group := range groups {
		rows[missed] = uint32(row)
		missed += int(column.BoolWord(known[min(group, count)] != prints[row]) | column.BoolWord(group >= count))
	}
	added := rows[:0]
	for _, row := range rows[:missed] {
		p := prints[row]
		at := p * spread >> shift
		for slots[at] != 0 && known[slots[at]-1] != p {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			known[count], added = p, append(added, row)
			count++
			slots[at] = count
		}
		groups[row] = slots[at] - 1
	}
	s.prints, s.added = known[:count], added
}

func (s *keySet) rebuild(size int) {
	s.slots = extend(s.slots[:0], size)
	shift, mask := uint(64-bits.TrailingZeros(uint(size))), uint64(size-1)
	for group, p := range s.prints {
		at := p * s.spread >> shift
		for s.slots[at] != 0 {
			at = (at + 1) & mask
		}
		s.slots[at] = uint32(group) + 1
	}
}

// mismatches returns the rows whose key is not that of their group.
func (s *keySet) mismatches(keys []*column.Vector, groups []uint32) (rows []int) {
	for k, key := range keys {
		if len(keys) == 1 && !key.Type.IsBytes() && len(key.Nulls)+len(s.columns[k].Nulls) == 0 {
			break // the hash is a bijection
		}
		stored := &s.selected
		if stored.Select(s.columns[k], groups); equal(key, stored) {
			continue
		}
		for row := range groups {
			if key.IsNull(row) != stored.IsNull(row) || key.Type.IsBytes() && !bytes.Equal(key.Bytes(row), stored.Bytes(row)) ||
				!key.Type.IsBytes() && key.Words[row] != stored.Words[row] {
				rows = append(rows, row)
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// equal reports whether two flat vectors have the same rows.
func equal(a, b *column.Vector) bool {
	if len(a.Nulls) == len(b.Nulls) {
		if !bytes.Equal(asBytes(a.Nulls), asBytes(b.Nulls)) {
			return false
		}
	} else if slices.Contains(a.Nulls, true) || slices.Contains(b.Nulls, true) {
		return false
	}
	if a.Type.IsBytes() {
		return simd.EqualStrings(a.Data, a.Spans, b.Data, b.Spans) == len(a.Spans)
	}
	return bytes.Equal(asBytes(a.Words), asBytes(b.Words))
}

func (s *keySet) nextPrint(previous uint64, keys []*column.Vector, row int) uint64 {
	var h maphash.Hash
	h.SetSeed(s.seed)
	maphash.WriteComparable(&h, previous)
	for _, key := range keys {
		maphash.WriteComparable(&h, key.IsNull(row))
		if key.Type.IsBytes() {
			maphash.WriteComparable(&h, maphash.Bytes(s.seed, key.Bytes(row)))
		} else {
			maphash.WriteComparable(&h, key.Words[row])
		}
	}
	return h.Sum64()
}
