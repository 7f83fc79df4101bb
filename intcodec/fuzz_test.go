package intcodec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/simd"
)

func expectCorruptOrNil(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, ErrCorrupt) {
		t.Fatalf("an error that is not ErrCorrupt: %v", err)
	}
}

// readAll returns the values before the first error, up to a limit.
func readAll[T any](t *testing.T, read func([]T) error) (values []T) {
	var err error
	for one := make([]T, 1); len(values) < 3000; values = append(values, one[0]) {
		if err = read(one); err != nil {
			break
		}
	}
	expectCorruptOrNil(t, err)
	return values
}

// FuzzORC reads any bytes in each ORC encoding. Whatever is found in them value
// by value must be found in a stream too, and must survive being encoded again.
func FuzzORC(f *testing.F) {
	r := rand.New(rand.NewPCG(11, 1))
	for _, example := range orcSpecExamples {
		f.Add(spacedHex(f, example.hex), false)
	}
	for range 20 {
		f.Add(AppendRLEv2(nil, mixedColumn(r, 9), true), true)
	}
	f.Fuzz(func(t *testing.T, src []byte, signed bool) {
		r := rand.New(rand.NewPCG(12, uint64(len(src))))
		for _, codec := range orcVersions {
			d := codec.newDecoder()
			d.Reset(src, signed)
			values := readAll(t, d.Read)
			d.ResetSource(trickle(src), signed)
			expectStream(t, r, d.Read, values)
			d.Reset(codec.encode(nil, values, signed), signed)
			expectStream(t, r, d.Read, values)
		}

		var byteDecoder ByteRLEDecoder
		byteDecoder.Reset(src)
		octets := readAll(t, byteDecoder.Read)
		byteDecoder.Reset(AppendByteRLE(nil, octets))
		expectStream(t, r, byteDecoder.Read, octets)

		var boolDecoder BoolRLEDecoder
		boolDecoder.Reset(src)
		bools := readAll(t, boolDecoder.Read)
		boolDecoder.ResetSource(trickle(src))
		expectStream(t, r, boolDecoder.Read, bools)
	})
}

// FuzzSelfDescribing reads any bytes as a pipeline's output and as FastLanes
// blocks. Whatever comes out must survive being encoded again.
func FuzzSelfDescribing(f *testing.F) {
	var (
		e Encoder
		d Decoder
	)
	for _, c := range typicalColumns() {
		for _, p := range append(c.suited, Cascade) {
			f.Add(e.Append(nil, c.shape.column(600), p))
		}
	}
	f.Add(AppendFastLanesDelta(nil, &[FastLanesLen]uint8{5: 1}))
	f.Fuzz(func(t *testing.T, src []byte) {
		fuzzFastLanes[uint8](t, src)
		fuzzFastLanes[uint16](t, src)
		fuzzFastLanes[uint32](t, src)
		fuzzFastLanes[uint64](t, src)

		const limit = maxBlockLen + 100
		values, _, err := d.Append(nil, src, limit)
		if expectCorruptOrNil(t, err); len(values) > limit {
			t.Fatalf("%d values are over the limit", len(values))
		}
		for _, p := range Pipelines() {
			got, rest, err := d.Append(nil, e.Append(nil, values, p), len(values))
			if err != nil || len(rest) > 0 || !slices.Equal(got, values) {
				t.Fatalf("%v changed the values: %v", p, err)
			}
		}
	})
}

func fuzzFastLanes[T Lane](t *testing.T, src []byte) {
	var transposed, values, again [FastLanesLen]T
	if len(src) > 0 {
		width, packed := int(src[0]), src[1:]
		err := UnpackFastLanes(values[:], packed, width, T(len(src)))
		if expectCorruptOrNil(t, err); err == nil && !bytes.HasPrefix(packed, AppendFastLanes(nil, values[:], width, T(len(src)))) {
			t.Fatalf("%d-bit lanes changed the bytes at width %d", simd.LaneBits[T](), width)
		}
	}
	if _, err := DecodeFastLanesDelta(&transposed, src); err != nil {
		expectCorruptOrNil(t, err)
		return
	}
	Untranspose(&values, &transposed)
	if _, err := DecodeFastLanesDelta(&again, AppendFastLanesDelta(nil, &values)); err != nil || again != transposed {
		t.Fatalf("%d-bit lanes changed the values: %v", simd.LaneBits[T](), err)
	}
}
