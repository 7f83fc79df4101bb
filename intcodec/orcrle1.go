package intcodec

import (
	"encoding/binary"
	"math"

	"github.com/doris-etl/doris-etl/simd"
)

// ORC's RLEv1 has the control bytes of byte RLE. A run goes on with a step, as
// one signed byte, and its first value; literals with their values. Values are
// varints, zigzagged if the stream is signed. 61 ff 64 counts down from 100 to 1.

// AppendRLEv1 appends values in version 1 of ORC's integer run-length encoding.
func AppendRLEv1(dst []byte, values []int64, signed bool) []byte {
	runLength := func(rest []int64) int {
		n, step := stepLength(rest, maxRepeat)
		if step < math.MinInt8 || step > math.MaxInt8 {
			return 0
		}
		return n
	}
	appendRun := func(run []int64) {
		dst = append(dst, byte(len(run)-minRepeat), byte(run[1]-run[0]))
		dst = binary.AppendUvarint(dst, toStored(run[0], signed))
	}
	appendLiterals := func(literals []int64) {
		dst = append(dst, byte(-len(literals)))
		for _, v := range literals {
			dst = binary.AppendUvarint(dst, toStored(v, signed))
		}
	}
	splitRuns(values, maxLiterals, runLength, appendRun, appendLiterals)
	return dst
}

// An RLEv1Decoder reads version 1 of ORC's integer run-length encoding in
// pieces of any size. The zero value is an empty stream.
type RLEv1Decoder struct{ intRunReader }

// Read fills dst with the next values.
func (d *RLEv1Decoder) Read(dst []int64) error { return d.runs.read(dst, "RLEv1", decodeRunV1) }

func decodeRunV1(dst *[maxRunValues]int64, src []byte, signed bool) (count, size int, err error) {
	count, isRun := parseControl(src[0])
	if !isRun {
		rest, err := DecodeVarints(dst[:count], src[1:])
		if signed {
			simd.UnZigZag(dst[:count])
		}
		return count, len(src) - len(rest), err
	}
	if len(src) < 2 {
		return 0, 0, ErrTruncated
	}
	first, rest, err := readUvarint(src[2:])
	fillSteps(dst[:count], fromStored(first, signed), int64(int8(src[1])))
	return count, len(src) - len(rest), err
}

// stepLength counts the leading values, up to limit, that are one step apart.
func stepLength(values []int64, limit int) (n int, step int64) {
	if len(values) < 2 {
		return len(values), 0
	}
	n, step = 2, values[1]-values[0]
	for n < min(len(values), limit) && values[n]-values[n-1] == step {
		n++
	}
	return n, step
}

// fillSteps sets dst to first, first+step, and so on.
func fillSteps(dst []int64, first, step int64) {
	if step == 0 {
		simd.Fill(dst, first)
		return
	}
	simd.Fill(dst, step)
	simd.PrefixSum(dst, first-step)
}

// toStored returns v as an ORC stream holds it.
func toStored(v int64, signed bool) uint64 {
	if signed {
		v = v<<1 ^ v>>63
	}
	return uint64(v)
}

func fromStored(u uint64, signed bool) int64 {
	if signed {
		u = u>>1 ^ -(u & 1)
	}
	return int64(u)
}
