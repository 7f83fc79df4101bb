package simd_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

// The twins themselves are checked against a bit-by-bit model in package intcodec.
func TestLaneKernelsMatchTheirTwins(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testLanes[uint8](t)
		testLanes[uint16](t)
		testLanes[uint32](t)
		testLanes[uint64](t)
	})
}

func testLanes[T simd.Lane](t *testing.T) {
	const blocks, alignments = 2, 64
	const n = blocks * simd.LaneBlockLen
	size, random := simd.LaneBits[T](), rand.NewChaCha8([32]byte{})
	packedEdge := simdtest.Guarded[byte](t, n/8*size+alignments)
	valueEdge := simdtest.Guarded[T](t, n+alignments)
	bases := (*[simd.LaneWordBytes]byte)(simdtest.Guarded[byte](t, simd.LaneWordBytes))

	for width := range size + 1 {
		packed, base := make([]byte, n/8*width), T(random.Uint64())
		_, _ = random.Read(packed)
		_, _ = random.Read(bases[:])
		for _, kernel := range []struct {
			name   string
			n      int
			unpack func(dst []T, src []byte)
		}{
			{"UnpackLanes", 0, func(dst []T, src []byte) { simd.UnpackLanes(dst, src, width, base) }},
			{"UnpackLanes", n, func(dst []T, src []byte) { simd.UnpackLanes(dst, src, width, base) }},
			{"UnpackLanes without a base", n, func(dst []T, src []byte) { simd.UnpackLanes(dst, src, width, 0) }},
			{"UnpackLanesDelta", simd.LaneBlockLen, func(dst []T, src []byte) {
				simd.UnpackLanesDelta((*[simd.LaneBlockLen]T)(dst), src, width, base, bases)
			}},
		} {
			packed, want := packed[:kernel.n/8*width], make([]T, kernel.n+alignments)
			restore := simd.Use(simd.Off)
			kernel.unpack(want[:kernel.n], packed)
			restore()

			// With no gap, both slices end at the inaccessible page.
			for gap := range alignments {
				src := simdtest.AtEnd(packedEdge[:len(packedEdge)-gap], packed)
				clear(valueEdge)
				got := valueEdge[len(valueEdge)-gap-kernel.n:]
				if kernel.unpack(got[:kernel.n], src); !slices.Equal(got, want[:len(got)]) {
					t.Fatalf("%s, %d-bit lanes, width %d, %d before the edge: wrong values", kernel.name, size, width, gap)
				}
			}
		}
	}
}

func TestLaneKernelsRefuseBadArguments(t *testing.T) {
	block, words := new([simd.LaneBlockLen]uint8), make([]byte, 9*simd.LaneWordBytes)
	for width, size := range map[int]int{-1: len(words), 9: len(words), 2: 2*simd.LaneWordBytes - 1} {
		src, bases := words[:size], (*[simd.LaneWordBytes]byte)(words)
		if simd.UnpackLanes(block[:], src, width, 1) || simd.UnpackLanesDelta(block, src, width, 1, bases) || slices.Max(block[:]) > 0 {
			t.Errorf("unpacked %d bytes at width %d", size, width)
		}
	}
	for name, call := range map[string]func(){
		"part of a block": func() { simd.UnpackLanes(block[1:], words, 1, 0) },
		"too wide":        func() { simd.PackLanes(words, block[:], 9, 0) },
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
}
