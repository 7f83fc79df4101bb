package simd

import "unsafe"

// A Word is an integer of 32 or 64 bits. Arithmetic on words wraps.
type Word interface {
	~int32 | ~uint32 | ~int64 | ~uint64
}

// Bits returns the size of T in bits.
func Bits[T Word]() int { return 8 * int(unsafe.Sizeof(T(0))) }
