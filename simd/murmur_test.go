package simd_test

import (
	"math"
	"math/rand/v2"
	"strconv"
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

func TestHashDecimals(t *testing.T) {
	const most = 100
	edges := []uint64{math.MaxInt64, 1 << 63, math.MaxUint64}
	for p, i := uint64(1), 0; i < 20; p, i = 10*p, i+1 {
		edges = append(edges, p-1, p, p+1, 1-p, -p, -p-1)
	}
	unsignedEdge, signedEdge, hashEdge := simdtest.Guarded[uint64](t, most), simdtest.Guarded[int64](t, most), simdtest.Guarded[uint64](t, most)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(9, 10))
		for round := range 1500 {
			from, narrowing := r.IntN(most), r.IntN(64)
			unsigned, signed, got := unsignedEdge[from:], signedEdge[from:], hashEdge[from:]
			for i := range unsigned {
				v := r.Uint64() >> narrowing >> r.IntN(8)
				unsigned[i] = []uint64{v, -v, edges[r.IntN(len(edges))], v - v%1e8 - r.Uint64N(2)}[r.IntN(1+round%4)]
				signed[i] = int64(unsigned[i])
			}
			m := murmurs[round%len(murmurs)]
			simd.HashDecimals(m, got, unsigned)
			for i, v := range unsigned {
				if got[i] != m.Sum(strconv.AppendUint(nil, v, 10)) {
					t.Fatalf("%v of %d differs from that of its text", m, v)
				}
			}
			simd.HashDecimals(m, got, signed)
			for i, v := range signed {
				if got[i] != m.Sum(strconv.AppendInt(nil, v, 10)) {
					t.Fatalf("%v of %d differs from that of its text", m, v)
				}
			}
		}
	})
}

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
