package group

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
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

func slotsFor(groups int) int { return 1 << bits.Len(uint(3*groups)) }

func (s *keySet) probe(prints []uint64, groups []uint32) {
	if most := s.len() + len(prints); 2*most > len(s.slots) {
		s.rebuild(slotsFor(most))
	}
	s.prints = slices.Grow(s.prints, len(prints))
	s.added = column.Resize(s.added, len(prints))
	slots, known, first := s.slots, s.prints[:cap(s.prints)], s.len()
	shift, mask := uint(64-bits.TrailingZeros(uint(len(slots))))&63, uint64(len(slots)-1)
	spread, count := s.spread, uint32(first)
	groups = groups[:len(prints)]
	for row, p := range prints {
		at := p * spread >> shift
		for slots[at] != 0 && known[slots[at]-1] != p {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			known[count], s.added[int(count)-first] = p, uint32(row)
			count++
			slots[at] = count
		}
		groups[row] = slots[at] - 1
	}
	s.prints, s.added = known[:count], s.added[:int(count)-first]
}

func (s *keySet) rebuild(size int) {
	s.slots = column.Resize(s.slots, size)
	clear(s.slots)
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
		stored := s.columns[k]
		if len(key.Nulls)+len(stored.Nulls) > 0 {
			for row, group := range groups {
				if key.IsNull(row) != stored.IsNull(int(group)) {
					rows = append(rows, row)
				}
			}
		}
		switch {
		case key.Type.IsBytes():
			for row, group := range groups {
				if !bytes.Equal(key.Bytes(row), stored.Bytes(int(group))) {
					rows = append(rows, row)
				}
			}
		case len(keys) > 1 || len(key.Nulls)+len(stored.Nulls) > 0: // else the hash is a bijection
			for row, group := range groups {
				if key.Words[row] != stored.Words[group] {
					rows = append(rows, row)
				}
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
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
