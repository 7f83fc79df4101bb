package simd_test

import (
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

// These tests hold the batch forms to Sum, which package dorisformat checks
// against Doris's own results.

var murmurs = []simd.Murmur{
	{Variant: simd.Murmur2x64, Seed: 0xadc83b19},
	{Variant: simd.Murmur3x32, Seed: 104729},
	{Variant: simd.Murmur3x64, Seed: 1},
}

type span struct{ Start, End uint32 }

func TestHashStrings(t *testing.T) {
	const most = 100
	dataEdge, spanEdge, hashEdge := simdtest.Guarded[byte](t, 4096), simdtest.Guarded[span](t, most), simdtest.Guarded[uint64](t, most)
	_, _ = rand.NewChaCha8([32]byte{}).Read(dataEdge)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(11, 12))
		for round := range 2000 {
			from, longest := r.IntN(most), r.IntN(1<<r.IntN(9))
			data, spans, got := dataEdge[len(dataEdge)-r.IntN(1<<r.IntN(12)):], spanEdge[from:], hashEdge[from:]
			for i := range spans {
				start := r.IntN(len(data) + 1)
				spans[i] = span{uint32(start), uint32(min(start+r.IntN(longest+1), len(data)))}
			}
			m := murmurs[round%len(murmurs)]
			simd.HashStrings(m, got, data, spans)
			for i, s := range spans {
				if got[i] != m.Sum(data[s.Start:s.End]) {
					t.Fatalf("%v of %q differs in a batch", m, data[s.Start:s.End])
				}
			}
		}
	})
}

func TestSpansOutsideTheDataPanic(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		for _, bad := range []span{{0, 11}, {5, 4}, {11, 11}, {1 << 31, 1<<32 - 1}} {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("span %v of 10 bytes was hashed", bad)
					}
				}()
				simd.HashStrings(murmurs[0], make([]uint64, 16), make([]byte, 10, 64), []span{3: bad, 15: {}})
			}()
		}
	})
}
