package sink

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/doris-etl/doris-etl/internal/column"
)

// newJSONLines writes an object a line. Numbers are numbers, except the floats
// that JSON lacks, which are strings.
func newJSONLines(w io.Writer, columns []Column) format {
	keys, opener := make([][]byte, len(columns)), "{"
	for i, c := range columns {
		keys[i], opener = append(appendJSONString([]byte(opener), []byte(strings.ToValidUTF8(c.Name, "\uFFFD"))), ':'), ","
	}
	l := newLines(w, nil)
	l.appendRow = func(dst []byte, vectors []*column.Vector, row int) ([]byte, error) {
		for i, v := range vectors {
			dst = append(dst, keys[i]...)
			switch {
			case v.IsNull(row):
				dst = append(dst, "null"...)
			case v.Type.Kind == column.String:
				if !utf8.Valid(v.Bytes(row)) {
					return nil, fmt.Errorf("column %q holds %.60q, which is not UTF-8, so JSON cannot hold it; .parquet and .csv can",
						columns[i].Name, v.Bytes(row))
				}
				dst = appendJSONString(dst, v.Bytes(row))
			case v.Type.Kind > column.Decimal || v.Type.IsFloat() && !(math.Abs(v.Float(row)) <= math.MaxFloat64):
				dst = append(appendPlain(append(dst, '"'), v, row), '"')
			default:
				dst = appendPlain(dst, v, row)
			}
		}
		return append(dst, "}\n"...), nil
	}
	return l
}

func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
