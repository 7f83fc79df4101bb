package simd

import (
	"encoding/binary"
	"math/bits"
)

// PackedLen returns the number of bytes that n values of width bits fill.
func PackedLen(n, width int) int { return (n*width + 7) >> 3 }

// Unpack fills dst with base plus each width-bit value of src. Values are
// packed from the low bit of each byte up, as in Parquet.
func Unpack[T Word](dst []T, src []byte, width int, base T) {
	checkPacked[T](src, len(dst), width)
	unpackGo(dst, src, width, base)
}

// UnpackMSB is [Unpack] for values packed from the high bit down, as in ORC.
func UnpackMSB[T Word](dst []T, src []byte, width int, base T) {
	checkPacked[T](src, len(dst), width)
	unpackMSBGo(dst, src, width, base)
}

// Pack is the inverse of [Unpack]: it writes the low width bits of each value
// less base. It writes exactly [PackedLen] bytes, and unused bits are zero.
func Pack[T Word](dst []byte, src []T, width int, base T) {
	checkPacked[T](dst, len(src), width)
	packGo(dst, src, width, base)
}

// PackMSB is the inverse of [UnpackMSB], and otherwise like [Pack].
func PackMSB[T Word](dst []byte, src []T, width int, base T) {
	checkPacked[T](dst, len(src), width)
	packMSBGo(dst, src, width, base)
}

func checkPacked[T Word](packed []byte, n, width int) {
	if uint(width) > uint(Bits[T]()) || len(packed) < PackedLen(n, width) {
		panic("simd: bit width out of range, or too few bytes for it")
	}
}

func lowBits(width int) uint64 { return 1<<uint(width) - 1 }

// window returns the 9 bytes from src[at], which hold any one value, with zeros
// past the end of src.
func window(src []byte, at int, spare *[9]byte) *[9]byte {
	if at+9 <= len(src) {
		return (*[9]byte)(src[at:])
	}
	copy(spare[:], src[at:])
	return spare
}

func unpackGo[T Word](dst []T, src []byte, width int, base T) {
	var spare [9]byte
	mask := lowBits(width)
	for i := range dst {
		bit := i * width
		w, skip := window(src, bit>>3, &spare), bit&7
		v := binary.LittleEndian.Uint64(w[:])>>skip | uint64(w[8])<<1<<(63-skip)
		dst[i] = base + T(v&mask)
	}
}

func unpackMSBGo[T Word](dst []T, src []byte, width int, base T) {
	var spare [9]byte
	mask := lowBits(width)
	for i := range dst {
		bit := i * width
		w, skip := window(src, bit>>3, &spare), bit&7
		v := binary.BigEndian.Uint64(w[:])<<skip | uint64(w[8])>>(8-skip)
		dst[i] = base + T(bits.RotateLeft64(v, width)&mask)
	}
}

func packGo[T Word](dst []byte, src []T, width int, base T) {
	var pending uint64
	mask, held, at := lowBits(width), 0, 0
	for _, value := range src {
		v := uint64(value-base) & mask
		pending |= v << (held & 63)
		if held += width; held >= 64 {
			binary.LittleEndian.PutUint64(dst[at:], pending)
			at, held = at+8, held-64
			pending = v >> 1 >> ((width - held - 1) & 63)
		}
	}
	for ; held > 0; at, held = at+1, held-8 {
		dst[at] = byte(pending)
		pending >>= 8
	}
}

func packMSBGo[T Word](dst []byte, src []T, width int, base T) {
	var pending uint64
	held, at := 0, 0
	for _, value := range src {
		v := uint64(value-base) << uint(64-width)
		pending |= v >> (held & 63)
		if held += width; held >= 64 {
			binary.BigEndian.PutUint64(dst[at:], pending)
			at, held = at+8, held-64
			pending = v << 1 << ((width - held - 1) & 63)
		}
	}
	for ; held > 0; at, held = at+1, held-8 {
		dst[at] = byte(pending >> 56)
		pending <<= 8
	}
}
