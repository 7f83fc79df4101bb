package simd_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func TestBitsetsAndArrays(t *testing.T) {
	const most = 8192
	setEdge, arrayEdge := simdtest.Guarded[byte](t, most), simdtest.Guarded[byte](t, 16*most+simd.PositionsSlack)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(7, 8))
		for round := range 600 {
			set, density := make([]byte, 8*r.IntN(30)), []float64{0.01, 0.1, 0.5, 0.95, 1}[round%5]
			if round < 10 {
				set = make([]byte, most)
			}
			var array []byte
			runs, previous := 0, -2
			for i := range 8 * len(set) {
				if r.Float64() < density {
					set[i/8] |= 1 << (i % 8)
					array = binary.LittleEndian.AppendUint16(array, uint16(i))
					if i != previous+1 {
						runs++
					}
					previous = i
				}
			}
			set = simdtest.AtEnd(setEdge, set)
			if gotOnes, gotRuns := simd.CountBits(set); gotOnes != len(array)/2 || gotRuns != runs {
				t.Fatalf("CountBits(%x) = %d, %d, want %d, %d", set, gotOnes, gotRuns, len(array)/2, runs)
			}
			got := simdtest.AtEnd(arrayEdge, make([]byte, len(array)+r.IntN(simd.PositionsSlack)))
			if n := simd.BitPositions(got, set); !bytes.Equal(got[:2*n], array) {
				t.Fatalf("BitPositions(%x) = %x, want %x", set, got[:2*n], array)
			}
			array = simdtest.AtEnd(arrayEdge, array)
			if gotRuns, ascending := simd.CountRuns(array); gotRuns != runs || !ascending {
				t.Fatalf("CountRuns(%x) = %d, %t, want %d", array, gotRuns, ascending, runs)
			}
			if n := len(array) / 2; n > 1 {
				i := 1 + r.IntN(n-1)
				copy(array[2*i:2*i+2], array[2*r.IntN(i):])
				if _, ascending := simd.CountRuns(array); ascending {
					t.Fatalf("CountRuns missed the repeat at %d of %d", i, n)
				}
			}
		}
	})
}
