package dorisformat

import (
	"math/bits"
	"slices"
)

const positionsSlack = 128

func bitPositions(dst, set []byte) int {
	n := 0
	for at := 0; at < len(set); at += 8 {
		for word := le.Uint64(set[at:]); word != 0; word &= word - 1 {
			le.PutUint16(dst[2*n:], uint16(8*at+bits.TrailingZeros64(word)))
			n++
		}
	}
	return n
}

func countBits(set []byte) (count, runs int) {
	carry := uint64(0)
	for ; len(set) >= 8; set = set[8:] {
		word := le.Uint64(set)
		count += bits.OnesCount64(word)
		runs += bits.OnesCount64(word &^ (word<<1 | carry))
		carry = word >> 63
	}
	return count, runs
}

func arrayRuns(array []byte) (runs int, ascending bool) {
	previous, gaps := -2, 0
	for ; len(array) >= 2; array = array[2:] {
		low := int(le.Uint16(array))
		gaps |= low - previous - 1
		runs += oneIf(low != previous+1)
		previous = low
	}
	return runs, gaps >= 0
}

func minMax[T id](ids []T) (lo, hi T) { return slices.Min(ids), slices.Max(ids) }

func sortDistinct[T id](ids, _ []T) []T {
	slices.Sort(ids)
	return slices.Compact(ids)
}
