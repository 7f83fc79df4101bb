package simd_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

// The first outputs of the reference SplitMix64 from the seed 1234567.
func TestMixIsSplitMix64(t *testing.T) {
	want := []uint64{6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431, 16408922859458223821}
	hashEdge, wordEdge := simdtest.Guarded[uint64](t, 40), simdtest.Guarded[uint64](t, 40)
	simdtest.EachLevel(t, func(t *testing.T) {
		for from := range hashEdge {
			hashes, words := hashEdge[from:], wordEdge[from:]
			for i := range words {
				hashes[i], words[i] = 1234567, uint64(i%len(want))*0x9e3779b97f4a7c15
			}
			simd.Mix(hashes, words)
			for i, got := range hashes {
				if got != want[i%len(want)] {
					t.Fatalf("hash %d of %d is %d", i, len(hashes), got)
				}
			}
		}
	})
}

func TestEqualStrings(t *testing.T) {
	type span struct{ Start, End uint32 }
	const size = 300
	a, b := simdtest.Guarded[byte](t, size), simdtest.Guarded[byte](t, size)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for range 2000 {
			for i := range a {
				a[i], b[i] = byte(i%7), byte(i%7)
			}
			b[r.IntN(size)]++
			var aSpans, bSpans []span
			want, equal := 0, true
			for range r.IntN(10) {
				length := r.Uint32N(1 << r.IntN(8))
				x, y := r.Uint32N(size-length+1), r.Uint32N(size-length+1)
				y = y/7*7 + x%7
				aSpans = append(aSpans, span{x, x + length})
				bSpans = append(bSpans, span{min(y, size), min(y+length+r.Uint32N(20)/19, size)})
				last := bSpans[len(bSpans)-1]
				if equal = equal && bytes.Equal(a[x:x+length], b[last.Start:last.End]); equal {
					want++
				}
			}
			if got := simd.EqualStrings(a, aSpans, b, bSpans); got != want {
				t.Fatalf("%d of %v equal %v, want %d", got, aSpans, bSpans, want)
			}
		}
	})
}
