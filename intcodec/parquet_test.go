package intcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

var theirDelta delta.BinaryPackedEncoding

func convert[To, From Word](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

// succeed returns a function that takes the results of a call that must not fail.
func succeed[T any](t testing.TB) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func TestHybridAgreesWithParquetGo(t *testing.T) {
	edge := simdtest.Guarded[byte](t, 1<<17)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(5, 6))
		for round := range 33 * 10 {
			width := round % 33
			codes := convert[uint32](mixedColumn(r, 12))
			for i := range codes {
				codes[i] &= 1<<width - 1
			}
			theirs := rle.Encoding{BitWidth: width}
			ours := AppendHybrid(nil, codes, width)
			back := succeed[[]int32](t)(theirs.DecodeInt32(nil, ours))
			if len(back) >= len(codes)+8 || !slices.Equal(convert[uint32](back)[:len(codes)], codes) {
				t.Fatalf("parquet-go misreads our %d codes of width %d", len(codes), width)
			}
			for _, encoded := range [][]byte{ours, succeed[[]byte](t)(theirs.EncodeInt32(nil, convert[int32](codes)))} {
				var d HybridDecoder
				if err := d.Reset(simdtest.AtEnd(edge, encoded), width); err != nil {
					t.Fatal(err)
				}
				expectStream(t, r, func(dst []uint32) error {
					if v, ok := d.SkipRepeated(len(dst)); ok {
						simd.Fill(dst, v)
						return nil
					}
					return d.Read(dst)
				}, codes)
			}
		}
	})
}

func TestHybridCorners(t *testing.T) {
	for _, c := range []struct {
		name, hex string
		width     int
		want      []uint32
	}{
		{"the specification's bit-packed example", "03 88c6fa", 3, []uint32{0, 1, 2, 3, 4, 5, 6, 7}},
		{"a last run without its padding", "03 88c6", 3, []uint32{0, 1, 2, 3, 4}},
		{"empty runs", "0007 01 0405", 3, []uint32{5, 5}},
		{"no bits", "04 03", 0, make([]uint32, 10)},
		{"a value of three bytes", "02 010203", 18, []uint32{0x030201}},
	} {
		got := make([]uint32, len(c.want)+1)
		if err := DecodeHybrid(got[:len(c.want)], spacedHex(t, c.hex), c.width); err != nil || !slices.Equal(got[:len(c.want)], c.want) {
			t.Errorf("%s: got %v, %v", c.name, got, err)
		}
		if err := DecodeHybrid(got, spacedHex(t, c.hex), c.width); !errors.Is(err, ErrTruncated) {
			t.Errorf("%s: reading past the end gives %v", c.name, err)
		}
	}
}

func TestSkipRepeatedTakesAllOrNothing(t *testing.T) {
	var d HybridDecoder
	if err := d.Reset(spacedHex(t, "c801 01 03ff"), 1); err != nil { // 100 ones, then 8 packed
		t.Fatal(err)
	}
	for _, c := range []struct {
		n  int
		ok bool
	}{{101, false}, {60, true}, {41, false}, {40, true}, {1, false}} {
		if v, ok := d.SkipRepeated(c.n); ok != c.ok || ok && v != 1 {
			t.Fatalf("SkipRepeated(%d) = %d, %t", c.n, v, ok)
		}
	}
	expectStream(t, rand.New(rand.NewPCG(1, 1)), d.Read, slices.Repeat([]uint32{1}, 8))
}

func TestDeltaAgreesWithParquetGo(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testDelta(t, theirDelta.EncodeInt32, theirDelta.DecodeInt32)
		testDelta(t, theirDelta.EncodeInt64, theirDelta.DecodeInt64)
	})
}

func testDelta[T int32 | int64](t *testing.T, encode func([]byte, []T) ([]byte, error), decode func([]T, []byte) ([]T, error)) {
	r, edge := rand.New(rand.NewPCG(7, 8)), simdtest.Guarded[byte](t, 1<<18)
	for range 200 {
		values := convert[T](mixedColumn(r, 13))
		ours := AppendDeltaBinaryPacked(nil, values)
		blockLen := 128 * (1 + r.IntN(8))
		shaped := encodeDeltaShaped(values, blockLen, []int{1, 2, 4, blockLen / 32}[r.IntN(4)])
		for _, encoded := range [][]byte{ours, shaped} {
			if !slices.Equal(succeed[[]T](t)(decode(nil, encoded)), values) {
				t.Fatalf("parquet-go misreads %d %T", len(values), T(0))
			}
		}
		for _, encoded := range [][]byte{ours, shaped, succeed[[]byte](t)(encode(nil, values))} {
			after := bytes.Repeat([]byte{0xee}, r.IntN(2)*r.IntN(100))
			var d DeltaDecoder[T]
			if err := d.Reset(simdtest.AtEnd(edge, slices.Concat(encoded, after))); err != nil || d.Len() != len(values) {
				t.Fatalf("%d values of %d: %v", d.Len(), len(values), err)
			}
			expectStream(t, r, func(dst []T) error {
				err := d.Read(dst)
				if rest, err := d.Rest(); err != nil || !bytes.Equal(rest, after) {
					t.Fatalf("with %d values to go, Rest has %d bytes of %d: %v", d.Len(), len(rest), len(after), err)
				}
				return err
			}, values)
			if err := d.Read(make([]T, 1)); !errors.Is(err, ErrTruncated) {
				t.Fatalf("reading past the end gives %v", err)
			}
		}
	}
}

// encodeDeltaShaped writes any block shape, with ones in the padding and
// nonsense in the unused widths, as the specification allows.
func encodeDeltaShaped[T int32 | int64](values []T, blockLen, miniblocks int) []byte {
	out := AppendVarints(nil, []int64{int64(blockLen), int64(miniblocks), int64(len(values))})
	if len(values) == 0 {
		return append(out, 0)
	}
	out = binary.AppendVarint(out, int64(values[0]))
	var deltas []T
	for i := 1; i < len(values); i++ {
		deltas = append(deltas, values[i]-values[i-1])
	}
	for block := range slices.Chunk(deltas, blockLen) {
		least := slices.Min(block)
		var widths, bodies []byte
		for miniblock := range slices.Chunk(block, blockLen/miniblocks) {
			padded, width := slices.Repeat([]T{-1}, blockLen/miniblocks), 0
			for i, d := range miniblock {
				padded[i], width = d-least, max(width, Width(d-least))
			}
			widths, bodies = append(widths, byte(width)), AppendPacked(bodies, padded, width)
		}
		unused := bytes.Repeat([]byte{0xff}, miniblocks-len(widths))
		out = slices.Concat(binary.AppendVarint(out, int64(least)), widths, unused, bodies)
	}
	return out
}

func TestDeltaWithoutItsLastPadding(t *testing.T) {
	// The specification's second example, in a block of legal size.
	var d DeltaDecoder[int32]
	if err := d.Reset(spacedHex(t, "8001 04 08 0e  03 02000000 c03f")); err != nil {
		t.Fatal(err)
	}
	expectStream(t, rand.New(rand.NewPCG(1, 1)), d.Read, []int32{7, 5, 3, 1, 2, 3, 4, 5})
	if rest, err := d.Rest(); len(rest) > 0 || err != nil {
		t.Errorf("Rest = %x, %v", rest, err)
	}
}

func TestByteStreamSplitAgreesWithParquetGo(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(9, 10))
		for size := 1; size <= 20; size++ {
			n := r.IntN(1000)
			elements := AppendPacked(nil, randomOfWidth[int32](r, n*size, 8), 8)
			encoded := AppendByteStreamSplit(nil, elements, size)
			if !bytes.Equal(encoded, succeed[[]byte](t)(new(bytestreamsplit.Encoding).EncodeFixedLenByteArray(nil, elements, size))) {
				t.Fatalf("parquet-go splits %d elements of %d bytes differently", n, size)
			}
			first := r.IntN(n + 1)
			got := make([]byte, (n-first)*size)
			if err := DecodeByteStreamSplit(got, encoded, size, first); err != nil || !bytes.Equal(got, elements[first*size:]) {
				t.Fatalf("elements of %d bytes from %d of %d: %v", size, first, n, err)
			}
		}
	})
}

func TestParquetCodecsDoNotAllocate(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	codes, values := randomOfWidth[uint32](r, 1001, 9), randomOfWidth[int64](r, 1001, 40)
	buffer := make([]byte, 0, 1<<14)
	if allocations := testing.AllocsPerRun(10, func() {
		var d DeltaDecoder[int64]
		_, _, err := DecodeFOR(values, AppendFOR(buffer, values))
		if err != nil || DecodeHybrid(codes, AppendHybrid(buffer, codes, 9), 9) != nil ||
			d.Reset(AppendDeltaBinaryPacked(buffer, values)) != nil || d.Read(values[:3]) != nil || d.Read(values[3:]) != nil {
			t.Fatal("a round trip failed")
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
