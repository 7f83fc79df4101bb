package sink

import (
	"bytes"
	"io"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// newCSV writes RFC 4180 with a header. NULL is an empty field, and an empty
// string a pair of quotes.
func newCSV(w io.Writer, columns []Column) format {
	var header []byte
	for _, c := range columns {
		header = append(appendCSVText(header, []byte(c.Name)), ',')
	}
	header[len(header)-1] = '\n'
	l := newLines(w, header)
	l.appendRow = appendCSVRow
	return l
}

func appendCSVRow(dst []byte, columns []*column.Vector, row int) ([]byte, error) {
	for _, v := range columns {
		switch {
		case v.IsNull(row):
		case v.Type.Kind == column.String || v.Type.Kind == column.Binary && len(v.Bytes(row)) == 0:
			dst = appendCSVText(dst, v.Bytes(row))
		default:
			start := len(dst)
			if dst = appendPlain(dst, v, row); dst[start] == '+' { // base64 can start so
				dst = slices.Insert(dst, start, '\'')
			}
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = '\n'
	return dst, nil
}

// Some spreadsheets split at semicolons and tabs too.
var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, ';': true, '\t': true}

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

// readsAsFormula reports whether a spreadsheet could run text, unless an
// apostrophe comes first. It looks past apostrophes, so that two texts never
// come out the same.
func readsAsFormula(text []byte) bool {
	for len(text) > 0 && text[0] == '\'' {
		text = text[1:]
	}
	if len(text) < 2 {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r':
		return true
	case '+', '-':
		return len(bytes.Trim(text[1:], "0123456789.")) > 0
	}
	return false
}
