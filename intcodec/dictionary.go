package intcodec

import (
	"math/bits"
	"math/rand/v2"
)

// A DictionaryEncoder replaces values by codes, which [Lookup] turns back. It
// keeps its memory from one call to the next. The zero value is ready to use.
type DictionaryEncoder[T Word] struct {
	slots   []uint32 // a hash table of code+1, with linear probing
	entries []T
}

// dictionarySeed keeps input from choosing its collisions. No result depends on it.
var dictionarySeed = rand.Uint64()

// Encode returns the distinct values of src in order of first appearance, and
// sets codes[i] to the position of src[i] among them. codes must be as long as
// src. The dictionary is valid until the next call.
func (e *DictionaryEncoder[T]) Encode(codes []uint32, src []T) (dictionary []T) {
	slots, _ := extend(e.slots[:0], 2<<bits.Len(uint(len(src))))
	clear(slots)
	entries, mask := e.entries[:0], uint64(len(slots)-1)
	for i, v := range src {
		hi, lo := bits.Mul64(uint64(v)^dictionarySeed, 0x9e3779b97f4a7c15)
		at := (hi ^ lo) & mask
		for slots[at] != 0 && entries[slots[at]-1] != v {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			entries = append(entries, v)
			slots[at] = uint32(len(entries))
		}
		codes[i] = slots[at] - 1
	}
	e.slots, e.entries = slots, entries
	return entries
}
