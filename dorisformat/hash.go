package dorisformat

import "github.com/doris-etl/doris-etl/simd"

var (
	hllHash      = simd.Murmur{Variant: simd.Murmur2x64, Seed: 0xadc83b19}
	bitmapHash   = simd.Murmur{Variant: simd.Murmur3x32, Seed: 104729}
	bitmapHash64 = simd.Murmur{Variant: simd.Murmur3x64}
)

// Span is any struct{ Start, End uint32 }, which marks data[Start:End] in a
// buffer of strings.
type Span = simd.Span

// HLLHash returns the hash that hll_hash adds to a sketch. Doris hashes a value
// that is not a string by its text: 42 as "42".
func HLLHash(text []byte) uint64 { return hllHash.Sum(text) }

// BitmapHash returns the member that bitmap_hash makes of a string.
func BitmapHash(text []byte) uint32 { return uint32(bitmapHash.Sum(text)) }

// BitmapHash64 returns the member that bitmap_hash64 makes of a string. It is
// Doris's own Murmur3, and not half of the usual 128-bit one.
func BitmapHash64(text []byte) uint64 { return bitmapHash64.Sum(text) }

// HLLHashInts sets dst[i] to the [HLLHash] of ints[i] in decimal. Here and in
// the other batch forms, dst must be at least as long as the input.
func HLLHashInts[T int64 | uint64](dst []uint64, ints []T) { simd.HashDecimals(hllHash, dst, ints) }

// BitmapHashInts sets dst[i] to the [BitmapHash] of ints[i] in decimal.
func BitmapHashInts[T int64 | uint64](dst []uint64, ints []T) {
	simd.HashDecimals(bitmapHash, dst, ints)
}

// BitmapHash64Ints sets dst[i] to the [BitmapHash64] of ints[i] in decimal.
func BitmapHash64Ints[T int64 | uint64](dst []uint64, ints []T) {
	simd.HashDecimals(bitmapHash64, dst, ints)
}

// HLLHashStrings sets dst[i] to the [HLLHash] of the part of data in spans[i].
func HLLHashStrings[S Span](dst []uint64, data []byte, spans []S) {
	simd.HashStrings(hllHash, dst, data, spans)
}

// BitmapHashStrings sets dst[i] to the [BitmapHash] of the part of data in spans[i].
func BitmapHashStrings[S Span](dst []uint64, data []byte, spans []S) {
	simd.HashStrings(bitmapHash, dst, data, spans)
}

// BitmapHash64Strings sets dst[i] to the [BitmapHash64] of the part of data in spans[i].
func BitmapHash64Strings[S Span](dst []uint64, data []byte, spans []S) {
	simd.HashStrings(bitmapHash64, dst, data, spans)
}
