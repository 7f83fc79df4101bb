package intcodec

import (
	"math/rand/v2"
	"testing"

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
}

// contests has the cases in the order they run. Other files append theirs in init.
var contests = []namedContest{
	{"unpack32", unpackContest[int32]},
	{"unpack64", unpackContest[int64]},
	{"hybrid", hybridContest},
	{"delta32", func(b *testing.B) contest {
		return deltaContest(b, new(delta.BinaryPackedEncoding).EncodeInt32, new(delta.BinaryPackedEncoding).DecodeInt32)
	}},
	{"delta64", func(b *testing.B) contest {
		return deltaContest(b, new(delta.BinaryPackedEncoding).EncodeInt64, new(delta.BinaryPackedEncoding).DecodeInt64)
	}},
}

type namedContest struct {
	name    string
	prepare func(b *testing.B) contest
}

func BenchmarkVersus(b *testing.B) {
	for _, c := range contests {
		b.Run(c.name, func(b *testing.B) {
			sides := c.prepare(b)
			b.Run("ours", func(b *testing.B) { measure(b, sides.values, sides.ours) })
			b.Run("baseline", func(b *testing.B) { measure(b, sides.values, sides.baseline) })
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
func acrossWidths[T Word](encode func(r *rand.Rand, width int) []byte, ours, baseline func(dst []T, src []byte, width int) error) contest {
	r, dst := rand.New(rand.NewPCG(1, 1)), make([]T, contestLen[T]())
	var inputs [][]byte
	for width := 1; width <= simd.Bits[T](); width++ {
		inputs = append(inputs, encode(r, width))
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
	return contest{len(inputs) * contestLen[T]() * contestRepeats, side(ours), side(baseline)}
}

func randomOfWidth[T Word](r *rand.Rand, n, width int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(ofWidth(r, width))
	}
	return values
}

func unpackContest[T int32 | int64](*testing.B) contest {
	return acrossWidths(func(r *rand.Rand, width int) []byte {
		packed := AppendPacked(nil, randomOfWidth[T](r, contestLen[T](), width), width)
		return append(packed, make([]byte, bitpack.PaddingInt64)...)
	}, Unpack[T], func(dst []T, src []byte, width int) error {
		bitpack.Unpack(dst, src, uint(width))
		return nil
	})
}

// hybridContest has random codes, broken now and then by a repeated one.
func hybridContest(b *testing.B) contest {
	return acrossWidths(func(r *rand.Rand, width int) []byte {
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
	return acrossWidths(func(r *rand.Rand, width int) []byte {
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
