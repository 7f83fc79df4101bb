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

// Field is how one column is written in a row, for callers that encode many rows
// at a time: as Null, or else as Before, the value and After.
type Field struct {
	Before, After, Null string
	// Protect appends a value as it must stand in the row. It is nil for numbers
	// and times, which stand as they are.
	Protect func(dst, value []byte) []byte
}

// Field returns the field of the loader's column number i.
func (l *Loader) Field(i int) Field { return l.fields[i] }

func fieldsOf(transport Transport, columns []*Column) []Field {
	start, separator, end, null := "", "\t", "\n", `\N`
	if transport == MySQL {
		start, separator, end, null = "(", ",", ")"+sqlRowEnd, "NULL"
	} else if len(columns) == 1 {
		end = csvPadding + end
	}
	fields := make([]Field, len(columns))
	for i, c := range columns {
		if i == len(columns)-1 {
			separator = end
		}
		f := formOf(c.Type).field(transport)
		fields[i] = Field{Before: start + f.Before, After: f.After + separator, Null: start + null + separator, Protect: f.Protect}
		start = ""
	}
	return fields
}

// field returns what surrounds and protects a value, without the row's punctuation.
func (f form) field(transport Transport) Field {
	switch inSQL := transport == MySQL; {
	case f.isSketch() && inSQL:
		return Field{Before: f.decoder() + "('", After: "')", Protect: appendSketch}
	case f.isSketch():
		return Field{Protect: appendSketch}
	case f == textForm && inSQL:
		return Field{Protect: appendLiteral}
	case f == textForm:
		return Field{Protect: dorisformat.AppendBase64}
	case inSQL:
		return Field{Before: "'", After: "'"}
	}
	return Field{}
}

// appendSketch takes no bytes as an empty BITMAP or HLL, which are alike. Given no
// bytes itself, Doris may store the bitmap of the row before.
func appendSketch(dst, value []byte) []byte {
	if len(value) == 0 {
		return append(dst, "AA=="...)
	}
	return dorisformat.AppendBase64(dst, value)
}

func appendLiteral(dst, text []byte) []byte {
	if isInert(text) {
		return append(append(append(dst, '\''), text...), '\'')
	}
	return append(dorisformat.AppendBase64(append(dst, "from_base64('"...), text), "')"...)
}

// AppendValue appends the value of the loader's column number i to dst. A row
// is a value or a NULL for each column in turn, and comes out as one line.
//
// Text is any bytes. A number or a time is its text, such as "-1.5" or
// "2026-01-19 08:00:00". A BITMAP or HLL is Doris's bytes, and must be valid:
// Doris hardly checks them, and a damaged one can crash a backend.
func (l *Loader) AppendValue(dst []byte, i int, value []byte) []byte {
	f := &l.fields[i]
	switch dst = append(dst, f.Before...); {
	case f.Protect != nil:
		dst = f.Protect(dst, value)
	case isInert(value):
		dst = append(dst, value...)
	default:
		dst = append(dst, '?') // no number or time either, so Doris fails the load
	}
	return append(dst, f.After...)
}

// AppendNull is like [Loader.AppendValue] for a NULL.
func (l *Loader) AppendNull(dst []byte, i int) []byte { return append(dst, l.fields[i].Null...) }

// isInert reports whether text means itself in a CSV field and in a SQL literal.
func isInert(text []byte) bool {
	for _, b := range text {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			return false
		}
	}
	return true
}
