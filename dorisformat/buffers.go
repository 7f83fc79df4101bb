package dorisformat

import (
	"encoding/binary"

	"github.com/doris-etl/doris-etl/internal/slab"
)

// Every integer in a value is little-endian.
var le = binary.LittleEndian

// resize gives s the length n. The elements that it gains may hold anything.
func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		s = slab.Grow(s[:cap(s)], n-cap(s))
	}
	return s[:n]
}

// extend lengthens s by n elements of any content, and also returns those.
func extend[T any](s []T, n int) (whole, added []T) {
	whole = resize(s, len(s)+n)
	return whole, whole[len(s):]
}

// oneIf compiles to a flag read, for loops that cannot afford to mispredict.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
