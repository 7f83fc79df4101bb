package sink

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
)

// newJSONLines writes an object a line. Numbers are numbers, except the floats
// that JSON lacks, which are strings.
func newJSONLines(w io.Writer, columns []Column) format {
	l := newLines(w, nil, columns)
	l.protect = protectJSON
	for i, c := range columns {
		opener, quote, closer := ",", "", ""
		if i == 0 {
			opener = "{"
		}
		if c.Type.Kind > column.Decimal {
			quote = `"`
		}
		if i == len(columns)-1 {
			closer = "}\n"
		}
		key := fmt.Sprintf(`%s"%s":`, opener, appendJSONText(nil, []byte(strings.ToValidUTF8(c.Name, "\uFFFD"))))
		l.fields = append(l.fields, cells.Field{Before: key + quote, After: quote + closer, Null: key + "null" + closer})
	}
	return l
}

var jsonSpecials = cells.Specials{Marks: [3]byte{'"', '\\', '\\'}, NonASCII: true}

func protectJSON(t column.Type, text, scratch *column.Vector) (*column.Vector, error) {
	switch {
	case t.IsFloat() && (bytes.IndexByte(text.Data, 'N') >= 0 || bytes.IndexByte(text.Data, 'I') >= 0):
		return scratch, cells.Rewrite(scratch, text, appendJSONFloat)
	case t.Kind == column.String && jsonSpecials.In(text):
		for row := range text.Spans {
			if !utf8.Valid(text.Bytes(row)) {
				return nil, fmt.Errorf("%.60q is not UTF-8, so JSON cannot hold it; .parquet and .csv can", text.Bytes(row))
			}
		}
		return scratch, cells.Rewrite(scratch, text, appendJSONText)
	}
	return text, nil
}

// appendJSONFloat quotes NaN and the infinities.
func appendJSONFloat(dst, text []byte) []byte {
	if text[len(text)-1] <= '9' {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), text...), '"')
}

// jsonEscapes has what stands for a byte in a string, if not the byte itself.
var jsonEscapes = func() (escapes [256]string) {
	for c := range ' ' {
		escapes[c] = fmt.Sprintf(`\u%04x`, c)
	}
	escapes['"'], escapes['\\'], escapes['\n'], escapes['\r'], escapes['\t'] = `\"`, `\\`, `\n`, `\r`, `\t`
	return escapes
}()

func appendJSONText(dst, text []byte) []byte {
	start := 0
	for i, c := range text {
		if escape := jsonEscapes[c]; escape != "" {
			dst, start = append(append(dst, text[start:i]...), escape...), i+1
		}
	}
	return append(dst, text[start:]...)
}
