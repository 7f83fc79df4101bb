// Package cells turns rows into lines of text, a column at a time: each column
// first becomes a vector of strings, and a [Layout] then joins those.
//
// All vectors here are flat. A dst is overwritten and keeps its memory.
package cells

import (
	"errors"
	"math"
	"slices"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// ErrTooLong says that some text is more than a vector can hold.
var ErrTooLong = errors.New("a row takes more than 4 GiB as text")

// Format sets dst to what [column.Vector.AppendText] gives for each row of v,
// which holds numbers or times.
func Format(dst, v *column.Vector) {
	start(dst, v)
	switch {
	case v.Type.Kind == column.Uint64:
		dst.Data = simd.AppendDecimals(dst.Data, dst.Spans, v.Bits())
	case v.Type.Kind <= column.Int64:
		dst.Data = simd.AppendDecimals(dst.Data, dst.Spans, v.Words)
	case v.Type.IsBytes():
		for row := range dst.Spans {
			dst.Spans[row] = add(dst, v.AppendText(dst.Data, row))
		}
	default:
		formatRuns(dst, v)
	}
	for row, null := range v.Nulls {
		if null {
			dst.Spans[row] = column.Span{}
		}
	}
}

// formatRuns lets equal neighbours share their text, as dates and times often can.
func formatRuns(dst, v *column.Vector) {
	var text column.Span
	var last int64
	spans := dst.Spans[:len(v.Words)]
	for row, word := range v.Words {
		if word != last || row == 0 {
			text, last = add(dst, v.AppendText(dst.Data, row)), word
		}
		spans[row] = text
	}
	dst.Data = slices.Grow(dst.Data, chunkSize) // or Join would copy the last run byte by byte
}

// Base64 sets dst to the byte strings of v in base64.
func Base64(dst, v *column.Vector) error { return Rewrite(dst, v, dorisformat.AppendBase64) }

// Rewrite sets dst to what rewrite appends for each byte string of v that is not NULL.
func Rewrite(dst, v *column.Vector, rewrite func(dst, value []byte) []byte) error {
	start(dst, v)
	for row := range dst.Spans {
		dst.Spans[row] = column.Span{}
		if !v.IsNull(row) {
			dst.Spans[row] = add(dst, rewrite(dst.Data, v.Bytes(row)))
		}
	}
	if uint64(len(dst.Data)) > math.MaxUint32 {
		return ErrTooLong
	}
	return nil
}

// start gives dst the rows and the NULLs of v, and no text yet.
func start(dst, v *column.Vector) {
	dst.Reset(column.Type{Kind: column.String})
	dst.Spans, dst.Nulls = column.Resize(dst.Spans, v.Len()), append(dst.Nulls, v.Nulls...)
}

// add takes data, which is dst.Data with a value appended, and returns that value's place.
func add(dst *column.Vector, data []byte) column.Span {
	span := column.Span{Start: uint32(len(dst.Data)), End: uint32(len(data))}
	dst.Data = data
	return span
}
