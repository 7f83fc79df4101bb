package simd_test

import (
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func BenchmarkKernels(b *testing.B) {
	b.Run("32", benchmarkKernels[uint32])
	b.Run("64", benchmarkKernels[int64])
}

func benchmarkKernels[T simd.Word](b *testing.B) {
	const n, width = 2048, 13
	r, size := rand.New(rand.NewPCG(1, 1)), simd.Bits[T]()/8
	src, dst, codes := randomWords[T](r, n), make([]T, n), make([]uint32, n)
	packed, elements := make([]byte, n*size), make([]byte, n*size)
	for i := range codes {
		codes[i] = r.Uint32N(n / 2)
	}
	for _, k := range []struct {
		name string
		run  func()
	}{
		{"Fill", func() { simd.Fill(dst, 1) }},
		{"Pack", func() { simd.Pack(packed, src, width, 0) }},
		{"Unpack", func() { simd.Unpack(dst, packed, width, 0) }},
		{"MinMax", func() { simd.MinMax(src) }},
		{"PrefixSum", func() { simd.PrefixSum(dst, 0) }},
		{"Gather", func() { simd.Gather(dst, src, codes) }},
		{"JoinStreams", func() { simd.JoinStreams(elements, packed, size, n) }},
	} {
		b.Run(k.name, func(b *testing.B) {
			simdtest.EachLevel(b, func(b *testing.B) {
				for b.Loop() {
					k.run()
				}
				b.ReportMetric(n*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "Gvalues/s")
			})
		})
	}
}
