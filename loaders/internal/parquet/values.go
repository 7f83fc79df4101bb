package parquet

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// valueDecoder reads the values of a page that is not dictionary-coded. Numbers
// come out as words and the rest as bytes, in the page's own memory if they can.
type valueDecoder struct {
	storage
	encoding format.Encoding
	src      []byte
	position int // in values, for the encodings that cannot step through src

	booleans intcodec.HybridDecoder
	deltas   intcodec.DeltaDecoder[int64]
	arrays   deltaArrays

	out   column.Vector // a view of src or of the buffers below
	words []int64
	spans []column.Span
	data  []byte
	bits  []uint32
}

func (d *valueDecoder) reset(s storage, encoding format.Encoding, src []byte) (err error) {
	if len(src) == 0 {
		encoding = format.Plain // a page of NULLs may lack even its encoding's header
	}
	d.storage, d.encoding, d.src, d.position = s, encoding, src, 0
	switch {
	case encoding == format.Plain, encoding == format.ByteStreamSplit && s.size > 0:
		return nil
	case encoding == format.RLE && s.physical == format.Boolean:
		if src, _, err = cutPrefixed(src); err != nil {
			return err
		}
		return d.booleans.Reset(src, 1)
	case encoding == format.DeltaBinaryPacked && (s.physical == format.Int32 || s.physical == format.Int64):
		return d.deltas.Reset(src)
	case d.isDeltaArray() && s.physical >= format.ByteArray:
		return d.arrays.reset(src, encoding == format.DeltaByteArray, s.size)
	}
	return fmt.Errorf("encoding %d (%s) is not supported for %s values", encoding, encoding, s.physical)
}

func (d *valueDecoder) isDeltaArray() bool {
	return d.encoding == format.DeltaLengthByteArray || d.encoding == format.DeltaByteArray
}

// fit cuts n so that reading that many values stops once they pass column.BatchBytes.
func (d *valueDecoder) fit(n int) (int, error) {
	switch {
	case d.isDeltaArray():
		return d.arrays.fit(n)
	case len(d.src) <= column.BatchBytes || d.physical == format.Boolean:
		return n, nil
	case d.size > 0:
		return min(n, column.BatchBytes/d.size+1), nil
	}
	at := 0
	for i := range n {
		if at > column.BatchBytes {
			return i, nil
		}
		if at+4 > len(d.src) {
			break
		}
		at += 4 + int(binary.LittleEndian.Uint32(d.src[at:])&math.MaxInt32)
	}
	return n, nil
}

// read returns the next n values, which last until the next call.
func (d *valueDecoder) read(n int) (*column.Vector, error) {
	d.out = column.Vector{Type: column.Type{Kind: column.Int64}}
	if d.isBytes() {
		d.out.Type.Kind = column.Binary
	}
	var err error
	switch {
	case d.physical == format.Boolean:
		err = d.readBooleans(n)
	case d.encoding == format.DeltaBinaryPacked:
		err = d.readDeltas(n)
	case d.isDeltaArray():
		d.out.Data, err = d.arrays.read(d.newSpans(n))
	case d.size > 0:
		err = d.readFixed(n)
	default:
		err = d.readPrefixed(n)
	}
	return &d.out, err
}

func (d *valueDecoder) newWords(n int) []int64 {
	d.words = column.Resize(d.words, n)
	d.out.Words = d.words
	return d.words
}

func (d *valueDecoder) newSpans(n int) []column.Span {
	d.spans = column.Resize(d.spans, n)
	d.out.Spans = d.spans
	return d.spans
}

func (d *valueDecoder) readBooleans(n int) error {
	if d.encoding == format.RLE {
		d.bits = column.Resize(d.bits, n)
		err := d.booleans.Read(d.bits)
		simd.Widen(d.newWords(n), d.bits)
		return err
	}
	if (d.position+n+7)/8 > len(d.src) {
		return intcodec.ErrTruncated
	}
	words := d.newWords(n)
	for i := range words {
		bit := uint(d.position + i)
		words[i] = int64(d.src[bit/8] >> (bit % 8) & 1)
	}
	d.position += n
	return nil
}

// readDeltas sums in 64 bits even for INT32. Most writers let its differences
// wrap, but DuckDB stores 33 bits; the low 32 of the sums are right either way.
func (d *valueDecoder) readDeltas(n int) error {
	words := d.newWords(n)
	err := d.deltas.Read(words)
	if d.physical == format.Int32 {
		for i, w := range words {
			words[i] = int64(int32(w))
		}
	}
	return err
}

// readFixed reads values of one size, in the plain or byte-stream-split encoding.
func (d *valueDecoder) readFixed(n int) error {
	if n > len(d.src)/d.size-d.position {
		return intcodec.ErrTruncated
	}
	plain := d.src[d.position*d.size:][:n*d.size]
	if d.encoding == format.ByteStreamSplit {
		d.data = column.Resize(d.data, len(plain))
		plain = d.data
		if err := intcodec.DecodeByteStreamSplit(plain, d.src, d.size, d.position); err != nil {
			return err
		}
	}
	d.position += n

	switch d.physical {
	case format.Int64, format.Double:
		d.out.Words = numbers[int64](plain)
	case format.Int32:
		simd.Widen(d.newWords(n), numbers[int32](plain))
	case format.Float:
		words := d.newWords(n)
		for i, f := range numbers[float32](plain) {
			words[i] = int64(math.Float64bits(float64(f)))
		}
	default:
		spans, size := d.newSpans(n), uint32(d.size)
		for i := range spans {
			spans[i] = column.Span{Start: uint32(i) * size, End: uint32(i+1) * size}
		}
		d.out.Data = plain
	}
	return nil
}

// readPrefixed reads plain byte arrays, each of which follows its length.
func (d *valueDecoder) readPrefixed(n int) error {
	src := d.src
	if n > len(src)/4 {
		return intcodec.ErrTruncated
	}
	spans, end, size := d.newSpans(n), uint64(0), uint64(len(src))
	for i := range spans {
		start := end + 4
		if start > size {
			return intcodec.ErrTruncated
		}
		end = start + uint64(binary.LittleEndian.Uint32(src[end:start:start]))
		spans[i] = column.Span{Start: uint32(start), End: uint32(end)}
	}
	if end > size {
		return intcodec.ErrTruncated
	}
	d.out.Data, d.src = src[:end], src[end:]
	return nil
}

// cutPrefixed splits off bytes that follow their 4-byte length.
func cutPrefixed(src []byte) (body, rest []byte, err error) {
	if len(src) < 4 || int64(binary.LittleEndian.Uint32(src)) > int64(len(src)-4) {
		return nil, nil, intcodec.ErrTruncated
	}
	end := 4 + binary.LittleEndian.Uint32(src)
	return src[4:end], src[end:], nil
}
