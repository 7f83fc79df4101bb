package simd

import "math"

// Gather sets dst[i] to table[codes[i]] for each code. It stops at the first
// code that is outside the table, and returns the number of codes before it.
func Gather[T Word](dst, table []T, codes []uint32) int {
	dst = dst[:len(codes):len(dst)]
	done := 0
	if _, hi := MinMax(codes); uint(hi) < uint(min(len(table), math.MaxInt32)) {
		done = gatherVector(dst, table, codes)
	}
	for i := done; i < len(codes); i++ {
		code := codes[i]
		if uint(code) >= uint(len(table)) {
			return i
		}
		dst[i] = table[code]
	}
	return len(codes)
}
