package dorisformat

import (
	"bytes"
	"math"
	"sync"

	"github.com/doris-etl/doris-etl/simd"
)

var sketches = sync.Pool{New: func() any { return new(HLL) }}

// HLLCardinality checks an HLL value and returns its estimate, like
// hll_cardinality.
func HLLCardinality(value []byte) (uint64, error) {
	h := sketches.Get().(*HLL)
	defer sketches.Put(h)
	h.Reset()
	if err := h.Union(value); err != nil {
		return 0, err
	}
	return h.Estimate(), nil
}

// Estimate returns the very number that Doris's hll_cardinality would.
func (h *HLL) Estimate() uint64 {
	h.settle()
	if !h.dense {
		return uint64(len(h.hashes))
	}
	return h.registers.estimate()
}

const (
	// alpha is 0.7213/(1+1.079/16384) with each step rounded to float32, as in
	// C++. Go rounds a constant expression once, and lands one bit lower.
	alpha float32 = 0x1.714804p-1

	linearCountingLimit = 2.5 * registerCount
	biasLimit           = 72000
)

// estimate follows HyperLogLog::estimate_cardinality in its precision and order
// of operations. The conversions around products forbid fused multiply-adds.
func (r *registers) estimate() uint64 {
	const m = registerCount
	zeros := bytes.Count(r[:], []byte{0})
	raw := func(sum float32) float64 { return float64(float32(alpha * m * m * (1 / sum))) }

	// Each empty register adds 1 to the sum, so they alone may decide the case.
	e := math.Inf(1)
	if zeros > 0 {
		e = raw(float32(zeros))
	}
	if e > linearCountingLimit {
		e = raw(simd.HarmonicSum(r[:]))
	}
	switch {
	case e <= linearCountingLimit && zeros > 0:
		e = float64(m * math.Log(m/float64(zeros)))
	case e < biasLimit:
		bias := float64(c4*(e*e*e*e)) - float64(c3*(e*e*e)) + float64(c2*(e*e)) - float64(c1*e) + 83.3216
		e -= float64(e * (bias / 100))
	}
	// Only forged registers get past the largest BIGINT.
	if e >= math.MaxInt64 {
		return math.MaxInt64
	}
	return uint64(e + 0.5)
}

// The coefficients of the bias, each the product of two rounded factors.
const (
	c4 = float64(5.9119) * float64(1e-18)
	c3 = float64(1.4253) * float64(1e-12)
	c2 = float64(1.2940) * float64(1e-7)
	c1 = float64(5.2921) * float64(1e-3)
)
