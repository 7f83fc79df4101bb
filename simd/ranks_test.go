package simd_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func TestRanks(t *testing.T) {
	const most = 16384
	rankEdge, otherEdge := simdtest.Guarded[byte](t, most), simdtest.Guarded[byte](t, most)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for round := range 200 {
			from := round % 2 * 64 * r.IntN(most/64+1)
			ranks, other := rankEdge[from:], otherEdge[from:]
			floor, tail, limit := r.IntN(1<<r.IntN(7)), 1+r.ExpFloat64(), uint8(r.IntN(128))
			var sum float32
			raised := make([]byte, len(ranks))
			for i := range ranks {
				ranks[i], other[i] = byte(min(floor+int(r.ExpFloat64()*tail), 126)), byte(r.IntN(128))
				sum += float32(math.Ldexp(1, -int(ranks[i])))
				raised[i] = max(ranks[i], other[i])
			}
			if got := simd.HarmonicSum(ranks); got != sum {
				t.Fatalf("HarmonicSum of %d ranks is %x, want %x", len(ranks), got, sum)
			}
			if simd.RaiseRanks(ranks, other); !bytes.Equal(ranks, raised) {
				t.Fatalf("RaiseRanks of %d ranks is wrong", len(ranks))
			}

			marks, above := make([]byte, len(ranks)/8), 0
			for i := range ranks {
				if ranks[i] = byte(r.Uint32()); ranks[i] > limit {
					marks[i/8] |= 1 << (i % 8)
					above++
				}
			}
			got := other[len(other)-len(marks):]
			if n := simd.MarkAbove(got, ranks, limit); n != above || !bytes.Equal(got, marks) {
				t.Fatalf("MarkAbove of %d ranks marked %d, want %d", len(ranks), n, above)
			}
		}
	})
}
