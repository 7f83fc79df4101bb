package simd_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func TestDeal(t *testing.T) {
	t.Run("32", testDeal[uint32])
	t.Run("64", testDeal[uint64])
}

func testDeal[T uint32 | uint64](t *testing.T) {
	const lists, room = 5, 40
	var edges [lists][]T
	for i := range edges {
		edges[i] = simdtest.Guarded[T](t, room)
	}
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for n := range 200 {
			got, want := make([][]T, lists), make([][]T, lists)
			for i := range got {
				got[i] = edges[i][r.IntN(room):][:0]
			}
			to, values, fits := make([]uint32, n), make([]uint64, n), n
			for i := range to {
				to[i], values[i] = r.Uint32N(lists), r.Uint64()
				if len(want[to[i]]) == cap(got[to[i]]) {
					fits = min(fits, i)
				} else if i < fits {
					want[to[i]] = append(want[to[i]], T(values[i]))
				}
			}
			if done := simd.Deal(got, to, values); done != fits || !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("dealt %d of %d as %v, want %d as %v", done, n, got, fits, want)
			}
		}
	})
}
