package dictionary

import (
	"bytes"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/doris-etl/doris-etl/internal/column"
)

// absent is the number of a key that a table does not hold.
const absent = math.MaxUint32

// table numbers distinct keys from zero. It serves one partition at a time, so
// it usually stays in the cache.
//
// A batch is first matched by 32-bit fingerprints alone and then compared, which
// lets the cache misses of each loop overlap. A key whose fingerprint another has
// taken goes into a map, so keys made to collide cost little more than others.
type table struct {
	keys     column.Vector // its Data is their records
	slots    []uint64      // a fingerprint above a key's number plus one, or zero
	collided map[string]uint32
	spread   uint64 // random, so that no input can be made to crowd some slots

	hashes         []uint64
	numbers, added []uint32
}

func (t *table) len() int { return len(t.keys.Spans) }

func (t *table) size() int64 { return t.keys.Size() + 8*int64(cap(t.slots)+cap(t.hashes)) }

// load replaces the table's keys with the records in some blocks, which are distinct.
func (t *table) load(blocks [][]byte) {
	records, expected := t.keys.Data[:0], t.len() // partitions are alike
	for _, block := range blocks {
		records = append(records, block...)
	}
	viewRecords(&t.keys, records)
	t.spread, t.collided = rand.Uint64()|1, map[string]uint32{}
	t.slots = column.Resize(t.slots, slotsFor(max(t.len(), expected)))
	clear(t.slots)
	t.hashes = hashKeys(t.hashes, &t.keys)
	slots, spread := t.slots, t.spread
	for number, hash := range t.hashes {
		mark := fingerprint(hash, spread)
		if slot := probe(slots, mark); *slot == 0 {
			*slot = mark | uint64(number+1)
		} else {
			t.collided[string(t.keys.Bytes(number))] = uint32(number)
		}
	}
}

func slotsFor(keys int) int { return 1 << bits.Len(uint(3*keys)) }

func fingerprint(hash, spread uint64) uint64 { return hash * spread &^ math.MaxUint32 }

// probe returns the slot that has a fingerprint, or else the empty one that would.
func probe(slots []uint64, mark uint64) *uint64 {
	for at := mark >> 32 * uint64(len(slots)) >> 32; ; at = (at + 1) & uint64(len(slots)-1) {
		if slot := slots[at]; slot == 0 || (slot^mark)>>32 == 0 {
			return &slots[at]
		}
	}
}

// add returns the number of each key, and adds those that are new.
func (t *table) add(keys *column.Vector) []uint32 {
	t.reserve(t.len() + len(keys.Spans))
	t.hashes = hashKeys(t.hashes, keys)
	t.numbers, t.added = column.Resize(t.numbers, len(t.hashes)), column.Resize(t.added, len(t.hashes))
	slots, spread, numbers, first, added := t.slots, t.spread, t.numbers, t.len(), 0
	for row, hash := range t.hashes {
		mark := fingerprint(hash, spread)
		slot := probe(slots, mark)
		if *slot == 0 {
			t.added[added] = uint32(row)
			added++
			*slot = mark | uint64(first+added)
		}
		numbers[row] = uint32(*slot) - 1
	}
	for _, row := range t.added[:added] {
		t.append(keys.Bytes(int(row)))
	}
	for row, number := range numbers {
		key := keys.Bytes(row)
		if bytes.Equal(key, t.keys.Bytes(int(number))) {
			continue
		}
		if numbers[row] = t.findCollided(key); numbers[row] == absent {
			numbers[row] = uint32(t.len())
			t.collided[string(key)] = numbers[row]
			t.append(key)
		}
	}
	return numbers
}

// addOnce adds keys that must be new, or returns the error that repeated makes.
func (t *table) addOnce(keys *column.Vector, repeated func(key []byte) error) error {
	before := t.len()
	numbers := t.add(keys)
	if t.len()-before == len(numbers) {
		return nil
	}
	seen := make([]bool, t.len()-before)
	for row := 0; ; row++ {
		added := int(numbers[row]) - before
		if added < 0 || seen[added] {
			return repeated(keys.Bytes(row))
		}
		seen[added] = true
	}
}

// find returns the number of each key, or absent.
func (t *table) find(keys *column.Vector) []uint32 {
	t.hashes = hashKeys(t.hashes, keys)
	t.numbers = column.Resize(t.numbers, len(t.hashes))
	slots, spread, numbers := t.slots, t.spread, t.numbers
	for row, hash := range t.hashes {
		numbers[row] = uint32(*probe(slots, fingerprint(hash, spread))) - 1
	}
	for row, number := range numbers {
		if number != absent && !bytes.Equal(keys.Bytes(row), t.keys.Bytes(int(number))) {
			numbers[row] = t.findCollided(keys.Bytes(row))
		}
	}
	return numbers
}

func (t *table) findCollided(key []byte) uint32 {
	if number, found := t.collided[string(key)]; found {
		return number
	}
	return absent
}

func (t *table) append(key []byte) {
	t.keys.Data = appendRecord(t.keys.Data, key)
	end := len(t.keys.Data)
	t.keys.Spans = append(t.keys.Spans, column.Span{Start: uint32(end - len(key)), End: uint32(end)})
}

// reserve keeps half of the slots empty.
func (t *table) reserve(keys int) {
	if 2*keys <= len(t.slots) {
		return
	}
	taken := t.hashes[:0]
	for _, slot := range t.slots {
		if slot != 0 {
			taken = append(taken, slot)
		}
	}
	t.hashes, t.slots = taken, column.Resize(t.slots, slotsFor(keys))
	clear(t.slots)
	for _, slot := range taken {
		*probe(t.slots, slot) = slot
	}
}
