package intcodec

import (
	"encoding/binary"

	"github.com/doris-etl/doris-etl/simd"
)

func (*Encoder) frame(dst []byte, values []int64) []byte {
	return AppendFOR(append(dst, byte(frameScheme)), values)
}

func (e *Encoder) delta(dst []byte, values []int64, next recipe) []byte {
	if len(values) < 2 {
		return e.frame(dst, values)
	}
	deltas := e.differences(values)
	defer e.release(deltas)
	return e.appendDelta(dst, values[0], deltas, next)
}

// frameOrDelta is DuckDB's choice: whichever is narrower of the values and
// their differences.
func (e *Encoder) frameOrDelta(dst []byte, values []int64) []byte {
	const deltaHeaderBits = 24
	if width := frameWidth(values); width > 0 {
		deltas := e.differences(values)
		defer e.release(deltas)
		if deltaHeaderBits+len(deltas)*frameWidth(deltas) < len(values)*width {
			return e.appendDelta(dst, values[0], deltas, (*Encoder).frame)
		}
	}
	return e.frame(dst, values)
}

// appendDelta may change deltas.
func (e *Encoder) appendDelta(dst []byte, first int64, deltas []int64, next recipe) []byte {
	if unit := decimalUnit(deltas); unit > 1 {
		for i := range deltas {
			deltas[i] /= unit
		}
		dst = binary.AppendUvarint(append(dst, byte(scaledScheme)), uint64(unit))
	} else {
		dst = append(dst, byte(deltaScheme))
	}
	return next(e, binary.AppendVarint(dst, first), deltas)
}

// decimalUnit returns the largest power of ten that divides all the values, or
// 1 if they are too few or too alike to gain by it.
func decimalUnit(values []int64) int64 {
	const fewest = 32
	if len(values) < fewest || values[0]%10 != 0 || values[1]%10 != 0 || frameWidth(values) == 0 {
		return 1
	}
	unit := int64(1e18)
	for i := 0; i < len(values) && unit > 1; i++ {
		for values[i]%unit != 0 {
			unit /= 10
		}
	}
	return unit
}

// differences returns them in a borrowed buffer.
func (e *Encoder) differences(values []int64) []int64 {
	deltas := e.borrow(len(values) - 1)
	simd.Differences(deltas, values[1:], values[0])
	return deltas
}

func frameWidth(values []int64) int {
	lo, hi := simd.MinMax(values)
	return Width(hi - lo)
}

func (e *Encoder) runs(dst []byte, values []int64, next recipe) []byte {
	heads, lengths := e.borrow(len(values)), e.borrow(len(values))
	defer e.release(heads)
	defer e.release(lengths)
	n := RunLengths(heads, lengths, values)
	dst = appendCounted(dst, runsScheme, n)
	return next(e, next(e, dst, heads[:n]), lengths[:n])
}

// dictionary needs a next that does not use e.distinct or the code buffer.
func (e *Encoder) dictionary(dst []byte, values []int64, next recipe) []byte {
	codes := e.codeBuffer(len(values))
	entries := e.distinct.Encode(codes, values)
	dst = appendCounted(dst, dictionaryScheme, len(entries))
	return AppendFOR(next(e, dst, entries), codes)
}

func (e *Encoder) patched(dst []byte, values []int64) []byte {
	if len(values) < minSampled {
		return e.frame(dst, values)
	}
	s := e.sample(values)
	defer e.release(s.values)
	return e.patchOutside(dst, values, fitInliers(s.values, frameWidth(values)))
}

// patchOutside sets aside the values that are not among the inliers.
func (e *Encoder) patchOutside(dst []byte, values []int64, in inliers) []byte {
	n := len(values)
	kept, positions := e.borrow(n), e.borrow(n)
	defer e.release(kept)
	defer e.release(positions)

	base, span, outliers := in.least(values), uint64(1)<<in.width-1, 0
	for i, v := range values {
		kept[i], positions[outliers] = v, int64(i)
		outliers += oneIf(uint64(v-base) > span)
	}
	if outliers == 0 {
		return e.frame(dst, values)
	}
	patches := e.borrow(outliers)
	defer e.release(patches)
	for i, at := range positions[:outliers] {
		patches[i], kept[at] = kept[at], base
	}
	dst = AppendFOR(appendCounted(dst, patchedScheme, outliers), kept)
	return e.frameOrDelta(e.frameOrDelta(dst, positions[:outliers]), patches)
}

func appendCounted(dst []byte, s scheme, n int) []byte {
	return binary.AppendUvarint(append(dst, byte(s)), uint64(n))
}
