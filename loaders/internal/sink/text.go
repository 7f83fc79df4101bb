package sink

import (
	"bufio"
	"fmt"
	"io"

	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
)

// lines is a format with a line of text for each row.
type lines struct {
	out     *bufio.Writer
	columns []Column
	fields  []cells.Field
	// protect returns the values of a column as they must stand in a line: text
	// itself if none of them needs a change, or else scratch.
	protect func(t column.Type, text, scratch *column.Vector) (*column.Vector, error)
}

func newLines(w io.Writer, header []byte, columns []Column) *lines {
	l := &lines{out: bufio.NewWriterSize(w, 64<<10), columns: columns}
	_, _ = l.out.Write(header) // a bufio.Writer keeps its error for the next call
	return l
}

// Encoder returns batches of a single value, which is all their lines.
func (l *lines) Encoder() Encoder {
	layout, texts := cells.NewLayout(l.fields), make([]*column.Vector, len(l.columns))
	scratch := make([]struct{ plain, protected column.Vector }, len(l.columns))
	joined := new(column.Vector)
	encoded := &column.Batch{Rows: 1, Columns: []*column.Vector{joined}}
	return func(b *column.Batch) (*column.Batch, error) {
		for i, v := range b.Columns {
			text, err := plainText(v, &scratch[i].plain)
			if err == nil {
				texts[i], err = l.protect(v.Type, text, &scratch[i].protected)
			}
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", l.columns[i].Name, err)
			}
		}
		if err := layout.Join(joined, texts); err != nil {
			return nil, err
		}
		joined.Spans = append(joined.Spans[:0], column.Span{End: uint32(len(joined.Data))})
		return encoded, nil
	}
}

func (l *lines) Write(encoded *column.Batch) error {
	_, err := l.out.Write(encoded.Columns[0].Data)
	return err
}

func (l *lines) end() error { return l.out.Flush() }

var booleans = [2]column.Span{{Start: 0, End: 5}, {Start: 5, End: 9}} // in "falsetrue"

// plainText returns the values of v as strings, with bytes and sketches in base64.
func plainText(v, scratch *column.Vector) (*column.Vector, error) {
	switch {
	case v.Type.Kind == column.String:
		return v, nil
	case v.Type.Kind == column.Binary || v.Type.IsSketch():
		return scratch, cells.Base64(scratch, v)
	}
	cells.Format(scratch, v)
	if v.Type.Kind == column.Bool {
		scratch.Data = append(scratch.Data[:0], "falsetrue"...)
		for row, word := range v.Words {
			if !v.IsNull(row) {
				scratch.Spans[row] = booleans[column.BoolWord(word != 0)]
			}
		}
	}
	return scratch, nil
}
