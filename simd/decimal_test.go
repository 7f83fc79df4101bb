package simd_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func TestDecimals(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testDecimals[int64](t)
		testDecimals[uint64](t)
	})
}

func testDecimals[T int64 | uint64](t *testing.T) {
	const most, room, before = 100, 24, "before"
	edges := []uint64{math.MaxInt64, 1 << 63, math.MaxUint64}
	for p, i := uint64(1), 0; i < 20; p, i = 10*p, i+1 {
		edges = append(edges, p-1, p, p+1, 1-p, -p, -p-1)
	}
	intEdge, hashEdge := simdtest.Guarded[T](t, most), simdtest.Guarded[uint64](t, most)
	textEdge, spanEdge := simdtest.Guarded[byte](t, len(before)+most*room), simdtest.Guarded[span](t, most)
	r := rand.New(rand.NewPCG(9, 10))
	for round := range 1500 {
		from, narrowing := r.IntN(most+1), r.IntN(64)
		ints, hashes, spans := intEdge[from:], hashEdge[from:], spanEdge[from:]
		for i := range ints {
			v := r.Uint64() >> narrowing >> r.IntN(8)
			ints[i] = T([]uint64{v, -v, edges[r.IntN(len(edges))], v - v%1e8 - r.Uint64N(2)}[r.IntN(1+round%4)])
		}
		m := murmurs[round%len(murmurs)]
		simd.HashDecimals(m, hashes, ints)
		got, want := simd.AppendDecimals(append(textEdge[from*room:][:0], before...), spans, ints), []byte(before)
		for i, v := range ints {
			start := len(want)
			if want = fmt.Append(want, v); hashes[i] != m.Sum(want[start:]) {
				t.Fatalf("%v of %d differs from that of its text", m, v)
			}
			if place := (span{uint32(start), uint32(len(want))}); spans[i] != place {
				t.Fatalf("%d is at %v, want %v", v, spans[i], place)
			}
		}
		if string(got) != string(want) {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	}
}
