package sink

import (
	"bufio"
	"io"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

// lines is a format with a line of text for each row.
type lines struct {
	out       *bufio.Writer
	appendRow func(dst []byte, columns []*column.Vector, row int) ([]byte, error)
}

func newLines(w io.Writer, header []byte) *lines {
	l := &lines{out: bufio.NewWriterSize(w, 64<<10)}
	_, _ = l.out.Write(header) // a bufio.Writer keeps its error for the next call
	return l
}

func (l *lines) Encoder() Encoder { return Rows(l.appendRow) }

func (l *lines) Write(encoded *column.Batch) error {
	_, err := l.out.Write(encoded.Columns[0].Data)
	return err
}

func (l *lines) end() error { return l.out.Flush() }

// isBinary reports whether text formats write values of this type in base64.
func isBinary(t column.Type) bool { return t.IsSketch() || t.Kind == column.Binary }

// appendPlain appends a value that is not a string, in characters that no format
// has to escape.
func appendPlain(dst []byte, v *column.Vector, row int) []byte {
	switch {
	case isBinary(v.Type):
		return dorisformat.AppendBase64(dst, v.Bytes(row))
	case v.Type.Kind != column.Bool:
		return v.AppendText(dst, row)
	case v.Words[row] != 0:
		return append(dst, "true"...)
	}
	return append(dst, "false"...)
}
