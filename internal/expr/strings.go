package expr

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/doris-etl/doris-etl/internal/column"
)

// text returns an argument as text.
func (b *binder) text(call *syntax, x term) term {
	switch {
	case x.typ.IsText():
		return x
	case x.typ.IsSketch():
		b.wrongType(call, x, "plain values")
	}
	return b.cast(x, stringType)
}

// eachSpan returns a part of each row of its first argument, without copying it,
// and NULL where any argument is NULL.
func eachSpan(t column.Type, part func(args []*column.Vector, row int) (start, end int, err error), args ...term) term {
	return apply(t, func(out *output, args []*column.Vector) {
		out.Data, out.Spans = args[0].Data, column.Resize(out.Spans, args[0].Len())
		out.inheritNulls(args)
		for row, span := range args[0].Spans {
			if out.Spans[row] = (column.Span{}); out.IsNull(row) {
				continue
			}
			if start, end, err := part(args, row); err != nil {
				out.fail(row, err)
			} else {
				out.Spans[row] = column.Span{Start: span.Start + uint32(start), End: span.Start + uint32(end)}
			}
		}
	}, args...)
}

func concat(b *binder, call *syntax, args []term) term {
	texts := make([]term, len(args))
	for i, arg := range args {
		texts[i] = b.text(call, arg)
	}
	return eachRow(stringType, func(out *column.Vector, args []*column.Vector, row int) error {
		data := out.Data
		for _, arg := range args {
			if len(data)-len(out.Data)+len(arg.Bytes(row)) > column.MaxValueBytes {
				return errTooLarge
			}
			data = append(data, arg.Bytes(row)...)
		}
		out.EndBytes(data)
		return nil
	}, texts...)
}

// trim takes spaces, or else every repeat of a text, off both ends.
func trim(b *binder, call *syntax, args []term) term {
	unwanted := textConstant(call, " ")
	if len(args) > 1 {
		unwanted = b.text(call, args[1])
	}
	return eachSpan(stringType, func(args []*column.Vector, row int) (start, end int, _ error) {
		text, unwanted := args[0].Bytes(row), args[1].Bytes(row)
		for len(unwanted) > 0 && bytes.HasPrefix(text[start:], unwanted) {
			start += len(unwanted)
		}
		for end = len(text); len(unwanted) > 0 && bytes.HasSuffix(text[start:end], unwanted); {
			end -= len(unwanted)
		}
		return start, end, nil
	}, b.text(call, args[0]), unwanted)
}

// substring counts characters from 1, or back from -1.
func substring(b *binder, call *syntax, args []term) term {
	length := word(call, intType, math.MaxInt32)
	if len(args) > 2 {
		length = args[2]
	}
	return eachSpan(stringType, func(args []*column.Vector, row int) (start, end int, _ error) {
		text, position := args[0].Bytes(row), int(args[1].Words[row])
		if position > 0 {
			start = endOfFirst(text, position-1)
		} else if start = startOfLast(text, -position); start < 0 {
			return 0, 0, nil
		}
		return start, start + endOfFirst(text[start:], int(args[2].Words[row])), nil
	}, b.text(call, args[0]), b.cast(b.numeric(call, args[1]), intType), b.cast(b.numeric(call, length), intType))
}

// endOfFirst returns where the first n characters of text end, or its length if it
// has fewer. A character is a byte with the continuation bytes that follow it, so
// text that is not UTF-8 loses nothing.
func endOfFirst(text []byte, n int) (end int) {
	if n >= len(text) {
		return len(text)
	}
	for ; n > 0 && end < len(text); n-- {
		for end++; end < len(text) && !utf8.RuneStart(text[end]); {
			end++
		}
	}
	return end
}

// startOfLast returns where the last n characters of text start, or -1 if it has fewer.
func startOfLast(text []byte, n int) int {
	start := len(text)
	for ; n > 0 && start >= 0; n-- {
		for start--; start > 0 && !utf8.RuneStart(text[start]); {
			start--
		}
	}
	return start
}

func countCharacters(text []byte) (n int) {
	for ; len(text) > 0; n++ {
		text = text[endOfFirst(text, 1):]
	}
	return n
}
