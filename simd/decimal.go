package simd

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// A decimal holds the text of a 64-bit integer. It is written in whole words,
// so that reading it in words does not stall the processor.
type decimal [24]byte

const asciiZeros = 0x3030303030303030

// eightDigits spreads v, below 1e8, over the bytes of a word, first digit lowest.
// Each step halves all the fields at once, dividing by a multiplication.
func eightDigits(v uint64) uint64 {
	q := v * 3518437209 >> 45
	v = q | (v-10000*q)<<32
	q = v * 5243 >> 19 & 0x0000007f_0000007f
	v = q | (v-100*q)<<16
	q = v * 103 >> 10 & 0x000f_000f_000f_000f
	return q | (v-10*q)<<8
}

// setShort takes v below 1e8, and returns the length of its text.
func (d *decimal) setShort(v uint64) int {
	digits := eightDigits(v)
	zeros := bits.TrailingZeros64(digits|1<<56) & 56
	binary.LittleEndian.PutUint64(d[:], (digits|asciiZeros)>>zeros)
	return 8 - zeros/8
}

// setLong takes any other integer, and returns the length of its text.
func (d *decimal) setLong(v uint64, negative bool) int {
	v = pick(negative, -v, v)
	a, b, c := eightDigits(v/1e16), eightDigits(v/1e8%1e8), eightDigits(v%1e8)
	zeros := bits.TrailingZeros64(a)
	if a == 0 {
		zeros += bits.TrailingZeros64(b) + pick(b == 0, bits.TrailingZeros64(c), 0)
	}
	// A minus sign takes the place of the last leading zero.
	zeros = zeros&^7 - pick(negative, 8, 0)
	a, b, c = a|asciiZeros, b|asciiZeros, c|asciiZeros
	for range zeros / 64 {
		a, b = b, c
	}
	shift := uint(zeros) % 64
	binary.LittleEndian.PutUint64(d[:], (a>>shift|b<<(64-shift))^pick[uint64](negative, '0'^'-', 0))
	binary.LittleEndian.PutUint64(d[8:], b>>shift|c<<(64-shift))
	binary.LittleEndian.PutUint64(d[16:], c>>shift)
	return len(d) - zeros/8
}

// AppendDecimals appends each of ints to data in decimal, and sets spans[i] to
// the place of ints[i]. It may use all of data's spare capacity.
func AppendDecimals[T int64 | uint64, S Span](data []byte, spans []S, ints []T) []byte {
	end := len(data)
	data = slices.Grow(data, len(ints)*len(decimal{}))
	spans = spans[:len(ints)]
	if done := writeDecimalsVector(data, end, (*span)(unsafe.Pointer(unsafe.SliceData(spans))), view[uint64](ints), signBit[T]()); done > 0 {
		end, spans, ints = int(span(spans[done-1]).End), spans[done:], ints[done:]
	}
	for i, v := range ints {
		start, text := end, (*decimal)(data[end:end+len(decimal{})])
		if uint64(v) < 1e8 {
			end += text.setShort(uint64(v))
		} else {
			end += text.setLong(uint64(v), v < 0)
		}
		spans[i] = S(span{uint32(start), uint32(end)})
	}
	return data[:end]
}
