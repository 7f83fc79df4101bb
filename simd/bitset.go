package simd

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// The kernels of this file work on the parts of a serialized Roaring bitmap. A
// bitset is whole 8-byte words, lowest bit first. An array is little-endian u16.

// CountBits returns the number of ones in a bitset and the number of unbroken
// runs that they form.
func CountBits(bitset []byte) (ones, runs int) {
	done, ones, runs := countBitsVector(bitset)
	carry := uint64(0)
	if done > 0 {
		carry = uint64(bitset[done-1] >> 7)
	}
	for rest := bitset[done:]; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		ones += bits.OnesCount64(word)
		runs += bits.OnesCount64(word &^ (word<<1 | carry))
		carry = word >> 63
	}
	return ones, runs
}

// BitPositions writes the positions of the ones in a bitset of at most 65536
// bits as an array, and returns how many there are. It may overwrite the rest of
// the array, and is fastest if [PositionsSlack] bytes of that are left over.
func BitPositions(array, bitset []byte) int {
	done, size := bitPositionsVector(array, bitset)
	for at := done; at+8 <= len(bitset); at += 8 {
		word := binary.LittleEndian.Uint64(bitset[at:])
		end := size + 2*bits.OnesCount64(word)
		// Four at a time, wanted or not, makes the loop's exit predictable.
		for ; size+8 <= len(array); size += 8 {
			four := uint64(8*at) * 0x0001_0001_0001_0001
			four += uint64(bits.TrailingZeros64(word))
			word &= word - 1
			four += uint64(bits.TrailingZeros64(word)) << 16
			word &= word - 1
			four += uint64(bits.TrailingZeros64(word)) << 32
			word &= word - 1
			four += uint64(bits.TrailingZeros64(word)) << 48
			binary.LittleEndian.PutUint64(array[size:], four)
			if word &= word - 1; word == 0 {
				break
			}
		}
		for ; word != 0; word, size = word&(word-1), size+2 {
			binary.LittleEndian.PutUint16(array[size:], uint16(8*at+bits.TrailingZeros64(word)))
		}
		size = end
	}
	return size / 2
}

// PositionsSlack is the room that the positions of one word can take.
const PositionsSlack = 2 * 64

// CountRuns reports whether an array ascends strictly and, if so, the number of
// runs of consecutive values in it.
func CountRuns(array []byte) (runs int, ascending bool) {
	if len(array) < 2 {
		return 0, true
	}
	done, gaps, descents := compareNeighboursVector(array)
	previous := int(binary.LittleEndian.Uint16(array[done:]))
	for rest := array[done+2:]; len(rest) >= 2; rest = rest[2:] {
		v := int(binary.LittleEndian.Uint16(rest))
		descents |= (v - previous - 1) >> 16
		gaps -= (previous + 1 - v) >> 16
		previous = v
	}
	return 1 + gaps, descents == 0
}

// CombineBits sets each bit of the bitset dst by where it is set: the arguments
// give the result for dst alone, for src alone and for both.
func CombineBits(dst, src []byte, dstAlone, srcAlone, both bool) {
	dst = dst[:len(src):len(dst)]
	ofDst, ofSrc := pick[uint64](dstAlone, math.MaxUint64, 0), pick[uint64](srcAlone, math.MaxUint64, 0)
	ofBoth := ofDst ^ ofSrc ^ pick[uint64](both, math.MaxUint64, 0)
	for at := combineBitsVector(dst, src, ofDst, ofSrc, ofBoth); at < len(src); at += 8 {
		d, s := binary.LittleEndian.Uint64(dst[at:]), binary.LittleEndian.Uint64(src[at:])
		binary.LittleEndian.PutUint64(dst[at:], d&ofDst^s&ofSrc^d&s&ofBoth)
	}
}

// SplitSorted cuts ascending values into arrays, one for each key: all but the
// low 16 bits of a value. The arrays go one after another into lows. For each of
// the n keys, keys gets the key, and starts the offset of its array plus first.
// All three need room for every value. triple reports whether some value is two
// more than the one two before it.
func SplitSorted[T uint32 | uint64](lows []byte, keys []uint64, starts []uint32, sorted []T, first uint32) (n int, triple bool) {
	if len(sorted) == 0 {
		return 0, false
	}
	lows, keys, starts = lows[:2*len(sorted):len(lows)], keys[:len(sorted):len(keys)], starts[:len(sorted):len(starts)]
	if done, n, triples := splitSortedVector(lows, keys, starts, sorted, first); done > 0 {
		return n, triples > 0
	}
	previous := ^sorted[0]
	for i, v := range sorted {
		binary.LittleEndian.PutUint16(lows[2*i:2*i+2], uint16(v))
		keys[n], starts[n] = uint64(v>>16), first+uint32(2*i)
		n += pick(v^previous > math.MaxUint16, 1, 0)
		previous = v
	}
	for i := 2; i < len(sorted) && !triple; i++ {
		triple = sorted[i]-sorted[i-2] == 2
	}
	return n, triple
}
