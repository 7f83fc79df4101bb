package simd_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func randomWords[T simd.Word](r *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(r.Uint64())
	}
	return values
}

// packBitByBit is the definition of the two orders.
func packBitByBit[T simd.Word](values []T, width int, base T, msb bool) []byte {
	packed := make([]byte, (len(values)*width+7)/8)
	for i, v := range values {
		for k := range width {
			at := i*width + k
			if msb {
				packed[at/8] |= byte((v-base)>>(width-1-k)&1) << (7 - at%8)
			} else {
				packed[at/8] |= byte((v-base)>>k&1) << (at % 8)
			}
		}
	}
	return packed
}

func TestBitPacking(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testBitPacking(t, simd.Pack[uint32], simd.Unpack[uint32], false)
		testBitPacking(t, simd.Pack[int64], simd.Unpack[int64], false)
		testBitPacking(t, simd.PackMSB[int32], simd.UnpackMSB[int32], true)
		testBitPacking(t, simd.PackMSB[uint64], simd.UnpackMSB[uint64], true)
	})
}

// Every slice ends at a guard page, so that each length is also another alignment.
func testBitPacking[T simd.Word](t *testing.T, pack func([]byte, []T, int, T), unpack func([]T, []byte, int, T), msb bool) {
	const most, slack = 200, 70
	r := rand.New(rand.NewPCG(1, 2))
	byteEdge, valueEdge := simdtest.Guarded[byte](t, 8*most+slack), simdtest.Guarded[T](t, most)
	junk, junkValues := bytes.Repeat([]byte{0xa5}, len(byteEdge)), randomWords[T](r, most)

	for width := 0; width <= simd.Bits[T](); width++ {
		values, base := randomWords[T](r, most), T(r.Uint64())
		kept := slices.Clone(values) // what survives of values in width bits
		for i := range kept {
			kept[i] = base + (kept[i]-base)&(1<<width-1)
		}
		for n := range most {
			want := packBitByBit(values[:n], width, base, msb)
			for _, extra := range []int{0, r.IntN(slack)} {
				packed := simdtest.AtEnd(byteEdge, junk[:len(want)+extra])
				pack(packed, simdtest.AtEnd(valueEdge, values[:n]), width, base)
				if !bytes.Equal(packed, slices.Concat(want, junk[:extra])) {
					t.Fatalf("packing %d %T at width %d, msb %t:\n got %x\nwant %x", n, base, width, msb, packed, want)
				}
				got := simdtest.AtEnd(valueEdge, junkValues[:n])
				if unpack(got, packed, width, base); !slices.Equal(got, kept[:n]) {
					t.Fatalf("unpacking %d %T at width %d, msb %t:\n got %x\nwant %x", n, base, width, msb, got, kept[:n])
				}
			}
		}
	}
}

func TestBadArgumentsPanic(t *testing.T) {
	words, short := make([]uint32, 64), make([]byte, 63, 1000)
	simdtest.EachLevel(t, func(t *testing.T) {
		for name, call := range map[string]func(){
			"short input":    func() { simd.Unpack(words, short, 8, 0) },
			"short output":   func() { simd.Pack(short, words, 8, 0) },
			"too wide":       func() { simd.Unpack(words[:1], short, 33, 0) },
			"negative width": func() { simd.PackMSB(short, words, -1, 0) },
			"differences":    func() { simd.Differences(words[:63], words, 0) },
			"gather":         func() { simd.Gather(words[:63], words, words) },
			"widen":          func() { simd.Widen(make([]int64, 63, 64), words) },
			"join":           func() { simd.JoinStreams(make([]byte, 64), short, 4, 16) },
			"split":          func() { simd.SplitStreams(short, make([]byte, 64), 4, -1) },
		} {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("%s: no panic", name)
					}
				}()
				call()
			}()
		}
	})
}
