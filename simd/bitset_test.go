package simd_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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

func TestCombineBits(t *testing.T) {
	const most = 400
	dstEdge, srcEdge := simdtest.Guarded[byte](t, most), simdtest.Guarded[byte](t, most)
	simdtest.EachLevel(t, func(t *testing.T) {
		random := rand.NewChaCha8([32]byte{})
		for round := range most {
			dst, src := dstEdge[round/8*8:], srcEdge[round/8*8:]
			_, _ = random.Read(dst)
			_, _ = random.Read(src)
			keep, want := [4]bool{false, round&1 != 0, round&2 != 0, round&4 != 0}, make([]byte, len(dst))
			for i := range 8 * len(dst) {
				if keep[dst[i/8]>>(i%8)&1+src[i/8]>>(i%8)&1*2] {
					want[i/8] |= 1 << (i % 8)
				}
			}
			if simd.CombineBits(dst, src, keep[1], keep[2], keep[3]); !bytes.Equal(dst, want) {
				t.Fatalf("keeping %v gave %x, want %x", keep, dst, want)
			}
		}
	})
}

// randomAscending returns distinct values with gaps of every size up to some limit.
func randomAscending[T uint32 | uint64](r *rand.Rand, n int) []T {
	values, v, widest := make([]T, n), T(r.Uint64()), 1+r.IntN(simd.Bits[T]()/2+6)
	for i := range values {
		v += 1 + T(r.Uint64N(1<<r.IntN(widest)))
		values[i] = v
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func hasTriple[T uint32 | uint64](sorted []T) bool {
	return slices.ContainsFunc(sorted, func(v T) bool {
		return v+2 > v && slices.Contains(sorted, v+1) && slices.Contains(sorted, v+2)
	})
}

func TestSplitSorted(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testSplitSorted[uint32](t)
		testSplitSorted[uint64](t)
	})
}

func testSplitSorted[T uint32 | uint64](t *testing.T) {
	const most, first = 70, 1000
	r := rand.New(rand.NewPCG(1, 2))
	sortedEdge, lowEdge := simdtest.Guarded[T](t, most), simdtest.Guarded[byte](t, 2*most)
	keyEdge, startEdge := simdtest.Guarded[uint64](t, most), simdtest.Guarded[uint32](t, most)
	for round := range 20 * most {
		sorted := simdtest.AtEnd(sortedEdge, randomAscending[T](r, round%most))
		var wantLows []byte
		var wantKeys []uint64
		var wantStarts []uint32
		for _, v := range sorted {
			if !slices.Contains(wantKeys, uint64(v>>16)) {
				wantKeys, wantStarts = append(wantKeys, uint64(v>>16)), append(wantStarts, uint32(first+len(wantLows)))
			}
			wantLows = append(wantLows, byte(v), byte(v>>8))
		}
		from := most - len(sorted)
		lows, keys, starts := lowEdge[2*from:], keyEdge[from:], startEdge[from:]
		n, triple := simd.SplitSorted(lows, keys, starts, sorted, first)
		if !bytes.Equal(lows, wantLows) || !slices.Equal(keys[:n], wantKeys) || !slices.Equal(starts[:n], wantStarts) || triple != hasTriple(sorted) {
			t.Fatalf("splitting %x gave %x, %x, %d, %t", sorted, lows, keys[:n], starts[:n], triple)
		}
	}
}

// TestPutSmallBuckets holds the kernel to its twin. Package dorisformat checks
// the bytes of both.
func TestPutSmallBuckets(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testPutSmallBuckets[uint32](t, 20)
		testPutSmallBuckets[uint64](t, 100)
	})
}

func testPutSmallBuckets[T uint32 | uint64](t *testing.T, most int) {
	r := rand.New(rand.NewPCG(1, 2))
	sortedEdge, dstEdge := simdtest.Guarded[T](t, most), simdtest.Guarded[byte](t, 4*simd.BucketRoom)
	for range 3000 {
		values := randomAscending[T](r, r.IntN(most))
		if simd.Bits[T]() == 64 {
			for i := range values {
				values[i] = values[i]&math.MaxUint32 | T(r.Uint64N(uint64(most/10))<<32)
			}
			values = slices.Compact(slices.Sorted(slices.Values(values)))
		}
		sorted, dst := simdtest.AtEnd(sortedEdge, values), dstEdge[r.IntN(len(dstEdge)):]
		put := func() string {
			clear(dst)
			done, buckets, size := simd.PutSmallBuckets(dst, sorted)
			return fmt.Sprintf("%d values in %d buckets: %x", done, buckets, dst[:size])
		}
		restore := simd.Use(simd.Off)
		want := put()
		restore()
		if got := put(); got != want {
			t.Fatalf("of %x:\n got %s\nwant %s", sorted, got, want)
		}
	}
}
