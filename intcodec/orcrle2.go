package intcodec

import "github.com/doris-etl/doris-etl/simd"

// ORC's RLEv2 is a series of runs of four kinds, told apart by their first two
// bits. Everything is packed high bit first. Below, name:n is a field of n bits,
// a field named w is an index into rle2Widths, and * marks a value that is
// zigzagged if the stream is signed.
//
//	Short Repeat  00 bytes-1:3 count-3:3 | value*
//	Direct        01 w:5 count-1:9 | values*
//	Patched Base  10 w:5 count-1:9 | base bytes-1:3 patch w:5 | gap bits-1:3 patches:5 |
//	              base | values | patches
//	Delta         11 w:5 count-1:9 | first value* (varint) | first step (zigzag varint) | steps
//
// Patched Base holds the low bits of each value less the base, which has a
// sign bit and a magnitude. A patch holds the distance from the previous patch
// and then a value's high bits, padded to one of the widths.
//
// Delta holds first differences. Those after the first are magnitudes, and
// take the first one's sign. There w=0 means no bits: every step is the same.
const (
	shortRepeatRun = iota
	directRun
	patchedBaseRun
	deltaRun

	maxShortRepeat = minRepeat + 7
	maxPatches     = 31
)

var rle2Widths = [32]uint8{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

// rle2Width returns the least width of at least bits, and its index.
func rle2Width(bits int) (width, index int) {
	index = min(max(bits, 1), 24) - 1
	for int(rle2Widths[index]) < bits {
		index++
	}
	return int(rle2Widths[index]), index
}

// An RLEv2Decoder reads version 2 of ORC's integer run-length encoding in
// pieces of any size. The zero value is an empty stream.
type RLEv2Decoder struct{ intRunReader }

// Read fills dst with the next values.
func (d *RLEv2Decoder) Read(dst []int64) error { return d.runs.read(dst, "RLEv2", decodeRunV2) }

func decodeRunV2(dst *[maxRunValues]int64, src []byte, signed bool) (count, size int, err error) {
	if len(src) < 2 {
		return 0, 0, ErrTruncated
	}
	kind := src[0] >> 6
	if kind == shortRepeatRun {
		return decodeShortRepeat(dst, src, signed)
	}
	width := int(rle2Widths[src[0]>>1&31])
	count = int(src[0]&1)<<8 + int(src[1]) + 1
	values, rest := dst[:count], src[2:]
	switch kind {
	case directRun:
		if rest, err = takeMSB(values, rest, width, 0); signed {
			simd.UnZigZag(values)
		}
	case patchedBaseRun:
		rest, err = decodePatchedBase(values, rest, width)
	case deltaRun:
		rest, err = decodeDeltaRun(values, rest, width, signed)
	}
	return count, len(src) - len(rest), err
}

func decodeShortRepeat(dst *[maxRunValues]int64, src []byte, signed bool) (count, size int, err error) {
	size = int(src[0]>>3) + 2
	if len(src) < size {
		return 0, 0, ErrTruncated
	}
	// Writing the most there can be is quicker than a loop of uncertain length.
	v := fromStored(bigEndian(src[1:size]), signed)
	dst[0], dst[1], dst[2], dst[3], dst[4] = v, v, v, v, v
	dst[5], dst[6], dst[7], dst[8], dst[9] = v, v, v, v, v
	return int(src[0]&7) + minRepeat, size, nil
}

func decodePatchedBase(dst []int64, src []byte, width int) (rest []byte, err error) {
	if len(src) < 2 {
		return nil, ErrTruncated
	}
	baseBytes, highBits := int(src[0]>>5)+1, int(rle2Widths[src[0]&31])
	gapBits, patchCount := int(src[1]>>5)+1, int(src[1]&31)
	if gapBits+highBits > 64 {
		return nil, corruptf("patches of %d bits", gapBits+highBits)
	}
	if src = src[2:]; len(src) < baseBytes {
		return nil, ErrTruncated
	}
	base := int64(bigEndian(src[:baseBytes]))
	if sign := int64(1) << (8*baseBytes - 1); base&sign != 0 {
		base = -(base &^ sign)
	}
	if src, err = takeMSB(dst, src[baseBytes:], width, base); err != nil {
		return nil, err
	}

	var buffer [maxPatches]uint64
	patches := buffer[:patchCount]
	patchWidth, _ := rle2Width(gapBits + highBits)
	if src, err = takeMSB(patches, src, patchWidth, 0); err != nil {
		return nil, err
	}
	// A patch that only bridges a long gap has no high bits, and so adds nothing.
	at := uint64(0)
	for _, patch := range patches {
		if at += patch >> highBits; at >= uint64(len(dst)) {
			return nil, corruptf("a patch at position %d in a run of %d values", at, len(dst))
		}
		dst[at] += int64(patch&(1<<highBits-1)) << width
	}
	return src, nil
}

func decodeDeltaRun(dst []int64, src []byte, width int, signed bool) (rest []byte, err error) {
	stored, src, err := readUvarint(src)
	if err != nil {
		return nil, err
	}
	step, src, err := readVarint(src)
	if err != nil {
		return nil, err
	}
	first := fromStored(stored, signed)
	if width == int(rle2Widths[0]) {
		fillSteps(dst, first, step)
		return src, nil
	}
	if len(dst) < 2 {
		return nil, corruptf("a run of one value with varying steps")
	}
	last, steps := first+step, dst[2:]
	dst[0], dst[1] = first, last
	if src, err = takeMSB(steps, src, width, 0); err != nil {
		return nil, err
	}
	if step >= 0 {
		simd.PrefixSum(steps, last)
		return src, nil
	}
	for i, magnitude := range steps {
		last -= magnitude
		steps[i] = last
	}
	return src, nil
}

// takeMSB unpacks dst from the start of src and returns the bytes that remain.
func takeMSB[T Word](dst []T, src []byte, width int, base T) (rest []byte, err error) {
	if err := checkPacked[T](src, len(dst), width); err != nil {
		return nil, err
	}
	simd.UnpackMSB(dst, src, width, base)
	return src[PackedLen(len(dst), width):], nil
}

func bigEndian(src []byte) (v uint64) {
	for _, b := range src {
		v = v<<8 | uint64(b)
	}
	return v
}
