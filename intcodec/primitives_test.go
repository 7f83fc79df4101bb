package intcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

func TestFrameOfReference(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T) {
		testFrameOfReference[int32](t)
		testFrameOfReference[uint32](t)
		testFrameOfReference[int64](t)
		testFrameOfReference[uint64](t)
	})
}

func testFrameOfReference[T Word](t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	var blocks [][]T
	var encoded []byte
	for range 200 {
		blocks = append(blocks, convert[T](mixedColumn(r, 10)))
		encoded = AppendFOR(encoded, blocks[len(blocks)-1])
	}
	got := make([]T, 3<<10)
	for _, want := range blocks {
		if len(want) > 0 {
			if _, _, err := DecodeFOR(got[:len(want)-1], encoded); !errors.Is(err, io.ErrShortBuffer) {
				t.Fatalf("too little room gives %v", err)
			}
		}
		n, rest, err := DecodeFOR(got, encoded)
		if err != nil || !slices.Equal(got[:n], want) {
			t.Fatalf("%d of %d %T: %v", n, len(want), T(0), err)
		}
		encoded = rest
	}
	if len(encoded) > 0 {
		t.Errorf("%d bytes remain", len(encoded))
	}
}

func TestVarintsAgreeWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	var values []int64
	var want []byte
	for i := range 2000 {
		values = append(values, ofWidth(r, i%65))
		want = binary.AppendUvarint(want, uint64(values[i]))
	}
	if !bytes.Equal(AppendVarints(nil, values), want) {
		t.Fatal("the encodings differ")
	}
	expectStream(t, r, func(dst []int64) (err error) {
		want, err = DecodeVarints(dst, want)
		return err
	}, values)
}

func TestErrorsNameTheDamage(t *testing.T) {
	words := make([]uint32, 33)
	second := func(_ []byte, err error) error { return err }
	frame := func(hex string) error {
		_, _, err := DecodeFOR(words, spacedHex(t, hex))
		return err
	}
	deltas := func(hex string, n int) error {
		var d DeltaDecoder[int32]
		if err := d.Reset(spacedHex(t, hex)); err != nil {
			return err
		}
		return d.Read(make([]int32, n))
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{Unpack(words, make([]byte, 4), 1), "ends too soon"},
		{UnpackMSB(words, make([]byte, 200), 33), "bit width 33"},
		{second(DecodeVarints(words[:1], spacedHex(t, "8080808010"))), "does not fit 32 bits"},
		{second(DecodeVarints(words[:1], spacedHex(t, "ffffffffffffffffff02"))), "does not fit 64 bits"},
		{frame("02 00"), "ends too soon"},
		{frame("02 00 21"), "bit width 33"},
		{Lookup(words, words[:2], []uint32{1, 2}), "code 2 in a dictionary of 2"},
		{CheckCodes([]uint32{0, 1 << 31}, 7), "code 2147483648 in a dictionary of 7"},
		{CheckCodes([]uint32{0}, 0), "code 0 in a dictionary of 0"},
		{DecodeHybrid(words, nil, -1), "bit width -1"},
		{DecodeHybrid(words, spacedHex(t, "42 02"), 1), "value 2 does not fit 1 bits"},
		{DecodeHybrid(words, spacedHex(t, "8080808010 00"), 1), "run of length 2147483648"},
		{deltas("40 02 01 00", 1), "blocks of 64 values"},
		{deltas("8001 00 01 00", 1), "in 0 miniblocks"},
		{deltas("8001 08 01 00", 1), "in 8 miniblocks"},
		{deltas("8001 04 8080808008 00", 1), "2147483648 values"},
		{deltas("8001 04 7f 00  00 00210000", 34), "bit width 33"},
		{deltas("8001 04 7f 00  00 00210000", 127), "bit width 33"},
		{deltas("8001 04 7f 00  00 01010000 ffffffff ff", 127), "ends too soon"},
		{DecodeByteStreamSplit(nil, make([]byte, 7), 4, 0), "7 bytes do not split into 4"},
		{DecodeByteStreamSplit(make([]byte, 8), make([]byte, 8), 4, 1), "ends too soon"},
	} {
		if !errors.Is(c.err, ErrCorrupt) || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", c.err, c.want)
		}
	}
}

// FuzzParquet expects the same outcome at every level and for any size of piece.
func FuzzParquet(f *testing.F) {
	r := rand.New(rand.NewPCG(15, 16))
	for range 4 {
		values := mixedColumn(r, 9)
		f.Add(AppendFOR(nil, values), uint8(7), uint16(len(values)))
		f.Add(AppendHybrid(nil, convert[uint32](values), 7), uint8(7), uint16(len(values)))
		f.Add(AppendDeltaBinaryPacked(nil, values), uint8(40), uint16(len(values)))
		f.Add(encodeDeltaShaped(convert[int32](values), 256, 2), uint8(4), uint16(len(values)))
	}
	edge := simdtest.Guarded[byte](f, 1<<16)
	f.Fuzz(func(t *testing.T, src []byte, width uint8, n uint16) {
		src, n = simdtest.AtEnd(edge, src[:min(len(src), len(edge))]), n%3000
		var want []string
		for i, level := range simd.Levels() {
			restore := simd.Use(level)
			piece := []int{1 + int(n)%67, int(n), 200}[i]
			got := slices.Concat(decodeEveryWay[int32](t, src, int(width), int(n), piece), decodeEveryWay[int64](t, src, int(width), int(n), piece))
			restore()
			if i == 0 {
				want = got
			} else if !slices.Equal(got, want) {
				t.Fatalf("at level %v:\n got %.200q\nwant %.200q", level, got, want)
			}
		}
	})
}

// decodeEveryWay returns what each decoder makes of n values of src.
func decodeEveryWay[T int32 | int64](t *testing.T, src []byte, width, n, piece int) (outcomes []string) {
	record := func(err error, results ...any) {
		if !errors.Is(err, io.ErrShortBuffer) {
			expectCorruptOrNil(t, err)
		}
		if err != nil {
			results = []any{"an error"}
		}
		outcomes = append(outcomes, fmt.Sprint(results...))
	}
	values, codes, elements := make([]T, n), make([]uint32, n), make([]byte, n)
	record(Unpack(values, src, width), values)
	record(UnpackMSB(values, src, width), values)
	record(DecodeByteStreamSplit(elements, src, width, n%5), elements)
	rest, err := DecodeVarints(values, src)
	record(err, values, len(rest))
	count, rest, err := DecodeFOR(values, src)
	record(err, values[:count], len(rest))

	var hybrid HybridDecoder
	err = errors.Join(hybrid.Reset(src, width), readInPieces(hybrid.Read, codes, piece))
	if record(err, codes); err == nil {
		record(CheckCodes(codes, width))
		record(Lookup(values, make([]T, width), codes), values)
	}

	var deltas DeltaDecoder[T]
	err = deltas.Reset(src)
	values = values[:min(n, deltas.Len())]
	err = errors.Join(err, readInPieces(deltas.Read, values, piece))
	if record(err, values); err == nil {
		rest, err = deltas.Rest()
		record(err, len(rest))
	}
	return outcomes
}

func readInPieces[T any](read func([]T) error, dst []T, size int) error {
	for piece := range slices.Chunk(dst, max(size, 1)) {
		if err := read(piece); err != nil {
			return err
		}
	}
	return nil
}

func BenchmarkFOR(b *testing.B) {
	for _, n := range []int{100, 4096} {
		values := randomOfWidth[int64](rand.New(rand.NewPCG(1, 1)), n, 27)
		encoded := AppendFOR(nil, values)
		b.Run(fmt.Sprint("encode", n), func(b *testing.B) {
			measure(b, n, func(*testing.B) { encoded = AppendFOR(encoded[:0], values) })
		})
		b.Run(fmt.Sprint("decode", n), func(b *testing.B) {
			measure(b, n, func(b *testing.B) {
				if _, _, err := DecodeFOR(values, encoded); err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}
