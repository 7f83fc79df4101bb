package intcodec

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/doris-etl/doris-etl/simd"
)

// A contest is one case of BenchmarkVersus. Each side decodes the same input to
// the same output, and values counts what one call decodes.
type contest struct {
	values         int
	ours, baseline func(b *testing.B)
	plainBaseline  bool // It runs without the kernels.
}

var contests = []struct {
	name    string
	prepare func(b *testing.B) contest
}{
	{"unpack32", unpackContest[int32]},
	{"unpack64", unpackContest[int64]},
	{"hybrid", hybridContest},
	{"delta32", func(b *testing.B) contest {
		return deltaContest(b, new(delta.BinaryPackedEncoding).EncodeInt32, new(delta.BinaryPackedEncoding).DecodeInt32)
	}},
	{"delta64", func(b *testing.B) contest {
		return deltaContest(b, new(delta.BinaryPackedEncoding).EncodeInt64, new(delta.BinaryPackedEncoding).DecodeInt64)
	}},
	{"rlev2", rlev2Contest},
	{"fastlanes8", fastLanesContest[uint8]},
	{"fastlanes16", fastLanesContest[uint16]},
	{"fastlanes32", fastLanesContest[uint32]},
	{"fastlanes64", fastLanesContest[uint64]},
}

func BenchmarkVersus(b *testing.B) {
	for _, c := range contests {
		b.Run(c.name, func(b *testing.B) {
			sides := c.prepare(b)
			b.Run("ours", func(b *testing.B) { measure(b, sides.values, sides.ours) })
			b.Run("baseline", func(b *testing.B) {
				if sides.plainBaseline {
					defer simd.Use(simd.Off)()
				}
				measure(b, sides.values, sides.baseline)
			})
		})
	}
}

func measure(b *testing.B, values int, work func(*testing.B)) {
	for b.Loop() {
		work(b)
	}
	b.ReportMetric(float64(values)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "Gvalues/s")
}

// One call decodes contestBytes of values, and is repeated so that its input is in
// the first-level cache: the decoder is measured, not the memory.
const contestBytes, contestRepeats = 16 << 10, 16

func contestLen[T Word]() int { return 8 * contestBytes / simd.Bits[T]() }

// acrossWidths makes a contest of one input for each width from 1 to that of T.
func acrossWidths[T Word](b *testing.B, encode func(r *rand.Rand, width int) []byte, ours, baseline func(dst []T, src []byte, width int) error) contest {
	r, dst := rand.New(rand.NewPCG(1, 1)), make([]T, contestLen[T]())
	var inputs [][]byte
	for width := 1; width <= simd.Bits[T](); width++ {
		src, theirs := encode(r, width), make([]T, len(dst))
		if err := errors.Join(ours(dst, src, width), baseline(theirs, src, width)); err != nil || !slices.Equal(dst, theirs) {
			b.Fatalf("the two sides differ at width %d: %v", width, err)
		}
		inputs = append(inputs, src)
	}
	side := func(decode func([]T, []byte, int) error) func(*testing.B) {
		return func(b *testing.B) {
			for i, src := range inputs {
				for range contestRepeats {
					if err := decode(dst, src, i+1); err != nil {
						b.Fatal(err)
					}
				}
			}
		}
	}
	return contest{values: len(inputs) * contestLen[T]() * contestRepeats, ours: side(ours), baseline: side(baseline)}
}

func randomOfWidth[T Word](r *rand.Rand, n, width int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(ofWidth(r, width))
	}
	return values
}

func unpackContest[T int32 | int64](b *testing.B) contest {
	return acrossWidths(b, func(r *rand.Rand, width int) []byte {
		packed := AppendPacked(nil, randomOfWidth[T](r, contestLen[T](), width), width)
		return append(packed, make([]byte, bitpack.PaddingInt64)...)
	}, Unpack[T], func(dst []T, src []byte, width int) error {
		bitpack.Unpack(dst, src, uint(width))
		return nil
	})
}

// hybridContest has random codes, broken now and then by a repeated one.
func hybridContest(b *testing.B) contest {
	return acrossWidths(b, func(r *rand.Rand, width int) []byte {
		codes := randomOfWidth[int32](r, contestLen[int32](), width)
		for range len(codes) / 512 {
			run := codes[r.IntN(len(codes)-64):][:8+r.IntN(56)]
			simd.Fill(run, run[0])
		}
		encoded, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, codes)
		if err != nil {
			b.Fatal(err)
		}
		return append(encoded, make([]byte, bitpack.PaddingInt32)...)[:len(encoded)]
	}, DecodeHybrid, func(dst []uint32, src []byte, width int) error {
		_, err := (&rle.Encoding{BitWidth: width}).DecodeInt32(unsafecast.Slice[int32](dst), src)
		return err
	})
}

func deltaContest[T int32 | int64](b *testing.B, encode func([]byte, []T) ([]byte, error), decode func([]T, []byte) ([]T, error)) contest {
	var d DeltaDecoder[T]
	return acrossWidths(b, func(r *rand.Rand, width int) []byte {
		values := randomOfWidth[T](r, contestLen[T](), width)
		PrefixSum(values, 0)
		encoded, err := encode(nil, values)
		if err != nil {
			b.Fatal(err)
		}
		return append(encoded, make([]byte, bitpack.PaddingInt64)...)
	}, func(dst []T, src []byte, _ int) error {
		if err := d.Reset(src); err != nil {
			return err
		}
		return d.Read(dst)
	}, func(dst []T, src []byte, _ int) error {
		_, err := decode(dst, src)
		return err
	})
}

// rlev2Contest has signed runs of all four kinds. Half of the values are random,
// a quarter ascend and a quarter have outliers, and a few repeat.
func rlev2Contest(b *testing.B) contest {
	var d RLEv2Decoder
	n := contestLen[int64]()
	decode := func(dst []int64, src []byte, _ int) error {
		d.Reset(src, true)
		return d.Read(dst)
	}
	c := acrossWidths(b, func(r *rand.Rand, width int) []byte {
		random := randomOfWidth[int64](r, n/2, width)
		UnZigZag(random)
		for range 2 {
			repeats := random[r.IntN(len(random)-maxShortRepeat):][:maxShortRepeat]
			simd.Fill(repeats, repeats[0])
		}
		ascending := randomOfWidth[int64](r, n/4, min(width, 52))
		PrefixSum(ascending, 0)
		outliers := randomOfWidth[int64](r, n/4, width/2)
		for range len(outliers) / 32 {
			outliers[r.IntN(len(outliers))] = ofWidth(r, min(width, 62))
		}
		var encoded []byte
		for _, values := range [][]int64{random, ascending, outliers} {
			encoded = AppendRLEv2(encoded, values, true)
		}
		return encoded
	}, decode, decode)
	c.plainBaseline = true
	return c
}

// fastLanesContest unpacks at every width, against storing a constant.
func fastLanesContest[T Lane](*testing.B) contest {
	size := simd.LaneBits[T]()
	src, words := make([]byte, contestBytes), make([]uint64, contestBytes/8)
	dst := unsafe.Slice((*T)(unsafe.Pointer(&words[0])), 8*contestBytes/size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	return contest{
		values: size * len(dst),
		ours: func(b *testing.B) {
			for width := 1; width <= size; width++ {
				if err := UnpackFastLanes(dst, src, width, 0); err != nil {
					b.Fatal(err)
				}
			}
		},
		baseline: func(*testing.B) {
			for range size {
				simd.Fill(words, 7)
			}
		},
	}
}
