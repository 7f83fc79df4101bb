package simd

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// A Murmur is a function of the MurmurHash family with its seed.
type Murmur struct {
	Variant MurmurVariant
	Seed    uint32
}

// A MurmurVariant is one of the algorithms.
type MurmurVariant uint8

// The variants.
const (
	Murmur2x64 MurmurVariant = iota // MurmurHash64A
	Murmur3x32                      // MurmurHash3 x86_32
	Murmur3x64                      // Apache Doris's 64-bit MurmurHash3, which has one lane
)

// A Span marks data[Start:End] in a buffer of strings.
type Span interface {
	~struct{ Start, End uint32 }
}

type span = struct{ Start, End uint32 }

// Sum returns the hash of text.
func (m Murmur) Sum(text []byte) uint64 { return m.sum(text, len(text)) }

func (m Murmur) sum(text []byte, n int) uint64 {
	switch m.Variant {
	case Murmur2x64:
		return murmur2x64(uint64(m.Seed), text, n)
	case Murmur3x32:
		return murmur3x32(uint64(m.Seed), text, n)
	default:
		return murmur3x64(uint64(m.Seed), text, n)
	}
}

// HashStrings sets dst[i] to the hash of the part of data in spans[i].
func HashStrings[S Span](m Murmur, dst []uint64, data []byte, spans []S) {
	dst = dst[:len(spans):len(dst)]
	seed, first, done := uint64(m.Seed), (*span)(unsafe.Pointer(unsafe.SliceData(spans))), 0
	switch m.Variant {
	case Murmur2x64:
		done = murmur2x64StringsVector(dst, data, first, seed)
	case Murmur3x32:
		done = murmur3x32StringsVector(dst, data, first, seed)
	case Murmur3x64:
		done = murmur3x64StringsVector(dst, data, first, seed)
	}
	for i := done; i < len(spans); i++ {
		s := span(spans[i])
		dst[i] = m.sum(data[s.Start:], len(data[s.Start:s.End:len(data)]))
	}
}

// HashDecimals sets dst[i] to the hash of ints[i] written in decimal.
func HashDecimals[T int64 | uint64](m Murmur, dst []uint64, ints []T) {
	dst = dst[:len(ints):len(dst)]
	seed, words, done := uint64(m.Seed), view[uint64](ints), 0
	switch m.Variant {
	case Murmur2x64:
		done = murmur2x64DecimalsVector(dst, words, signBit[T](), seed)
	case Murmur3x32:
		done = murmur3x32DecimalsVector(dst, words, signBit[T](), seed)
	case Murmur3x64:
		done = murmur3x64DecimalsVector(dst, words, signBit[T](), seed)
	}
	var text decimal
	for i := done; i < len(ints); i++ {
		if v := words[i]; v < 1e8 {
			dst[i] = m.sum(text[:], text.setShort(v))
		} else {
			dst[i] = m.sum(text[:], text.setLong(v, ints[i] < 0))
		}
	}
}

// The three functions below hash text[:n]. What follows in text lets them load
// the last word whole. That word has 1 to 8 bytes, and takes no branch on how
// many, since lengths vary unpredictably.

func murmur2x64(seed uint64, text []byte, n int) uint64 {
	const m = 0xc6a4a7935bd1e995
	mix := func(k uint64) uint64 { k *= m; return (k ^ k>>47) * m }
	h := seed ^ uint64(n)*m
	for ; n > 8; n, text = n-8, text[8:] {
		h = (h ^ mix(binary.LittleEndian.Uint64(text))) * m
	}
	if n > 0 {
		k := lastWord(text, n)
		h = (h ^ pick(n == 8, mix(k), k)) * m
	}
	h = (h ^ h>>47) * m
	return h ^ h>>47
}

func murmur3x32(seed uint64, text []byte, n int) uint64 {
	mix := func(k uint64) uint32 { return bits.RotateLeft32(uint32(k)*0xcc9e2d51, 15) * 0x1b873593 }
	round := func(h uint32) uint32 { return bits.RotateLeft32(h, 13)*5 + 0xe6546b64 }
	h, length := uint32(seed), uint32(n)
	for ; n > 8; n, text = n-8, text[8:] {
		k := binary.LittleEndian.Uint64(text)
		h = round(round(h^mix(k)) ^ mix(k>>32))
	}
	k := lastWord(text, n)
	h ^= mix(k)
	h = pick(n >= 4, round(h), h) ^ mix(k>>32)
	h = pick(n == 8, round(h), h) ^ length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return uint64(h ^ h>>16)
}

func murmur3x64(seed uint64, text []byte, n int) uint64 {
	mix := func(k uint64) uint64 { return bits.RotateLeft64(k*0x87c37b91114253d5, 31) * 0x4cf5ad432745937f }
	round := func(h uint64) uint64 { return bits.RotateLeft64(h, 27)*5 + 0x52dce729 }
	h, length := seed, uint64(n)
	for ; n > 8; n, text = n-8, text[8:] {
		h = round(h ^ mix(binary.LittleEndian.Uint64(text)))
	}
	h ^= mix(lastWord(text, n))
	h = pick(n == 8, round(h), h) ^ length
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}

// lastWord returns text[:n], at most 8 bytes, as a little-endian number.
func lastWord(text []byte, n int) (word uint64) {
	if len(text) >= 8 {
		return binary.LittleEndian.Uint64(text) & (1<<uint(8*n) - 1)
	}
	for i, b := range text[:n] {
		word |= uint64(b) << (8 * i)
	}
	return word
}

// pick compiles to a conditional move.
func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
