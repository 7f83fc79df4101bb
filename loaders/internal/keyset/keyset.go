// Package keyset hashes keys of one or more columns, and numbers the distinct ones.
package keyset

import (
	"hash/maphash"
	"math/rand/v2"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// Set numbers distinct keys from zero, in no fixed order. It takes flat vectors.
//
// It finds a key by a fingerprint alone, so that one tight loop serves keys of any
// type and number, and then compares the keys a column at a time. A key's
// fingerprint is made from its hash, unless another key already has that; then it is
// the next of a seeded series.
type Set struct {
	// Columns holds the keys, by number.
	Columns []*column.Vector

	index  index
	seed   maphash.Seed
	hasher Hasher

	selected, stored     column.Vector
	found, numbers, rest []uint32
}

// New returns an empty set for keys of the given types.
func New(types []column.Type) *Set {
	// The multiplier and the seed are random, so that no input can be made to collide.
	return &Set{Columns: column.NewVectors(types), index: index{spread: rand.Uint64() | 1}, seed: maphash.MakeSeed()}
}

// Len returns the number of keys.
func (s *Set) Len() int { return s.index.count }

// Size returns the bytes that the set holds.
func (s *Set) Size() int64 {
	size := 8 * int64(cap(s.index.slots))
	for _, c := range s.Columns {
		size += c.Size()
	}
	return size
}

// Reset empties the set and keeps its memory.
func (s *Set) Reset() {
	s.index.reset()
	for _, c := range s.Columns {
		c.Reset(c.Type)
	}
}

// Add sets numbers to the number of each row's key, and adds the keys that are new.
func (s *Set) Add(keys []*column.Vector, numbers []uint32) {
	s.add(keys, s.hasher.Hash(keys, len(numbers)), numbers)
}

func (s *Set) add(keys []*column.Vector, prints []uint64, numbers []uint32) {
	added := s.index.add(prints, numbers)
	var collided []uint32
	for k, key := range keys {
		s.selected.Select(key, added)
		s.Columns[k].Append(&s.selected)
		collided = s.appendMismatches(collided, k, key, numbers)
	}
	if len(collided) == 0 {
		return
	}
	slices.Sort(collided)
	collided = slices.Compact(collided)
	others, next, theirs := make([]*column.Vector, len(keys)), make([]uint64, len(collided)), make([]uint32, len(collided))
	for k, key := range keys {
		others[k] = new(column.Vector)
		others[k].Select(key, collided)
	}
	for i, row := range collided {
		next[i] = s.nextPrint(prints[row], others, i)
	}
	s.add(others, next, theirs)
	for i, row := range collided {
		numbers[row] = theirs[i]
	}
}

// Hashes returns the hash of each key. They last until the set's next call.
func (s *Set) Hashes() []uint64 { return s.hasher.Hash(s.Columns, s.Len()) }

// Split divides rows into those whose key it finds, with their numbers, and the rest, in any
// order. It may overlook a key: fewer than one in a thousand, in a set of a million. The set must not be empty.
func (s *Set) Split(keys []*column.Vector, rows int) (found, numbers, rest []uint32) {
	s.found, s.numbers, s.rest = column.Resize(s.found, rows), column.Resize(s.numbers, rows), column.Resize(s.rest, rows)
	found, numbers, rest, n := s.found, s.numbers, s.rest, 0
	s.index.find(s.hasher.Hash(keys, rows), numbers)
	for row, number := range numbers {
		found[n], numbers[n], rest[row-n] = uint32(row), number, uint32(row)
		n += int(column.BoolWord(number != none))
	}
	found, numbers, rest = found[:n], numbers[:n], rest[:rows-n]
	for k, key := range keys {
		s.selected.Select(key, found)
		for _, i := range slices.Backward(s.appendMismatches(nil, k, &s.selected, numbers)) {
			last := len(found) - 1
			rest = append(rest, found[i])
			found[i], numbers[i] = found[last], numbers[last]
			found, numbers = found[:last], numbers[:last]
		}
	}
	return found, numbers, rest
}

// appendMismatches appends, in order, the rows of key that differ from column k of their numbers.
func (s *Set) appendMismatches(rows []uint32, k int, key *column.Vector, numbers []uint32) []uint32 {
	stored := &s.stored
	stored.Select(s.Columns[k], numbers)
	sameNulls := len(key.Nulls) == len(stored.Nulls) && equalBytes(key.Nulls, stored.Nulls) ||
		!slices.Contains(key.Nulls, true) && !slices.Contains(stored.Nulls, true)
	if sameNulls && equalRows(key, stored, 0) == len(numbers) {
		return rows
	}
	for row, differing := 0, -1; row < len(numbers); row++ {
		if row > differing {
			differing = row + equalRows(key, stored, row)
		}
		if row == differing || key.IsNull(row) != stored.IsNull(row) {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// equalRows returns how many rows from start on hold the same, whether or not they are NULL.
func equalRows(a, b *column.Vector, start int) (n int) {
	if a.Type.IsBytes() {
		return simd.EqualStrings(a.Data, a.Spans[start:], b.Data, b.Spans[start:])
	}
	x, y := a.Words[start:], b.Words[start:]
	if start == 0 && equalBytes(x, y) {
		return len(x)
	}
	for n < len(x) && x[n] == y[n] {
		n++
	}
	return n
}

func equalBytes[T any](a, b []T) bool { return string(column.AsBytes(a)) == string(column.AsBytes(b)) }

func (s *Set) nextPrint(previous uint64, keys []*column.Vector, row int) uint64 {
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
