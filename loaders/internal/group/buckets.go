package group

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// maxDepth is the number of bytes in a hash, each of which can split a partition.
const maxDepth = 8

// partitionOf returns byte number depth of a hash, from the top.
func partitionOf(hash uint64, depth int) uint8 { return uint8(hash >> partitionShift(depth)) }

func partitionShift(depth int) uint { return uint(56-8*depth) & 63 }

// buckets is a counting sort of row numbers by some bits of their hashes.
type buckets struct {
	rows []uint32
	ends []uint32
}

// sort orders the rows by the width bits that follow the first depth bytes.
func (b *buckets) sort(hashes []uint64, depth, width int) {
	b.rows, b.ends = column.Resize(b.rows, len(hashes)), column.Resize(b.ends, 1<<width)
	rows, next := b.rows, b.ends
	clear(next)
	left, right := uint(8*depth)&63, uint(64-width)&63
	for _, h := range hashes {
		next[h<<left>>right]++
	}
	var start uint32
	for i, count := range next {
		next[i], start = start, start+count
	}
	for row, h := range hashes {
		at := &next[h<<left>>right]
		rows[*at] = uint32(row)
		*at++
	}
}

// partition orders the rows by [partitionOf].
func (b *buckets) partition(hashes []uint64, depth int) { b.sort(hashes, depth, 8) }

func (b *buckets) bucket(i int) []uint32 {
	if i == 0 {
		return b.rows[:b.ends[0]]
	}
	return b.rows[b.ends[i-1]:b.ends[i]]
}

// outputOrder returns the rows in order of hash, and of key where hashes are
// equal. The hashes all start with the same depth bytes.
func (b *buckets) outputOrder(keys []*column.Vector, hashes []uint64, depth int) []uint32 {
	// With several buckets to a row, few rows are left out of place.
	b.sort(hashes, depth, min(bits.Len(uint(len(hashes)))+1, 22))
	compare := func(x, y uint32) int {
		order := cmp.Compare(hashes[x], hashes[y])
		for k := 0; order == 0 && k < len(keys); k++ {
			order = keys[k].Compare(int(x), int(y))
		}
		return order
	}
	for i := 1; i < len(b.rows); i++ {
		if h := hashes[b.rows[i]]; h <= hashes[b.rows[i-1]] {
			bucket := int(h << (uint(8*depth) & 63) >> (64 - bits.TrailingZeros(uint(len(b.ends)))))
			slices.SortFunc(b.bucket(bucket), compare)
			i = int(b.ends[bucket])
		}
	}
	return b.rows
}
