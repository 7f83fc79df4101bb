package simd

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/s2"
)

// A Snappy block is its decoded length, as a varint, and then elements. Each
// starts with a tag byte, whose low two bits give its kind:
//
//	nnnnnn00                 a literal of n+1 bytes; from 60 up, n is in the next n-59 bytes
//	ooonnn01 oooooooo        a copy of n+4 bytes from offset o back in the output
//	nnnnnn10 2-byte offset   a copy of n+1 bytes
//	nnnnnn11 4-byte offset   a copy of n+1 bytes
//
// A column of numbers compresses to about two elements for each value. Decoding
// them one by one is bound by mispredicted branches, which the kernel avoids.

// repeatTable has in row p the shuffle that repeats the first p bytes of a
// vector. Row 0 changes nothing.
type repeatTable [64][64]byte

var repeats = sync.OnceValue(func() *repeatTable {
	t := new(repeatTable)
	for period := 1; period <= len(t); period++ {
		for i := range t[0] {
			t[period%len(t)][i] = byte(i % period)
		}
	}
	return t
})

const (
	// minSnappyBlock is the size below which the kernel has too little to do.
	minSnappyBlock = 1024
	// minSnappyRun is how many bytes it must average between the elements that
	// stop it. Writers in Go use 4-byte offsets far more often than that.
	minSnappyRun = 256
)

// DecodeSnappy decodes the Snappy block src into dst, and reports whether it is
// valid and fills dst exactly. Its twin is the decoder of klauspost/compress,
// which also accepts that library's extension of the format.
func DecodeSnappy(dst, src []byte) bool {
	size, s := binary.Uvarint(src)
	if s <= 0 || s > binary.MaxVarintLen32 || size != uint64(len(dst)) {
		return false
	}
	if active >= AVX2 && len(src) >= minSnappyBlock && snappyElements(dst, src, s) {
		return true
	}
	_, err := s2.Decode(dst, src)
	return err == nil
}

// snappyElements decodes src[s:] with the kernel, and itself takes each element
// at which that stops. It gives up on a block that is invalid or does not suit.
func snappyElements(dst, src []byte, s int) bool {
	d, stops, table := 0, 0, repeats()
	for s < len(src) {
		written, read := snappyVector(dst, src, d, s, table)
		d, s = d+written, s+read
		if tag := src[s]; tag&3 == 3 || tag&3 == 0 && tag>>2 >= 60 {
			stops++
		}
		written, read = snappyElement(dst, d, src[s:])
		if written == 0 || stops > 16+s/minSnappyRun {
			return false
		}
		d, s = d+written, s+read
	}
	return d == len(dst)
}

// snappyElement decodes the element at the start of src to dst[d:]. It returns
// zeros if that is not valid.
func snappyElement(dst []byte, d int, src []byte) (written, read int) {
	kind, n := src[0]&3, int(src[0]>>2)
	read = 1 + [...]int{max(n-59, 0), 1, 2, 4}[kind]
	if read > len(src) {
		return 0, 0
	}
	var operand int
	for i, b := range src[1:read] {
		operand |= int(b) << (8 * i)
	}
	length, offset := n+1, operand
	switch {
	case kind == 1:
		length, offset = n&7+4, n>>3<<8|operand
	case kind == 0 && read > 1:
		length = operand + 1
	}
	if length > len(dst)-d {
		return 0, 0
	}
	if kind == 0 {
		if length > len(src)-read {
			return 0, 0
		}
		return length, read + copy(dst[d:], src[read:read+length])
	}
	if offset == 0 || offset > d {
		return 0, 0
	}
	for done := 0; done < length; {
		done += copy(dst[d+done:d+length], dst[d-offset:d+done])
	}
	return length, read
}
