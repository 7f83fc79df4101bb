package intcodec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/doris-etl/doris-etl/simd"
)

// AppendRLEv2 appends values in version 2 of ORC's integer run-length encoding.
func AppendRLEv2(dst []byte, values []int64, signed bool) []byte {
	// A shorter stretch of even steps seldom pays for the headers it adds.
	const worthwhile = 8
	runLength := func(rest []int64) int {
		if n, _ := stepLength(rest, maxRunValues); n >= worthwhile {
			return n
		}
		return 0
	}
	var scratch [maxRunValues]int64
	appendRun := func(run []int64) { dst = appendRunV2(dst, run, scratch[:len(run)], signed) }
	splitRuns(values, maxRunValues, runLength, appendRun, appendRun)
	return dst
}

// appendRunV2 appends one run, of the kind that is shortest.
func appendRunV2(dst []byte, run, scratch []int64, signed bool) []byte {
	if n := len(run); n >= minRepeat && n <= maxShortRepeat && repeatLength(run, n) == n {
		stored := toStored(run[0], signed)
		size := max(1, PackedLen(1, Width(stored)))
		return appendBigEndian(append(dst, byte((size-1)<<3|(n-minRepeat))), stored, size)
	}
	start := len(dst)
	dst = appendDirectRun(dst, run, scratch, signed)
	end := len(dst)
	dst = keepShorter(appendDeltaRun(dst, run, scratch, signed), start, end)
	end = len(dst)
	return keepShorter(appendPatchedBaseRun(dst, run), start, end)
}

// keepShorter replaces dst[start:end] by dst[end:] if that is shorter and not
// empty, and otherwise drops the latter.
func keepShorter(dst []byte, start, end int) []byte {
	if n := len(dst) - end; n > 0 && n < end-start {
		return append(dst[:start], dst[end:]...)
	}
	return dst[:end]
}

func appendRunHeader(dst []byte, kind, widthIndex, count int) []byte {
	return binary.BigEndian.AppendUint16(dst, uint16(kind<<14|widthIndex<<9|(count-1)))
}

// alignedWidth is rle2Width for values that are read as unsigned, without the
// widths that the specification deprecates.
func alignedWidth(values []int64, atLeast int) (width, index int) {
	var all int64
	for _, v := range values {
		all |= v
	}
	width = max(Width(all), atLeast)
	if width <= 8 {
		return rle2Width(1 << bits.Len(uint(width-1)))
	}
	return rle2Width((width + 7) &^ 7)
}

func appendDirectRun(dst []byte, run, stored []int64, signed bool) []byte {
	if copy(stored, run); signed {
		simd.ZigZag(stored)
	}
	width, index := alignedWidth(stored, 1)
	return AppendPackedMSB(appendRunHeader(dst, directRun, index, len(run)), stored, width)
}

// appendDeltaRun appends nothing unless the run keeps to one direction.
func appendDeltaRun(dst []byte, run, steps []int64, signed bool) []byte {
	if len(run) < 2 {
		return dst
	}
	steps = steps[1:]
	simd.Differences(steps, run[1:], run[0])
	first, others := steps[0], steps[1:]
	width, index := 0, 0
	if lo, hi := simd.MinMax(steps); lo != hi {
		if first == 0 || lo < 0 && hi > 0 {
			return dst
		}
		for i, step := range others {
			others[i] = max(step, -step)
		}
		width, index = alignedWidth(others, 2) // The index of one bit is taken to mean none.
	}
	dst = appendRunHeader(dst, deltaRun, index, len(run))
	dst = binary.AppendVarint(binary.AppendUvarint(dst, toStored(run[0], signed)), first)
	return AppendPackedMSB(dst, others, width)
}

// appendPatchedBaseRun appends nothing unless the run has outliers.
func appendPatchedBaseRun(dst []byte, run []int64) []byte {
	const (
		maxGap      = 255
		maxOutliers = maxPatches - maxRunValues/maxGap // leaves room to bridge long gaps
		maxHighBits = 56                               // leaves room for the gap
	)
	base, hi := simd.MinMax(run)
	fullWidth := Width(hi - base)
	var ofWidth [65]int
	for _, v := range run {
		ofWidth[Width(v-base)]++
	}
	needed := fullWidth
	for spare := min(maxOutliers, len(run)/10); needed > 0 && ofWidth[needed] <= spare; needed-- {
		spare -= ofWidth[needed]
	}
	width, index := rle2Width(max(needed, fullWidth-maxHighBits))
	if width >= fullWidth || base == math.MinInt64 {
		return dst
	}

	highBits, highIndex := rle2Width(fullWidth - width)
	patches, last, gapBits := make([]uint64, 0, maxPatches), 0, 1
	for i, v := range run {
		high := uint64(v-base) >> width
		if high == 0 {
			continue
		}
		gapBits = max(gapBits, Width(uint64(min(i-last, maxGap))))
		for ; i-last > maxGap; last += maxGap {
			patches = append(patches, maxGap<<highBits)
		}
		patches, last = append(patches, uint64(i-last)<<highBits|high), i
	}

	storedBase := uint64(max(base, -base))
	baseBytes := PackedLen(1, Width(storedBase)+1)
	if base < 0 {
		storedBase |= 1 << (8*baseBytes - 1)
	}
	dst = appendRunHeader(dst, patchedBaseRun, index, len(run))
	dst = append(dst, byte((baseBytes-1)<<5|highIndex), byte((gapBits-1)<<5|len(patches)))
	dst, packed := extend(appendBigEndian(dst, storedBase, baseBytes), PackedLen(len(run), width))
	simd.PackMSB(packed, run, width, base)
	patchWidth, _ := rle2Width(gapBits + highBits)
	return AppendPackedMSB(dst, patches, patchWidth)
}

func appendBigEndian(dst []byte, v uint64, size int) []byte {
	return AppendPackedMSB(dst, []uint64{v}, 8*size)
}
