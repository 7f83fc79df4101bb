package simd

import (
	"encoding/binary"
	"math/bits"
)

// The FastLanes layout treats memory as 1024-bit words, each divided into lanes
// of the element's size. A block of 1024 elements is then as many rows, of one
// word each, as an element has bits. Packing works down each lane, low bit
// first, and never across lanes, so vectors of any size can do it:
//
//	3-bit values in 8-bit lanes   lane 0     lane 1     ... lane 127
//	word 0                        ccbbbaaa   ccbbbaaa       a is from row 0,
//	word 1                        feeedddc   feeedddc       b from row 1,
//	word 2                        hhhgggff   hhhgggff       and so on
const (
	// LaneBlockLen is the number of values in a FastLanes block.
	LaneBlockLen = 1024
	// LaneWordBytes is the size of a FastLanes word. A packed block has one
	// word for each bit of width.
	LaneWordBytes = 128
)

// A Lane is an element of a FastLanes block. Arithmetic on lanes wraps.
type Lane interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// LaneBits returns the size of T in bits, which is also the rows in a block.
func LaneBits[T Lane]() int { return laneBits[T]() }

// tileOrder is the order of the eight tiles of a transposed block. It reverses
// three bits, so it is its own inverse.
var tileOrder = [8]uint8{0, 4, 2, 6, 1, 5, 3, 7}

// TransposedFrom returns the index of the value that FastLanes' transposed
// order puts at position i of a block. The order is the same for all lanes.
func TransposedFrom(i int) int { return i%16*64 + int(tileOrder[i/16%8])*8 + i/128 }

// deltaRows lists the rows of a transposed block in the order in which each
// lane's values are neighbours.
func deltaRows[T Lane]() []int { return deltaRowsBySize[bits.TrailingZeros(uint(LaneBits[T]()/8))] }

var deltaRowsBySize = func() (bySize [4][]int) {
	for i := range bySize {
		rows := 8 << i
		for k := range rows {
			bySize[i] = append(bySize[i], (k%8*8+int(tileOrder[k/8]))*rows/64)
		}
	}
	return bySize
}()

// PackLanes writes the low width bits of each value less base, interleaved.
// src must be a whole number of blocks.
func PackLanes[T Lane](dst []byte, src []T, width int, base T) {
	if !holdsLanes[T](dst, len(src), width) {
		panic("simd: bit width out of range, or too few bytes for it")
	}
	size := LaneBits[T]()
	lanes, mask := LaneBlockLen/size, T(lowBits(width))
	var buffer [LaneWordBytes]T
	word := buffer[:lanes]
	for held := 0; len(src) > 0; src = src[lanes:] {
		row := src[:len(word)]
		for lane, v := range row {
			word[lane] |= (v - base) & mask << held
		}
		if held += width; held >= size {
			held -= size
			for lane, v := range row {
				storeLane(dst, lane, word[lane])
				word[lane] = (v - base) & mask >> (width - held)
			}
			dst = dst[LaneWordBytes:]
		}
	}
}

// UnpackLanes is the inverse of [PackLanes]: it fills dst with base plus each value.
// It does nothing and returns false if T has no such width or src is too short.
func UnpackLanes[T Lane](dst []T, src []byte, width int, base T) (ok bool) {
	if !holdsLanes[T](src, len(dst), width) {
		return false
	}
	switch active {
	case AVX512:
		unpackLanesUnrolledVector(dst, src, width, base)
	case AVX2, NEON:
		unpackLanesVector(dst, orZeroWord(src, width), width, max(width-1, 0), T(lowBits(width)), base)
	case Off:
		unpackLanesGo(dst, src, width, base)
	}
	return true
}

// UnpackLanesDelta unpacks one transposed block of differences less least, and
// sums them along each lane, starting from that lane of bases. It returns false
// where [UnpackLanes] does.
func UnpackLanesDelta[T Lane](dst *[LaneBlockLen]T, src []byte, width int, least T, bases *[LaneWordBytes]byte) (ok bool) {
	if !holdsLanes[T](src, len(dst), width) {
		return false
	}
	if active == Off {
		unpackLanesDeltaGo(dst, src, width, least, bases)
	} else {
		unpackLanesDeltaVector(dst[:], orZeroWord(src, width), width, max(width-1, 0), T(lowBits(width)), least, bases[:], deltaRows[T]())
	}
	return true
}

var zeroWord [LaneWordBytes]byte

// orZeroWord supplies a word at width 0, for the kernels that always read one.
func orZeroWord(src []byte, width int) []byte {
	if width == 0 {
		return zeroWord[:]
	}
	return src
}

func holdsLanes[T Lane](packed []byte, n, width int) bool {
	if n%LaneBlockLen != 0 {
		panic("simd: not whole FastLanes blocks")
	}
	return uint(width) <= uint(LaneBits[T]()) && len(packed) >= n/8*width
}

func unpackLanesGo[T Lane](dst []T, src []byte, width int, base T) {
	size := LaneBits[T]()
	lanes, mask := LaneBlockLen/size, T(lowBits(width))
	for bit := 0; len(dst) > 0; dst, bit = dst[lanes:], bit+width {
		row := dst[:lanes]
		if width == 0 {
			for lane := range row {
				row[lane] = base
			}
			continue
		}
		// If the row lies in one word, that is both, and the mask drops the excess.
		first, last, skip := src[bit/size*LaneWordBytes:], src[(bit+width-1)/size*LaneWordBytes:], bit%size
		for lane := range row {
			row[lane] = base + (loadLane[T](first, lane)>>skip|loadLane[T](last, lane)<<1<<(size-1-skip))&mask
		}
	}
}

func unpackLanesDeltaGo[T Lane](dst *[LaneBlockLen]T, src []byte, width int, least T, bases *[LaneWordBytes]byte) {
	unpackLanesGo(dst[:], src, width, least)
	lanes := LaneBlockLen / LaneBits[T]()
	above := dst[:lanes]
	for lane := range above {
		above[lane] += loadLane[T](bases[:], lane)
	}
	for _, r := range deltaRows[T]()[1:] {
		row := dst[r*lanes:][:lanes]
		for lane := range row {
			row[lane] += above[lane]
		}
		above = row
	}
}

func loadLane[T Lane](word []byte, lane int) T {
	switch LaneBits[T]() {
	case 8:
		return T(word[lane])
	case 16:
		return T(binary.LittleEndian.Uint16(word[2*lane:]))
	case 32:
		return T(binary.LittleEndian.Uint32(word[4*lane:]))
	}
	return T(binary.LittleEndian.Uint64(word[8*lane:]))
}

func storeLane[T Lane](word []byte, lane int, v T) {
	switch LaneBits[T]() {
	case 8:
		word[lane] = byte(v)
	case 16:
		binary.LittleEndian.PutUint16(word[2*lane:], uint16(v))
	case 32:
		binary.LittleEndian.PutUint32(word[4*lane:], uint32(v))
	default:
		binary.LittleEndian.PutUint64(word[8*lane:], uint64(v))
	}
}
