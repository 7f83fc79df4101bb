package intcodec

import (
	"encoding/binary"

	"github.com/doris-etl/doris-etl/simd"
)

// FastLanes (Afroozeh and Boncz, VLDB 2023) lays out blocks of 1024 values so
// that decoding never moves a bit between lanes; package simd has the diagram.
// The layout here is the paper's: rows are packed in the order in which they
// lie in memory. The Rust crate of the same name packs them in another.
//
// Delta coding needs each lane to hold neighbours, which is what the transposed
// order does for every size of lane at once. A delta block is
//
//	width (byte) | least difference (varint) | a base for each lane (128 bytes) |
//	differences less the least, transposed and packed
//
// The paper leaves that header to the file format, so it is our own.

// FastLanesLen is the number of values in a FastLanes block.
const FastLanesLen = simd.LaneBlockLen

// A Lane is an unsigned integer of 8, 16, 32 or 64 bits.
type Lane = simd.Lane

// AppendFastLanes appends the low width bits of each value less base, in the
// interleaved layout: [PackedLen] bytes. src must be a whole number of blocks.
func AppendFastLanes[T Lane](dst []byte, src []T, width int, base T) []byte {
	dst, packed := extend(dst, PackedLen(len(src), width))
	simd.PackLanes(packed, src, width, base)
	return dst
}

// UnpackFastLanes undoes [AppendFastLanes], adding base as it unpacks. dst must
// be a whole number of blocks.
func UnpackFastLanes[T Lane](dst []T, src []byte, width int, base T) error {
	if !simd.UnpackLanes(dst, src, width, base) {
		return misfitError[T](width)
	}
	return nil
}

var transposedFrom = func() (table [FastLanesLen]uint16) {
	for i := range table {
		table[i] = uint16(simd.TransposedFrom(i))
	}
	return table
}()

// Transpose puts a block into FastLanes' transposed order, 04261537. dst must
// not be src.
func Transpose[T any](dst, src *[FastLanesLen]T) {
	for i, from := range &transposedFrom {
		dst[i] = src[from%FastLanesLen]
	}
}

// Untranspose undoes [Transpose]. dst must not be src.
func Untranspose[T any](dst, src *[FastLanesLen]T) {
	for i, from := range &transposedFrom {
		dst[from%FastLanesLen] = src[i]
	}
}

// AppendFastLanesDelta appends a block as the differences between neighbours,
// which wrap. src is in its ordinary order.
func AppendFastLanesDelta[T Lane](dst []byte, src *[FastLanesLen]T) []byte {
	// Each lane gets this many neighbours, and a base in place of a first difference.
	rows := simd.LaneBits[T]()
	var deltas, transposed [FastLanesLen]T
	sign := T(1) << (rows - 1) // Flipping it compares differences as signed.
	lo, hi := ^T(0), T(0)
	for i := range src {
		if i%rows > 0 {
			deltas[i] = src[i] - src[i-1]
			lo, hi = min(lo, deltas[i]^sign), max(hi, deltas[i]^sign)
		}
	}
	least, width := lo^sign, Width(uint64(hi-lo))

	dst = binary.AppendUvarint(append(dst, byte(width)), uint64(least))
	var bases [simd.LaneWordBytes]uint64
	lanes := FastLanesLen / rows
	for lane, first := range transposedFrom[:lanes] {
		bases[lane], deltas[first] = uint64(src[first]-least), least
	}
	Transpose(&transposed, &deltas)
	return AppendFastLanes(AppendPacked(dst, bases[:lanes], rows), transposed[:], width, least)
}

// DecodeFastLanesDelta decodes the block at the start of src, summing as it
// unpacks, and returns the bytes after it. It leaves dst in the transposed
// order, which most work on a column need not undo; [Untranspose] does.
func DecodeFastLanesDelta[T Lane](dst *[FastLanesLen]T, src []byte) (rest []byte, err error) {
	if len(src) == 0 {
		return nil, ErrTruncated
	}
	width := int(src[0])
	least, src, err := readUvarint(src[1:])
	if err != nil {
		return nil, err
	}
	if uint64(T(least)) != least {
		return nil, corruptf("a difference of %d in %d-bit lanes", least, simd.LaneBits[T]())
	}
	if len(src) < simd.LaneWordBytes {
		return nil, ErrTruncated
	}
	bases, src := (*[simd.LaneWordBytes]byte)(src), src[simd.LaneWordBytes:]
	if !simd.UnpackLanesDelta(dst, src, width, T(least), bases) {
		return nil, misfitError[T](width)
	}
	return src[PackedLen(FastLanesLen, width):], nil
}
