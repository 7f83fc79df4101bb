package connector

import "github.com/doris-etl/doris-etl/dorisformat"

// A row is one line of ASCII, whatever its values hold. For Stream Load it is
// CSV without quoting, in which text and sketches are base64 that the "columns"
// header decodes:
//
//	2026-01-19 <tab> T3Nsbw== <tab> AQcAAAA= <tab> \N
//
// For MySQL it is a tuple of an INSERT. Values that could mean something else
// inside a literal are base64 there too, so no escaping rule is relied on:
//
//	('2026-01-19','Oslo',bitmap_from_base64('AQcAAAA='),NULL),

const (
	// csvPadding is a second field for rows of one column. Without it an empty
	// string would make an empty line, which Doris skips.
	csvPadding = "\t0"
	sqlRowEnd  = ",\n"
)

// form is how a column's values travel.
type form uint8

const (
	scalarForm form = iota // numbers and times, whose text needs no protection
	textForm
	bitmapForm
	hllForm
)

func formOf(t Type) form {
	switch t.Name {
	case "BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "LARGEINT", "FLOAT", "DOUBLE", "DECIMAL", "DATE", "DATETIME":
		return scalarForm
	case "BITMAP":
		return bitmapForm
	case "HLL":
		return hllForm
	}
	return textForm
}

func (f form) isSketch() bool { return f == bitmapForm || f == hllForm }

// decoder names the function that turns base64 into a value of the form.
func (f form) decoder() string {
	return [...]string{textForm: "from_base64", bitmapForm: "bitmap_from_base64", hllForm: "hll_from_base64"}[f]
}

// field is how one column is written in a row.
type field struct {
	form          form
	before, after string // the row's punctuation
}

func fieldsOf(transport Transport, columns []*Column) []field {
	start, separator, end := "", "\t", "\n"
	if transport == MySQL {
		start, separator, end = "(", ",", ")"+sqlRowEnd
	} else if len(columns) == 1 {
		end = csvPadding + end
	}
	fields := make([]field, len(columns))
	for i, c := range columns {
		fields[i] = field{form: formOf(c.Type), after: separator}
	}
	fields[0].before, fields[len(fields)-1].after = start, end
	return fields
}

// emptySketch is an empty BITMAP and an empty HLL alike. Given no bytes at all,
// Doris may store the bitmap of the row before.
var emptySketch = []byte{0}

// AppendValue appends the value of the loader's column number i to dst. A row
// is a value or a NULL for each column in turn, and comes out as one line.
//
// Text is any bytes. A number or a time is its text, such as "-1.5" or
// "2026-01-19 08:00:00". A BITMAP or HLL is Doris's bytes, and must be valid:
// Doris hardly checks them, and a damaged one can crash a backend.
func (l *Loader) AppendValue(dst []byte, i int, value []byte) []byte {
	f := &l.fields[i]
	dst = append(dst, f.before...)
	if f.form.isSketch() && len(value) == 0 {
		value = emptySketch
	}
	switch {
	case l.inSQL:
		dst = appendLiteral(dst, f.form, value)
	case f.form != scalarForm:
		dst = dorisformat.AppendBase64(dst, value)
	case isInert(value):
		dst = append(dst, value...)
	default:
		dst = append(dst, '?') // no number or time either, so Doris fails the load
	}
	return append(dst, f.after...)
}

func appendLiteral(dst []byte, f form, value []byte) []byte {
	if !f.isSketch() && isInert(value) {
		return append(append(append(dst, '\''), value...), '\'')
	}
	dst = append(append(dst, max(f, textForm).decoder()...), "('"...)
	return append(dorisformat.AppendBase64(dst, value), "')"...)
}

// AppendNull is like [Loader.AppendValue] for a NULL.
func (l *Loader) AppendNull(dst []byte, i int) []byte {
	null := `\N`
	if l.inSQL {
		null = "NULL"
	}
	return append(append(append(dst, l.fields[i].before...), null...), l.fields[i].after...)
}

// isInert reports whether text means itself in a CSV field and in a SQL literal.
func isInert(text []byte) bool {
	for _, b := range text {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			return false
		}
	}
	return true
}
