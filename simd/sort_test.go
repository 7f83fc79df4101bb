package simd_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func TestSortDistinct(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testSortDistinct[uint32](t)
		testSortDistinct[uint64](t)
	})
}

func testSortDistinct[T uint32 | uint64](t *testing.T) {
	const most = 20_000
	r := rand.New(rand.NewPCG(5, 6))
	valueEdge, spareEdge := simdtest.Guarded[T](t, most), simdtest.Guarded[T](t, most)
	for name, draw := range []func(i int) T{
		func(int) T { return T(r.Uint64()) },
		func(int) T { return T(r.Uint64()) >> r.IntN(simd.Bits[T]()) },
		func(int) T { return ^T(r.IntN(3)) },
		func(int) T { return T(r.IntN(5))<<(simd.Bits[T]()-3) + T(r.IntN(1000)) },
		func(i int) T { return T(i) },
		func(i int) T { return -T(i) },
	} {
		for n := 0; n <= most; n += 1 + n/300*n/2 {
			values := valueEdge[most-n:]
			for i := range values {
				values[i] = draw(i)
			}
			want := slices.Compact(slices.Sorted(slices.Values(values)))
			if got := simd.SortDistinct(values, spareEdge[most-n:]); !slices.Equal(got, want) {
				t.Fatalf("sorting %d %T of kind %d gave %d values, which are not the %d wanted", n, T(0), name, len(got), len(want))
			}
		}
	}
}
