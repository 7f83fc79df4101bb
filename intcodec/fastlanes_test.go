package intcodec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/simd"
)

func TestFastLanes(t *testing.T) {
	t.Run("8", testFastLanes[uint8])
	t.Run("16", testFastLanes[uint16])
	t.Run("32", testFastLanes[uint32])
	t.Run("64", testFastLanes[uint64])
}

func testFastLanes[T Lane](t *testing.T) {
	r := rand.New(rand.NewPCG(10, 1))
	for width := range simd.LaneBits[T]() + 1 {
		base := T(r.Uint64())
		values, got := make([]T, 3*FastLanesLen), make([]T, 3*FastLanesLen)
		var want []byte
		for block := range slices.Chunk(values, FastLanesLen) {
			for i := range block {
				block[i] = base + T(ofWidth(r, width))
			}
			want = append(want, interleaveBitByBit(block, width, base)...)
		}
		if !bytes.Equal(AppendFastLanes(nil, values, width, base), want) {
			t.Fatalf("width %d: the packed bytes differ from the model's", width)
		}
		if err := UnpackFastLanes(got, want, width, base); err != nil || !slices.Equal(got, values) {
			t.Fatalf("width %d: unpacked wrongly, %v", width, err)
		}
		if err := UnpackFastLanes(got, want, width+1, base); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("width %d read as one more: %v", width, err)
		}
		testFastLanesDelta[T](t, r, width)
	}
}

// interleaveBitByBit is the layout as the paper states it: value i goes to lane
// i mod lanes, and each lane is a stream of bits that goes on in the next word.
func interleaveBitByBit[T Lane](block []T, width int, base T) []byte {
	size := simd.LaneBits[T]()
	packed, lanes := make([]byte, 128*width), 1024/size
	for i, v := range block {
		for b := range width {
			inLane := i/lanes*width + b
			at := inLane/size*1024 + i%lanes*size + inLane%size
			packed[at/8] |= byte((v-base)>>b&1) << (at % 8)
		}
	}
	return packed
}

func testFastLanesDelta[T Lane](t *testing.T, r *rand.Rand, width int) {
	var values, transposed, got [FastLanesLen]T
	v := T(r.Uint64())
	for i := range values {
		v += T(ofWidth(r, width)) - 3 // Steps of both signs must not widen the block.
		values[i] = v
	}
	src := AppendFastLanesDelta(nil, &values)
	if most := 11 + 128 + 128*width; len(src) > most {
		t.Fatalf("steps of %d bits took %d bytes, want at most %d", width, len(src), most)
	}
	rest, err := DecodeFastLanesDelta(&transposed, append(src, "rest"...))
	if Untranspose(&got, &transposed); err != nil || got != values || string(rest) != "rest" {
		t.Fatalf("steps of %d bits: decoded wrongly, rest %q, %v", width, rest, err)
	}
	for _, n := range []int{0, 1, 100, len(src) - 1} {
		if _, err := DecodeFastLanesDelta(&got, src[:n]); !errors.Is(err, ErrTruncated) {
			t.Fatalf("the first %d bytes: %v", n, err)
		}
	}
}

func TestTransposedOrder(t *testing.T) {
	var identity, got [FastLanesLen]int
	for i := range identity {
		identity[i] = i
	}
	Transpose(&got, &identity)
	// Eight tiles of 8 rows by 16 columns stand side by side. A column of a
	// tile holds eight neighbours, and the next column starts 64 further on.
	var want []int
	for row := range 8 {
		for _, tile := range "04261537" {
			for column := range 16 {
				want = append(want, 64*column+8*int(tile-'0')+row)
			}
		}
	}
	if !slices.Equal(got[:], want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkFastLanesDelta(b *testing.B) {
	b.Run("8", benchmarkFastLanesDelta[uint8])
	b.Run("16", benchmarkFastLanesDelta[uint16])
	b.Run("32", benchmarkFastLanesDelta[uint32])
	b.Run("64", benchmarkFastLanesDelta[uint64])
}

func benchmarkFastLanesDelta[T Lane](b *testing.B) {
	r, block := rand.New(rand.NewPCG(10, 2)), new([FastLanesLen]T)
	for i := 1; i < len(block); i++ {
		block[i] = block[i-1] + T(ofWidth(r, 5))
	}
	src := AppendFastLanesDelta(nil, block)
	for b.Loop() {
		if _, err := DecodeFastLanesDelta(block, src); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(FastLanesLen*float64(b.N)/float64(b.Elapsed()), "Gvalues/s")
}
