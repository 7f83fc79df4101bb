package intcodec

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/doris-etl/doris-etl/simd"
)

// AppendFOR appends src as one frame-of-reference block, which holds each
// value as its distance from the least:
//
//	count (varint) | least value (zigzag varint) | width (byte) | distances, low bit first
func AppendFOR[T Word](dst []byte, src []T) []byte {
	lo, hi := simd.MinMax(src)
	width := Width(hi - lo)
	dst = binary.AppendUvarint(dst, uint64(len(src)))
	dst = binary.AppendVarint(dst, int64(lo))
	dst, packed := extend(append(dst, byte(width)), PackedLen(len(src), width))
	simd.Pack(packed, src, width, lo)
	return dst
}

// DecodeFOR decodes the block at the start of src into the start of dst. It
// returns the number of values and the bytes after the block. If dst cannot
// hold the block, the error wraps [io.ErrShortBuffer].
func DecodeFOR[T Word](dst []T, src []byte) (n int, rest []byte, err error) {
	count, src, err := readUvarint(src)
	if err != nil {
		return 0, nil, err
	}
	if count > uint64(len(dst)) {
		return 0, nil, fmt.Errorf("%w: a block of %d values, with room for %d", io.ErrShortBuffer, count, len(dst))
	}
	lo, src, err := readVarint(src)
	if err != nil {
		return 0, nil, err
	}
	if len(src) == 0 {
		return 0, nil, ErrTruncated
	}
	n, width, src := int(count), int(src[0]), src[1:]
	if err := checkPacked[T](src, n, width); err != nil {
		return 0, nil, err
	}
	simd.Unpack(dst[:n], src, width, T(lo))
	return n, src[PackedLen(n, width):], nil
}
