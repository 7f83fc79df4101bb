package simd

import "encoding/binary"

// PackedLen returns the number of bytes that n values of width bits fill.
func PackedLen(n, width int) int { return (n*width + 7) >> 3 }

// Unpack fills dst with base plus each width-bit value of src. Values are
// packed from the low bit of each byte up, as in Parquet.
func Unpack[T Word](dst []T, src []byte, width int, base T) {
	unpack(dst, src, width, base, lowBitFirst)
}

// UnpackMSB is [Unpack] for values packed from the high bit down, as in ORC.
func UnpackMSB[T Word](dst []T, src []byte, width int, base T) {
	unpack(dst, src, width, base, highBitFirst)
}

// Pack is the inverse of [Unpack]: it writes the low width bits of each value
// less base. It writes exactly [PackedLen] bytes, and unused bits are zero.
func Pack[T Word](dst []byte, src []T, width int, base T) {
	pack(dst, src, width, base, lowBitFirst)
}

// PackMSB is the inverse of [UnpackMSB], and otherwise like [Pack].
func PackMSB[T Word](dst []byte, src []T, width int, base T) {
	pack(dst, src, width, base, highBitFirst)
}

func unpack[T Word](dst []T, src []byte, width int, base T, order bitOrder) {
	checkPacked[T](src, len(dst), width)
	if width == 0 {
		Fill(dst, base)
	} else if done := unpackVector(dst, src, layoutOf[T](order, width), base); done < len(dst) {
		unpackGo(dst[done:], src[done/8*width:], width, base, order)
	}
}

func pack[T Word](dst []byte, src []T, width int, base T, order bitOrder) {
	checkPacked[T](dst, len(src), width)
	if width == 0 {
		return
	}
	dst = dst[:PackedLen(len(src), width)]
	if l := layoutOf[T](order, width); l.rounds > 0 {
		done := packVector(dst, src, l, base)
		dst, src = dst[done*width/8:], src[done:]
	}
	if order == lowBitFirst {
		packGo(dst, src, width, base)
	} else {
		packMSBGo(dst, src, width, base)
	}
}

func checkPacked[T Word](packed []byte, n, width int) {
	if uint(width) > uint(Bits[T]()) || len(packed) < PackedLen(n, width) {
		panic("simd: bit width out of range, or too few bytes for it")
	}
}

func lowBits(width int) uint64 { return 1<<uint(width) - 1 }

// windowBytes is how many bytes hold any one value, wherever it starts.
const windowBytes = 9

// unpackGo reads the values near the end of src from a padded copy.
func unpackGo[T Word](dst []T, src []byte, width int, base T, order bitOrder) {
	n := len(dst)
	if len(src) < PackedLen(n, width)+windowBytes {
		n = max(len(src)-windowBytes, 0) * 8 / width
		var padded [2*windowBytes + 8]byte
		copy(padded[:], src[n*width/8:])
		unpackWindows(dst[n:], padded[:], n*width%8, width, base, order)
	}
	unpackWindows(dst[:n], src, 0, width, base, order)
}

func unpackWindows[T Word](dst []T, src []byte, bit, width int, base T, order bitOrder) {
	mask, ninthByte := lowBits(width), width > 64-7
	if order == lowBitFirst {
		for i := range dst {
			window := src[bit>>3 : bit>>3+windowBytes]
			v := binary.LittleEndian.Uint64(window) >> (bit & 7)
			if ninthByte {
				v |= uint64(window[8]) << 56 << (8 - bit&7)
			}
			dst[i], bit = base+T(v&mask), bit+width
		}
		return
	}
	for i := range dst {
		window := src[bit>>3 : bit>>3+windowBytes]
		v := binary.BigEndian.Uint64(window) << (bit & 7)
		if ninthByte {
			v |= uint64(window[8]) >> (8 - bit&7)
		}
		dst[i], bit = base+T(v>>(-width&63)), bit+width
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
