package transform

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// converter reads a column of text, whose Data goes on for some bytes after each value.
// Its result is valid until its next call. The cause in an [expr.RowError] is worded
// to follow the value.
type converter = func(texts *column.Vector) (*column.Vector, error)

func newConverter(d expr.Declaration, zone *time.Location) converter {
	switch t := d.Type; {
	case t.Kind == column.String:
		return func(texts *column.Vector) (*column.Vector, error) { return texts, nil }
	case t.IsInteger():
		return integers(t)
	case t.Kind == column.Date:
		return dates(cast(t, zone))
	case d.Hex:
		return decoded(t, appendFromHex)
	case t.Kind == column.Binary:
		return decoded(t, dorisformat.AppendFromBase64)
	case t.IsSketch():
		return decoded(t, func(dst, text []byte) ([]byte, error) { return appendSketch(dst, text, t.Kind) })
	}
	return cast(d.Type, zone)
}

func notA(t column.Type, row int) error {
	return &expr.RowError{Row: row, Err: fmt.Errorf("which is not a valid %s", t)}
}

func cast(t column.Type, zone *time.Location) converter {
	convert := expr.TextCaster(t, zone)
	return func(texts *column.Vector) (*column.Vector, error) {
		v, err := convert(texts)
		if fault, ok := errors.AsType[*expr.RowError](err); ok {
			err = notA(t, fault.Row)
		}
		return v, err
	}
}

// integers is stricter than a cast, which would cut 7.9 to 7.
func integers(t column.Type) converter {
	out, size := &column.Vector{Type: t}, min(8<<(t.Kind-column.Int8), 64)
	most := uint64(math.MaxUint64) >> (65 - size)
	return func(texts *column.Vector) (*column.Vector, error) {
		out.Words, out.Nulls = column.Resize(out.Words, texts.Len()), texts.Nulls
		data, words := texts.Data, out.Bits()[:len(texts.Spans)]
		for row, span := range texts.Spans {
			negative := data[span.Start] == '-' && span.End > 0 && t.Kind != column.Uint64
			sign := uint64(-column.BoolWord(negative))
			magnitude, ok := digits(data, int(span.Start)-int(sign), int(span.End))
			if words[row] = magnitude ^ sign - sign; ok && magnitude <= most {
				continue
			}
			var err error
			switch {
			case texts.IsNull(row):
				words[row] = 0
			case t.Kind == column.Uint64:
				words[row], err = strconv.ParseUint(string(texts.Bytes(row)), 10, size)
			default:
				out.Words[row], err = strconv.ParseInt(string(texts.Bytes(row)), 10, size)
			}
			if err != nil {
				return nil, notA(t, row)
			}
		}
		return out, nil
	}
}

// digits reads from 1 to 19 of them, eight at a time.
func digits(data []byte, start, end int) (n uint64, ok bool) {
	const ones = 0x01010101_01010101
	if uint(end-start-1) >= 19 {
		return 0, false
	}
	var above9 uint64
	for count := (end-start-1)%8 + 1; start < end; start, count = start+count, 8 {
		word := (binary.LittleEndian.Uint64(data[start:]) ^ ones*'0') << (uint(64-8*count) & 63)
		above9 |= word | (word + ones*(0x80-10))
		word = word * (10<<8 + 1) >> 8 & 0x00ff00ff_00ff00ff
		word = word * (100<<16 + 1) >> 16 & 0x0000ffff_0000ffff
		n = n*1e8 + word*(10_000<<32+1)>>32
	}
	return n, above9&(ones*0x80) == 0
}

// dates casts each date once, and remembers a few thousand of them.
func dates(convert converter) converter {
	const size, slotBits, golden = len(time.DateOnly), 12, 0x9E3779B97F4A7C15
	type slot struct {
		text [size]byte
		used bool
		day  int32
	}
	slots, out, one := new([1 << slotBits]slot), &column.Vector{Type: column.Type{Kind: column.Date}}, new(column.Vector)
	return func(texts *column.Vector) (*column.Vector, error) {
		out.Words, out.Nulls = column.Resize(out.Words, texts.Len()), texts.Nulls
		for row, span := range texts.Spans {
			text, usual := (*[size]byte)(texts.Data[span.Start:]), int(span.End-span.Start) == size
			s := &slots[binary.LittleEndian.Uint64(text[2:])*golden>>(64-slotBits)]
			if usual && s.used && s.text == *text {
				out.Words[row] = int64(s.day)
				continue
			}
			one.Slice(texts, row, row+1)
			day, err := convert(one)
			if err != nil {
				return nil, notA(out.Type, row)
			}
			if out.Words[row] = day.Words[0]; usual {
				*s = slot{*text, true, int32(day.Words[0])}
			}
		}
		return out, nil
	}
}

func decoded(t column.Type, decode func(dst, text []byte) ([]byte, error)) converter {
	out := new(column.Vector)
	return func(texts *column.Vector) (*column.Vector, error) {
		out.Reset(t)
		for row := range texts.Spans {
			if texts.IsNull(row) {
				out.AppendNull()
				continue
			}
			data, err := decode(out.Data, texts.Bytes(row))
			if err != nil {
				return nil, &expr.RowError{Row: row, Err: fmt.Errorf("which is not a valid %s: %w", t, err)}
			}
			out.EndBytes(data)
		}
		return out, nil
	}
}

func appendFromHex(dst, text []byte) ([]byte, error) {
	dst, err := hex.AppendDecode(dst, text)
	if err != nil {
		return dst, errors.New("invalid hex: it is not pairs of 0-9 and A-F")
	}
	return dst, nil
}

// appendSketch takes base64 or hex. A sketch's first byte is below 16, so it starts with
// 0 in hex and with a letter in base64.
func appendSketch(dst, text []byte, kind column.Kind) (whole []byte, err error) {
	if len(text) > 0 && text[0] == '0' {
		whole, err = appendFromHex(dst, text)
	} else {
		whole, err = dorisformat.AppendFromBase64(dst, text)
	}
	if err == nil {
		_, err = expr.Cardinality(kind, whole[len(dst):])
	}
	return whole, err
}
