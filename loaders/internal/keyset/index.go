package keyset

import (
	"math"
	"math/bits"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/slab"
)

// index numbers fingerprints, of which it keeps 31 bits: the tag. It is a hash table
// with linear probing, at most half full. A slot is zero, or a tag above its number,
// and the tag's leading bits say where its search starts. So a search reads one cache
// line, and growing reads and writes in order.
type index struct {
	slots  []uint64
	count  int
	spread uint64 // an odd multiplier

	nearest []uint64
	missed  []uint32
}

const (
	none    = math.MaxUint32
	tagMask = math.MaxUint32 << 32
)

func tagOf(p, spread uint64) uint64 { return p*spread&tagMask | 1<<32 }

// home returns where a search starts, which is never the last slot.
func home(slots []uint64, tag uint64) uint64 { return tag >> 32 * uint64(len(slots)-1) >> 32 }

func slotsFor(count int) int { return 2 << bits.Len(uint(count)) }

func (x *index) reset() {
	// The next use is probably as large as this one.
	x.slots = x.slots[:min(len(x.slots), 2*slotsFor(x.count))]
	clear(x.slots)
	x.count = 0
}

// add numbers the prints, and returns the rows that brought a new one.
func (x *index) add(prints []uint64, numbers []uint32) (added []uint32) {
	if most := x.count + len(prints); 2*most >= len(x.slots) {
		x.grow(slotsFor(most))
	}
	missed := x.glance(prints, numbers)
	added = missed[:0]
	for _, row := range missed {
		tag := tagOf(prints[row], x.spread)
		slot := x.search(tag)
		if *slot == 0 {
			*slot, added = tag|uint64(x.count), append(added, row)
			x.count++
		}
		numbers[row] = uint32(*slot)
	}
	return added
}

// find gives none for a print that it lacks. The index must not be empty.
func (x *index) find(prints []uint64, numbers []uint32) {
	for _, row := range x.glance(prints, numbers) {
		numbers[row] = none
		if slot := *x.search(tagOf(prints[row], x.spread)); slot != 0 {
			numbers[row] = uint32(slot)
		}
	}
}

// glance numbers the prints that lie in the first two slots of their search, and returns
// the other rows. Its loops have no branches, so their cache misses overlap.
func (x *index) glance(prints []uint64, numbers []uint32) (missed []uint32) {
	x.nearest, x.missed = column.Resize(x.nearest, len(prints)), column.Resize(x.missed, len(prints))
	compareNearest(x.nearest, x.slots, prints, x.spread)
	missed, numbers, n := x.missed, numbers[:len(x.nearest)], 0
	for row, difference := range x.nearest {
		missed[n], numbers[row] = uint32(row), uint32(difference)
		n += int(column.BoolWord(difference>>32 != 0))
	}
	return missed[:n]
}

// compareNearest sets each difference to its print's number, or else to 2^32 or more.
// Inlined, its loop would lack registers.
//
//go:noinline
func compareNearest(differences, slots, prints []uint64, spread uint64) {
	differences = differences[:len(prints)]
	for row, p := range prints {
		tag := tagOf(p, spread)
		at := home(slots, tag)
		differences[row] = min(slots[at+1]^tag, slots[at]^tag)
	}
}

// search returns the slot that has the tag, or else the empty one where it belongs.
func (x *index) search(tag uint64) *uint64 {
	for rest := x.slots[home(x.slots, tag):]; ; rest = x.slots {
		for i, slot := range rest {
			if slot == 0 || slot&tagMask == tag {
				return &rest[i]
			}
		}
	}
}

func (x *index) grow(size int) {
	old := x.slots
	x.slots = slab.Make[uint64](size)[:size]
	for _, slot := range old {
		if slot != 0 {
			*x.search(slot & tagMask) = slot
		}
	}
}
