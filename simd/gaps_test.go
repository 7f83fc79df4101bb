package simd_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func TestGaps(t *testing.T) {
	t.Run("32", testGaps[uint32])
	t.Run("64", testGaps[int64])
}

func testGaps[T simd.Word](t *testing.T) {
	const most, filler = 150, 7
	levelEdge, gapEdge := simdtest.Guarded[uint32](t, most), simdtest.Guarded[bool](t, most)
	denseEdge, wholeEdge := simdtest.Guarded[T](t, most), simdtest.Guarded[T](t, most)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for round := range 10 * most {
			n, limit := round%most, []uint32{0, 1 << 28, 1 << 31, 15 << 28, 1<<32 - 1}[r.IntN(5)]
			levels, gaps, whole := levelEdge[most-n:], gapEdge[most-n:], wholeEdge[most-n:]
			var wantGaps []bool
			var wantDense, wantWhole []T
			for i := range levels {
				levels[i] = r.Uint32()
				if wantGaps, wantWhole = append(wantGaps, levels[i] < limit), append(wantWhole, filler); levels[i] >= limit {
					wantWhole[i] = T(r.Uint64())
					wantDense = append(wantDense, wantWhole[i])
				}
			}
			if marked := simd.MarkLess(gaps, levels, limit); marked != n-len(wantDense) || !slices.Equal(gaps, wantGaps) {
				t.Fatalf("MarkLess gave %d of %v, want %v", marked, gaps, wantGaps)
			}
			if simd.Spread(whole, simdtest.AtEnd(denseEdge, wantDense), gaps, filler); !slices.Equal(whole, wantWhole) {
				t.Fatalf("Spread gave %v, want %v", whole, wantWhole)
			}
			if got := simd.Squeeze(whole, whole, gaps); !slices.Equal(got, wantDense) {
				t.Fatalf("Squeeze gave %v, want %v", got, wantDense)
			}
		}
	})
}
