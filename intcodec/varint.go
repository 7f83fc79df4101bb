package intcodec

import (
	"encoding/binary"
	"math/bits"

	"github.com/doris-etl/doris-etl/simd"
)

// AppendVarints appends each value, read as unsigned, in base 128 with the low
// digit first (ULEB128). Apply [ZigZag] first if values may be negative.
func AppendVarints[T Word](dst []byte, src []T) []byte {
	for _, v := range src {
		dst = binary.AppendUvarint(dst, unsigned(v))
	}
	return dst
}

// DecodeVarints fills dst from src and returns the bytes that remain.
func DecodeVarints[T Word](dst []T, src []byte) (rest []byte, err error) {
	for i := range dst {
		var v uint64
		if v, src, err = readUvarint(src); err != nil {
			return nil, err
		}
		if dst[i] = T(v); unsigned(dst[i]) != v {
			return nil, corruptf("varint %d does not fit %d bits", v, simd.Bits[T]())
		}
	}
	return src, nil
}

var errLongVarint = corruptf("a varint does not fit 64 bits")

func readUvarint(src []byte) (v uint64, rest []byte, err error) {
	// A varint of up to eight bytes is read without a loop: cut it after the
	// first byte whose top bit is clear, then close the gaps between its digits.
	if len(src) >= 8 {
		v = binary.LittleEndian.Uint64(src)
		if ends := ^v & 0x8080808080808080; ends != 0 {
			v &= ends ^ (ends - 1)
			v = v&0x007f007f007f007f | v&0x7f007f007f007f00>>1
			v = v&0x00003fff00003fff | v&0x3fff00003fff0000>>2
			v = v&0x000000000fffffff | v&0x0fffffff00000000>>4
			return v, src[bits.TrailingZeros64(ends)>>3+1:], nil
		}
	}
	v, n := binary.Uvarint(src)
	switch {
	case n > 0:
		return v, src[n:], nil
	case n == 0:
		return 0, nil, ErrTruncated
	}
	return 0, nil, errLongVarint
}

// readVarint reads a zigzag varint.
func readVarint(src []byte) (v int64, rest []byte, err error) {
	u, rest, err := readUvarint(src)
	return int64(u>>1) ^ -int64(u&1), rest, err
}

// unsigned widens v without extending its sign.
func unsigned[T Word](v T) uint64 { return uint64(v) & (1<<simd.Bits[T]() - 1) }
