package simd_test

import (
	"bytes"
	"encoding/binary"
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

// Bytes and values end at a guard page in turn, so that each length is also another alignment.
func testBitPacking[T simd.Word](t *testing.T, pack func([]byte, []T, int, T), unpack func([]T, []byte, int, T), msb bool) {
	const most, slack = 2*8*stepLen + 20, 70 // two rounds of the longest loop
	r := rand.New(rand.NewPCG(1, 2))
	byteEdge := simdtest.Guarded[byte](t, 8*most+slack)
	valueEdges := [][]T{guardedAfterGap[T](t, most, stepLen), guardedAfterGap[T](t, most, 0)}
	junk, junkValues := bytes.Repeat([]byte{0xa5}, len(byteEdge)), randomWords[T](r, most)

	for width := 0; width <= simd.Bits[T](); width++ {
		values := randomWords[T](r, most)
		for n := range most {
			base := T(r.Uint64() * r.Uint64N(2)) // Zero has its own loops.
			kept := slices.Clone(values[:n])     // what survives of values in width bits
			for i := range kept {
				kept[i] = base + (kept[i]-base)&(1<<width-1)
			}
			want := packBitByBit(values[:n], width, base, msb)
			for i, extra := range []int{0, r.IntN(slack)} {
				valueEdge := valueEdges[i]
				packed := simdtest.AtEnd(byteEdge, junk[:len(want)+extra])
				pack(packed, simdtest.AtEnd(valueEdge, values[:n]), width, base)
				if !bytes.Equal(packed, slices.Concat(want, junk[:extra])) {
					t.Fatalf("packing %d %T at width %d, msb %t:\n got %x\nwant %x", n, base, width, msb, packed, want)
				}
				got := simdtest.AtEnd(valueEdge, junkValues[:n])
				if unpack(got, packed, width, base); !slices.Equal(got, kept) {
					t.Fatalf("unpacking %d %T at width %d, msb %t:\n got %x\nwant %x", n, base, width, msb, got, kept)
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

func TestDeltaBlocks(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testDeltaBlocks[int32](t)
		testDeltaBlocks[uint64](t)
	})
}

func testDeltaBlocks[T simd.Word](t *testing.T) {
	const blocks, mostValues = 3, 3 * 5 * 64
	r := rand.New(rand.NewPCG(5, 6))
	byteEdge, valueEdge := simdtest.Guarded[byte](t, 9*mostValues), simdtest.Guarded[T](t, mostValues)
	for round := 0; round < 500 && !t.Failed(); round++ {
		miniblocks, miniblockLen := 1+r.IntN(5), 32*(1+r.IntN(2))
		blockLen, sums := miniblocks*miniblockLen, []T{T(r.Uint64())}
		var src []byte
		starts, lastWidths := []int{0}, []int{} // offsets in src, for each block
		for range blocks {
			least := int64(r.Uint64()) >> r.IntN(64)
			src = binary.AppendVarint(src, least)
			for size := r.IntN(2 * binary.MaxVarintLen64); size <= binary.MaxVarintLen64 && len(src)-starts[len(starts)-1] < size; {
				src[len(src)-1] |= 0x80 // A varint may end in zeros.
				src = append(src, 0)
			}
			var bodies []byte
			usual := r.IntN(simd.Bits[T]() + 1)
			for range miniblocks {
				width, deltas := usual, randomWords[T](r, miniblockLen)
				if r.IntN(4) == 0 {
					width = r.IntN(simd.Bits[T]() + 1)
				}
				for _, d := range deltas {
					sums = append(sums, sums[len(sums)-1]+T(least)+d&(1<<width-1))
				}
				src, bodies = append(src, byte(width)), append(bodies, packBitByBit(deltas, width, 0, false)...)
			}
			lastWidths = append(lastWidths, len(src)-1)
			src = append(src, bodies...)
			starts = append(starts, len(src))
		}
		expect := func(what string, src []byte, room, good int) {
			got := simdtest.AtEnd(valueEdge, make([]T, room))
			n, size := simd.DeltaBlocks(got, simdtest.AtEnd(byteEdge, src), miniblocks, miniblockLen, sums[0])
			if expectWords(t, "DeltaBlocks with "+what, got[:n], sums[1:][:good*blockLen]); size != starts[good] {
				t.Errorf("with %s it took %d bytes, want %d", what, size, starts[good])
			}
		}
		all, bad := blocks*blockLen, r.IntN(blocks)
		expect("nothing amiss", append(src, make([]byte, r.IntN(100))...), all, blocks)
		expect("little room", src, bad*blockLen+r.IntN(blockLen), bad)
		expect("a cut", src[:starts[bad]+r.IntN(starts[bad+1]-starts[bad])], all, bad)
		expect("a long varint", slices.Concat(src[:starts[bad]], bytes.Repeat([]byte{0x80}, 9), []byte{2}, make([]byte, 100)), all, bad)
		src[lastWidths[bad]] = byte(simd.Bits[T]() + 1)
		expect("a bad width", src, all, bad)
	}
}
