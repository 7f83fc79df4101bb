package intcodec

import (
	"math/bits"
	"slices"

	"github.com/doris-etl/doris-etl/simd"
)

// Bit-packing gives each value the same number of bits, with nothing between
// values. The two formats fill a byte from opposite ends. Three values of
// three bits, a2a1a0, b2b1b0 and c2c1c0, become:
//
//	low bit first (Parquet)   c1 c0 b2 b1 b0 a2 a1 a0    0 0 0 0 0 0 0 c2
//	high bit first (ORC)      a2 a1 a0 b2 b1 b0 c2 c1    c0 0 0 0 0 0 0 0

// A Word is an integer of 32 or 64 bits, signed or not.
type Word = simd.Word

// PackedLen returns the number of bytes that n values of width bits fill.
func PackedLen(n, width int) int { return simd.PackedLen(n, width) }

// Width returns the number of bits that v needs, read as unsigned.
func Width[T Word](v T) int { return bits.Len64(unsigned(v)) }

// AppendPacked appends the low width bits of each value, low bit first.
func AppendPacked[T Word](dst []byte, src []T, width int) []byte {
	dst, packed := extend(dst, PackedLen(len(src), width))
	simd.Pack(packed, src, width, 0)
	return dst
}

// AppendPackedMSB appends the low width bits of each value, high bit first.
func AppendPackedMSB[T Word](dst []byte, src []T, width int) []byte {
	dst, packed := extend(dst, PackedLen(len(src), width))
	simd.PackMSB(packed, src, width, 0)
	return dst
}

// Unpack fills dst from the first [PackedLen] bytes of src, low bit first.
func Unpack[T Word](dst []T, src []byte, width int) error {
	if err := checkPacked[T](src, len(dst), width); err != nil {
		return err
	}
	simd.Unpack(dst, src, width, 0)
	return nil
}

// UnpackMSB fills dst from the first [PackedLen] bytes of src, high bit first.
func UnpackMSB[T Word](dst []T, src []byte, width int) error {
	if err := checkPacked[T](src, len(dst), width); err != nil {
		return err
	}
	simd.UnpackMSB(dst, src, width, 0)
	return nil
}

// checkPacked returns an error unless src holds n values of T at this width.
func checkPacked[T Word](src []byte, n, width int) error {
	if uint(width) > uint(simd.Bits[T]()) || len(src) < PackedLen(n, width) {
		return misfitError[T](width)
	}
	return nil
}

// unpackFrom is simd.Unpack starting at value number first. Only every eighth
// value is sure to start on a byte, so a broken group is unpacked whole.
func unpackFrom[T Word](dst []T, src []byte, first, width int, base T) {
	src = src[first/8*width:]
	if skip := first % 8; skip > 0 {
		var buffer [8]T
		group := buffer[:min(8, skip+len(dst))]
		simd.Unpack(group, src, width, base)
		if dst = dst[copy(dst, group[skip:]):]; len(dst) == 0 {
			return
		}
		src = src[width:]
	}
	simd.Unpack(dst, src, width, base)
}

// extend lengthens s by n elements, which it also returns, without clearing them.
func extend[T any](s []T, n int) (all, added []T) {
	all = slices.Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}
