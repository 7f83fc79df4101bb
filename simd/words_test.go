package simd_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

// eachLength calls test with random values of every length up to several steps.
// Its function edge copies a slice to end at a guard page, a new one each time,
// or a step before it, where kernels mask their last step.
func eachLength[T simd.Word](t *testing.T, test func(r *rand.Rand, values []T, edge func([]T) []T)) {
	t.Helper()
	const most = 150
	r := rand.New(rand.NewPCG(3, 4))
	for _, gap := range []int{0, stepLen} {
		buffers, next := [][]T{guardedAfterGap[T](t, most, gap), guardedAfterGap[T](t, most, gap)}, 0
		for n := 0; n < most && !t.Failed(); n++ {
			test(r, randomWords[T](r, n), func(values []T) []T {
				next++
				return simdtest.AtEnd(buffers[next%len(buffers)], values)
			})
		}
	}
}

// stepLen is the most words in one step of a kernel.
const stepLen = 16

// guardedAfterGap returns n words that end gap words before a guard page, and
// fails the test if the gap is written to.
func guardedAfterGap[T simd.Word](t *testing.T, n, gap int) []T {
	buffer, junk := simdtest.Guarded[T](t, n+gap), randomWords[T](rand.New(rand.NewPCG(1, 1)), gap)
	copy(buffer[n:], junk)
	t.Cleanup(func() { expectWords(t, "what follows a buffer", buffer[n:], junk) })
	return buffer[:n:n]
}

func expectWords[T simd.Word](t *testing.T, kernel string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s of %d %T:\n got %v\nwant %v", kernel, len(want), T(0), got, want)
	}
}

func TestWordKernels(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		for _, test := range []func(*testing.T){
			testLanewise[int32], testLanewise[uint32], testLanewise[int64], testLanewise[uint64],
			testZigZag[int32], testZigZag[int64],
			testDeltas[uint32], testDeltas[int64],
			testWiden[int32], testWiden[uint32],
			testGather[uint32], testGather[int64],
		} {
			test(t)
		}
	})
}

func testLanewise[T simd.Word](t *testing.T) {
	eachLength(t, func(r *rand.Rand, values []T, edge func([]T) []T) {
		want := []T{0, 0}
		if len(values) > 0 {
			want = []T{slices.Min(values), slices.Max(values)}
		}
		lo, hi := simd.MinMax(edge(values))
		expectWords(t, "MinMax", []T{lo, hi}, want)

		got, v := edge(values), T(r.Uint64())
		simd.Fill(got, v)
		expectWords(t, "Fill", got, slices.Repeat([]T{v}, len(values)))
	})
}

func testZigZag[T int32 | int64](t *testing.T) {
	eachLength(t, func(_ *rand.Rand, values []T, edge func([]T) []T) {
		var want []T
		for _, v := range values {
			if v >= 0 {
				want = append(want, 2*v)
			} else {
				want = append(want, -2*v-1)
			}
		}
		got := edge(values)
		simd.ZigZag(got)
		expectWords(t, "ZigZag", got, want)
		simd.UnZigZag(got)
		expectWords(t, "UnZigZag", got, values)
	})
}

func testDeltas[T simd.Word](t *testing.T) {
	eachLength(t, func(r *rand.Rand, deltas []T, edge func([]T) []T) {
		sums := []T{T(r.Uint64())}
		for i, d := range deltas {
			sums = append(sums, sums[i]+d)
		}
		got := edge(deltas)
		last := simd.PrefixSum(got, sums[0])
		expectWords(t, "PrefixSum", got, sums[1:])
		expectWords(t, "the result of PrefixSum", []T{last}, sums[len(deltas):])

		apart := edge(got)
		simd.Differences(apart, got, sums[0])
		expectWords(t, "Differences", apart, deltas)
		simd.Differences(got, got, sums[0])
		expectWords(t, "Differences in place", got, deltas)
	})
}

func testWiden[T int32 | uint32](t *testing.T) {
	wides := [][]int64{guardedAfterGap[int64](t, 200, 0), guardedAfterGap[int64](t, 200, stepLen)}
	eachLength(t, func(r *rand.Rand, values []T, edge func([]T) []T) {
		var want []int64
		for _, v := range values {
			want = append(want, int64(v))
		}
		for _, wide := range wides {
			got := simdtest.AtEnd(wide, randomWords[int64](r, len(values)))
			simd.Widen(got, edge(values))
			expectWords(t, "Widen", got, want)
		}
	})
}

func testGather[T simd.Word](t *testing.T) {
	codeEdge := simdtest.Guarded[uint32](t, 200)
	eachLength(t, func(r *rand.Rand, junk []T, edge func([]T) []T) {
		table := edge(randomWords[T](r, 1+r.IntN(70)))
		codes, want := codeEdge[len(codeEdge)-len(junk):], make([]T, len(junk))
		for i := range codes {
			codes[i] = r.Uint32N(uint32(len(table)))
			want[i] = table[codes[i]]
		}
		got := edge(junk)
		expectWords(t, "Gather", got[:simd.Gather(got, table, codes)], want)
		expectWords(t, "Gather from nothing", got[:simd.Gather(got, nil, codes)], nil)

		for _, outside := range []uint32{uint32(len(table)), 1 << 31, 1<<32 - 1} {
			if len(want) > 0 {
				want = want[:r.IntN(len(want))]
				codes[len(want)] = outside
				copy(got, junk)
				expectWords(t, "Gather up to a bad code", got[:simd.Gather(got, table, codes)], want)
			}
		}
	})
}

func TestStreams(t *testing.T) {
	const most = 200
	elementEdge, streamEdge := simdtest.Guarded[byte](t, 16*most), simdtest.Guarded[byte](t, 32*most)
	simdtest.EachLevel(t, func(t *testing.T) {
		random := rand.NewChaCha8([32]byte{})
		for size := 1; size <= 16; size++ {
			for n := range most {
				stride := n + n%3
				elements, want := make([]byte, n*size), make([]byte, (size-1)*stride+n)
				_, _ = random.Read(elements)
				streams := simdtest.AtEnd(streamEdge, want)
				for i, b := range elements {
					want[i%size*stride+i/size] = b
				}
				got := simdtest.AtEnd(elementEdge, elements)
				if simd.SplitStreams(streams, got, size, stride); !bytes.Equal(streams, want) {
					t.Fatalf("splitting %d elements of %d bytes:\n got %x\nwant %x", n, size, streams, want)
				}
				clear(got)
				if simd.JoinStreams(got, streams, size, stride); !bytes.Equal(got, elements) {
					t.Fatalf("joining %d elements of %d bytes:\n got %x\nwant %x", n, size, got, elements)
				}
			}
		}
	})
}
