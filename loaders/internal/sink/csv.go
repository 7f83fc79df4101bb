package sink

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
)

// newCSV writes RFC 4180, with a header and line feeds. NULL is an empty field,
// and an empty string a pair of quotes.
func newCSV(w io.Writer, columns []Column) format {
	var header []byte
	var fields []cells.Field
	for i, c := range columns {
		after := ","
		if i == len(columns)-1 {
			after = "\n"
		}
		header = append(appendCSVText(header, []byte(c.Name)), after...)
		fields = append(fields, cells.Field{After: after, Null: after})
	}
	l := newLines(w, header, columns)
	l.fields, l.protect = fields, protectCSV
	return l
}

// Some spreadsheets split at semicolons and tabs too.
var (
	csvSpecials = cells.Specials{Marks: [3]byte{',', '"', ';'}}
	needsQuotes = [256]bool{',': true, '"': true, ';': true, '\t': true, '\n': true, '\r': true}
)

func protectCSV(t column.Type, text, scratch *column.Vector) (*column.Vector, error) {
	if t.IsText() && (csvSpecials.In(text) || anyEmptyOrFormula(text)) {
		return scratch, cells.Rewrite(scratch, text, appendCSVText)
	}
	return text, nil
}

func anyEmptyOrFormula(v *column.Vector) bool {
	for row, span := range v.Spans {
		if span.Start == span.End {
			if !v.IsNull(row) {
				return true
			}
		} else if mayStartFormula[v.Data[span.Start]] && readsAsFormula(v.Bytes(row)) {
			return true
		}
	}
	return false
}

func appendCSVText(dst, text []byte) []byte {
	guard := readsAsFormula(text)
	if !guard && len(text) > 0 && !slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] }) {
		return append(dst, text...)
	}
	if dst = append(dst, '"'); guard {
		dst = append(dst, '\'')
	}
	for _, c := range text {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// mayStartFormula has the first bytes of all that readsAsFormula is true for.
var mayStartFormula = [256]bool{'\'': true, '=': true, '@': true, '+': true, '-': true, '\t': true, '\r': true, '\n': true, 0xef: true}

// readsAsFormula reports whether a spreadsheet could run text, unless an
// apostrophe comes first. It looks past apostrophes, so that two texts never
// come out the same.
func readsAsFormula(text []byte) bool {
	if len(text) == 0 || !mayStartFormula[text[0]] {
		return false
	}
	text = bytes.TrimLeft(text, "'")
	first, size := utf8.DecodeRune(text)
	switch rest := text[size:]; first {
	case '=', '@', '\t', '\r', '\n', '＝', '＠': // East Asian spreadsheets take the wide forms too
		return len(rest) > 0
	case '+', '-', '＋', '－':
		return len(bytes.Trim(rest, "0123456789.")) > 0
	}
	return false
}
