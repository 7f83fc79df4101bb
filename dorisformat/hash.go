package dorisformat

import (
	"math/bits"
	"strconv"
)

// Span is any type that marks data[Start:End] in a buffer of strings.
type Span interface {
	~struct{ Start, End uint32 }
}

type span = struct{ Start, End uint32 }

// HLLHash returns the hash that hll_hash adds to a sketch. Doris hashes a value
// that is not a string by its text: 42 as "42".
func HLLHash(text []byte) uint64 {
	// MurmurHash64A.
	const seed, m, r = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(text))*m
	for ; len(text) >= 8; text = text[8:] {
		k := le.Uint64(text) * m
		h = (h ^ (k^k>>r)*m) * m
	}
	if len(text) > 0 {
		h = (h ^ tail(text)) * m
	}
	h = (h ^ h>>r) * m
	return h ^ h>>r
}

// BitmapHash returns the member that bitmap_hash makes of a string.
func BitmapHash(text []byte) uint32 {
	// MurmurHash3, x86_32.
	mix := func(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }
	h, length := uint32(104729), uint32(len(text))
	for ; len(text) >= 4; text = text[4:] {
		h = bits.RotateLeft32(h^mix(le.Uint32(text)), 13)*5 + 0xe6546b64
	}
	h ^= mix(uint32(tail(text))) ^ length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

// BitmapHash64 returns the member that bitmap_hash64 makes of a string. It is
// Doris's own one-lane Murmur3, and not half of the usual 128-bit one.
func BitmapHash64(text []byte) uint64 {
	mix := func(k uint64) uint64 { return bits.RotateLeft64(k*0x87c37b91114253d5, 31) * 0x4cf5ad432745937f }
	h, length := uint64(0), uint64(len(text))
	for ; len(text) >= 8; text = text[8:] {
		h = bits.RotateLeft64(h^mix(le.Uint64(text)), 27)*5 + 0x52dce729
	}
	h ^= mix(tail(text)) ^ length
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}

func tail(text []byte) (k uint64) {
	for i, b := range text {
		k |= uint64(b) << (8 * i)
	}
	return k
}

// HLLHashInts sets dst[i] to the [HLLHash] of ints[i] in decimal. Here and in
// the other batch forms, dst must be at least as long as the input.
func HLLHashInts[T int64 | uint64](dst []uint64, ints []T) { hashInts(dst, ints, HLLHash) }

// BitmapHashInts sets dst[i] to the [BitmapHash] of ints[i] in decimal.
func BitmapHashInts[T int64 | uint64](dst []uint64, ints []T) { hashInts(dst, ints, wideBitmapHash) }

// BitmapHash64Ints sets dst[i] to the [BitmapHash64] of ints[i] in decimal.
func BitmapHash64Ints[T int64 | uint64](dst []uint64, ints []T) { hashInts(dst, ints, BitmapHash64) }

// HLLHashStrings sets dst[i] to the [HLLHash] of the part of data in spans[i].
func HLLHashStrings[S Span](dst []uint64, data []byte, spans []S) {
	hashStrings(dst, data, spans, HLLHash)
}

// BitmapHashStrings sets dst[i] to the [BitmapHash] of the part of data in spans[i].
func BitmapHashStrings[S Span](dst []uint64, data []byte, spans []S) {
	hashStrings(dst, data, spans, wideBitmapHash)
}

// BitmapHash64Strings sets dst[i] to the [BitmapHash64] of the part of data in spans[i].
func BitmapHash64Strings[S Span](dst []uint64, data []byte, spans []S) {
	hashStrings(dst, data, spans, BitmapHash64)
}

func wideBitmapHash(text []byte) uint64 { return uint64(BitmapHash(text)) }

func hashInts[T int64 | uint64](dst []uint64, ints []T, hash func([]byte) uint64) {
	text := make([]byte, 0, 20)
	for i, v := range ints {
		if v < 0 {
			dst[i] = hash(strconv.AppendInt(text, int64(v), 10))
		} else {
			dst[i] = hash(strconv.AppendUint(text, uint64(v), 10))
		}
	}
}

func hashStrings[S Span](dst []uint64, data []byte, spans []S, hash func([]byte) uint64) {
	for i, s := range spans {
		dst[i] = hash(data[span(s).Start:span(s).End])
	}
}
