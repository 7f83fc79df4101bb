package simd

import "unsafe"

// A Word is an integer of 32 or 64 bits. Arithmetic on words wraps.
type Word interface {
	~int32 | ~uint32 | ~int64 | ~uint64
}

// Bits returns the size of T in bits.
func Bits[T Word]() int { return 8 * int(unsafe.Sizeof(T(0))) }

// A lane is an integer that a vector can hold.
type lane interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | Word
}

func laneBits[T lane]() int { return 8 * int(unsafe.Sizeof(T(0))) }

// signBit returns the sign bit of T, or 0 if T is unsigned.
func signBit[T Word]() uint64 {
	if ^T(0) > 0 {
		return 0
	}
	return 1 << (Bits[T]() - 1)
}

// view returns s as a slice of U, which must be the size of T.
func view[U, T lane](s []T) []U { return *(*[]U)(unsafe.Pointer(&s)) }
