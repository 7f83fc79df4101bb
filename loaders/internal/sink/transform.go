package sink

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
)

const transformNull = `\N`

// Transform is a sink that writes the rows of a TRANSFORM script, for Spark SQL or Hive.
// They leave as they come: it is the exit code that tells the reader whether they count.
type Transform struct{ *lines }

// NewTransform returns a sink that writes to w.
func NewTransform(w io.Writer, columns []Column) Transform {
	l := newLines(w, nil, columns)
	for i := range columns {
		after := "\t"
		if i == len(columns)-1 {
			after = "\n"
		}
		l.fields = append(l.fields, cells.Field{After: after, Null: transformNull + after})
	}
	l.protect = checkTransform
	return Transform{l}
}

// Commit implements [Sink].
func (t Transform) Commit() error { return t.end() }

// Abort implements [Sink].
func (Transform) Abort() {}

var transformSpecials = cells.Specials{Marks: [3]byte{'\\', '\\', '\\'}, NonASCII: true}

// checkTransform refuses the text that would arrive as something else, since the
// protocol has no escapes.
func checkTransform(t column.Type, text, _ *column.Vector) (*column.Vector, error) {
	if t.Kind != column.String || !transformSpecials.In(text) {
		return text, nil
	}
	for row := range text.Spans {
		var fault string
		switch value := text.Bytes(row); {
		case bytes.ContainsAny(value, "\t\n\r"):
			fault = "has a tab or a line break"
		case string(value) == transformNull:
			fault = "would be read as NULL"
		case !utf8.Valid(value):
			fault = "is not UTF-8"
		default:
			continue
		}
		return nil, fmt.Errorf("%.40q %s, so TRANSFORM cannot carry it; send the column through hex(), and unhex() it afterwards", text.Bytes(row), fault)
	}
	return text, nil
}
