package simd

import (
	"encoding/binary"
	"sync"
)

// The bit-packing kernels take a step of 64 bytes of values at a time: 16 lanes
// of 32 bits or 8 of 64. Packed, a step is a whole number of bytes, so every
// step looks the same, and one table for the width and bit order describes it.
//
// A value's lowest bit lies somewhere in a packed byte, which has `below` bits
// under it and `above` = 8 - below from it up. Here is a value of 13 bits:
//
//	. . . . . . v v   v v v v v v v v   v v v . . . . .
//	\_____________ rest ____________/   above \_below_/
//
// To unpack, a shuffle brings those bytes to the value's lane, and a shift
// right by below and a mask finish it. A value that spans more bytes than a
// lane has takes a second shuffle for the rest, shifted left by above; AVX-512
// fetches only the last byte, and shifts both lanes as one. To pack, the value
// shifted left by below is the lowest byte, and shifted right by above is the
// rest; shuffles take them to their places. The bit orders differ only in
// whether the rest follows the lowest byte or comes before it.
//
// An AVX-512 shuffle reaches across the step. The others reach across a chunk
// of 16 bytes, so each chunk is loaded or stored at its own offset.

const (
	stepBytes = 64
	noByte    = 0xff // in a shuffle
)

type stepTable = [stepBytes]byte

// A layout is read by the assembly. Its size is a multiple of 64, so that no
// table straddles two cache lines.
type layout struct {
	low, high    stepTable // shuffles that unpack: the first, and the second
	next         stepTable // low, for a second step in the same 64 bytes
	below, above stepTable // shift counts
	mask         stepTable // of a value, in every lane

	width, stride     int64    // bits in a value, and packed bytes in a step
	span              int64    // the most bytes that a value touches
	offsets           [4]int64 // of each chunk in the packed step
	lowSkew, highSkew int64    // added to those when span exceeds a lane: a chunk may then need 17 bytes
	reach             int64    // from the start of the step to the end of the last load
	rounds            int64    // rows of lowest in use, or 0 if a chunk overflows
	_                 [5]int64

	rest   stepTable    // shuffles that pack
	carry  stepTable    // from the chunk before, which may end in this one's first byte
	lowest [8]stepTable // as many rows as values can start in one byte
}

// bitOrder says from which end values fill a byte.
type bitOrder int

const (
	lowBitFirst bitOrder = iota
	highBitFirst
)

// layoutSet holds a level's layouts by order, and then the widths 0 to 32 for
// narrow lanes followed by 0 to 64 for wide ones.
type layoutSet [2][33 + 65]layout

var (
	wholeLayouts   = sync.OnceValue(func() *layoutSet { return newLayouts(stepBytes) })
	chunkedLayouts = sync.OnceValue(func() *layoutSet { return newLayouts(16) })
	layouts        = layoutsFor(active)
)

func layoutsFor(level Level) *layoutSet {
	if level == AVX512 {
		return wholeLayouts()
	}
	return chunkedLayouts()
}

func layoutOf[T Word](order bitOrder, width int) *layout {
	return &layouts[order][Bits[T]()/64*33+width]
}

func newLayouts(chunkBytes int) *layoutSet {
	set := new(layoutSet)
	for order := range set {
		for i := range 33 {
			set[order][i].init(bitOrder(order), i, 4, chunkBytes)
		}
		for i := range 65 {
			set[order][33+i].init(bitOrder(order), i, 8, chunkBytes)
		}
	}
	return set
}

// place returns the packed byte that holds the lowest bit of value i, the
// direction of its other bytes, their number in all, and the bits below it.
func (o bitOrder) place(i, width int) (lowest, direction, span, below int) {
	first, last := i*width, (i+1)*width-1
	span = last/8 - first/8 + 1
	if o == highBitFirst {
		return last / 8, -1, span, 7 - last%8
	}
	return first / 8, 1, span, first % 8
}

var emptyShuffle = func() (t stepTable) {
	for i := range t {
		t[i] = noByte
	}
	return t
}()

func (l *layout) init(order bitOrder, width, laneBytes, chunkBytes int) {
	if width == 0 {
		return // A zero mask says it all.
	}
	lanes := stepBytes / laneBytes
	l.width, l.stride = int64(width), int64(lanes*width/8)
	mask := binary.LittleEndian.AppendUint64(make([]byte, 0, 8), lowBits(width))[:laneBytes]
	for i := range lanes {
		_, _, span, below := order.place(i, width)
		l.below[i*laneBytes], l.above[i*laneBytes] = byte(below), byte(8-below)
		copy(l.mask[i*laneBytes:], mask)
		l.span = max(l.span, int64(span))
	}
	if l.span > int64(laneBytes) && chunkBytes < stepBytes {
		l.lowSkew, l.highSkew = int64(order), int64(1-order)
	}
	l.low, l.high, l.rest, l.carry = emptyShuffle, emptyShuffle, emptyShuffle, emptyShuffle
	for i := range l.lowest {
		l.lowest[i] = emptyShuffle
	}
	fits := true
	for chunk := range stepBytes / chunkBytes {
		fits = l.initChunk(order, chunk, laneBytes, chunkBytes) && fits
	}
	for i, from := range &l.low {
		l.next[i] = from + byte(l.stride)
	}
	if !fits {
		l.rounds = 0
	}
}

// initChunk fills one chunk of each shuffle, and reports whether the chunk's
// values fit in it when packed.
func (l *layout) initChunk(order bitOrder, chunk, laneBytes, chunkBytes int) (fits bool) {
	lanes, start := chunkBytes/laneBytes, chunk*chunkBytes
	offset := chunk * lanes * int(l.width) / 8
	l.offsets[chunk], l.reach = int64(offset), int64(offset+chunkBytes+1)
	// link copies byte from to byte to, if both are in the chunk.
	link := func(shuffle *stepTable, to, from int) {
		if uint(to) < uint(chunkBytes) && uint(from) < uint(chunkBytes) {
			shuffle[start+to] = byte(from)
		}
	}
	if chunk > 0 {
		link(&l.carry, 0, offset-int(l.offsets[chunk-1]))
	}

	highFrom := 1
	if chunkBytes == stepBytes {
		highFrom = laneBytes
	}
	var starts [stepBytes + 1]int64 // values whose lowest bit is in each byte
	for i := range lanes {
		lowest, direction, span, _ := order.place(chunk*lanes+i, int(l.width))
		lowest -= offset
		lane := i * laneBytes
		for k := range span {
			packed := lowest + k*direction
			if k < laneBytes {
				link(&l.low, lane+k, packed-int(l.lowSkew))
			}
			if k > 0 {
				link(&l.rest, packed, lane+k-1)
			}
			if k >= highFrom {
				link(&l.high, lane+k-highFrom, packed-int(l.highSkew))
			}
		}
		link(&l.lowest[starts[lowest]], lowest, lane)
		starts[lowest]++
		l.rounds = max(l.rounds, starts[lowest])
	}
	return PackedLen((chunk+1)*lanes, int(l.width))-offset <= chunkBytes
}
