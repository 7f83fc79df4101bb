package sink

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/scratch"
)

// A table holds so much, to size its columns and to sort. More waits in a file.
const (
	heldRows  = 100_000
	heldBytes = 32 << 20
	// widestCell keeps one long value from padding every row.
	widestCell = 80
)

// Table is a sink that prints rows for a person. It prints nothing before Commit.
type Table struct {
	out     io.Writer
	columns []Column
	sortBy  []int
	tempDir string

	held      []*column.Vector // for sketches, their counts
	heldRows  int
	heldBytes int

	widths []int
	cell   []byte
	lines  *bufio.Writer
	spool  *os.File
}

// NewTable returns a table that is sorted by the columns sortBy, unless it is very long.
func NewTable(out io.Writer, columns []Column, sortBy []int, tempDir string) *Table {
	t := &Table{out: out, columns: columns, sortBy: sortBy, tempDir: tempDir}
	for _, c := range columns {
		t.held = append(t.held, &column.Vector{Type: shownType(c.Type)})
	}
	return t
}

func shownType(t column.Type) column.Type {
	if t.IsSketch() {
		return column.Type{Kind: column.Uint64}
	}
	return t
}

// Encoder replaces each sketch by its count.
func (t *Table) Encoder() Encoder {
	counts, shown := make([]column.Vector, len(t.columns)), new(column.Batch)
	return func(b *column.Batch) (*column.Batch, error) {
		shown.Rows, shown.Columns = b.Rows, append(shown.Columns[:0], b.Columns...)
		for i, v := range b.Columns {
			if !v.Type.IsSketch() {
				continue
			}
			shown.Columns[i] = &counts[i]
			counts[i].Reset(shownType(v.Type))
			for row := range b.Rows {
				if v.IsNull(row) {
					counts[i].AppendNull()
					continue
				}
				count, err := expr.Cardinality(v.Type.Kind, v.Bytes(row))
				if err != nil {
					return nil, err
				}
				counts[i].AppendWord(int64(count))
			}
		}
		return shown, nil
	}
}

// Write implements [Sink].
func (t *Table) Write(b *column.Batch) (err error) {
	var piece column.Vector
	start := 0
	if t.spool == nil {
		var bytes int
		start, bytes = reach(b, 0, min(b.Rows, heldRows-t.heldRows), heldBytes-t.heldBytes)
		t.heldBytes += bytes
		for i, v := range b.Columns {
			piece.Slice(v, 0, start)
			t.held[i].Append(&piece)
		}
		if t.heldRows += start; start == b.Rows {
			return nil
		}
		if t.spool, err = scratch.Create(t.tempDir); err != nil {
			return err
		}
		t.printHeld(t.spool, nil)
	}
	for row := start; row < b.Rows; row++ {
		t.printRow(b.Columns, row)
	}
	return t.lines.Flush()
}

// Commit implements [Sink].
func (t *Table) Commit() error {
	if t.spool == nil {
		t.printHeld(t.out, t.sortBy)
		return t.lines.Flush()
	}
	defer t.Abort()
	_, seekErr := t.spool.Seek(0, io.SeekStart)
	_, err := io.Copy(t.out, t.spool)
	return errors.Join(seekErr, err)
}

// Abort implements [Sink].
func (t *Table) Abort() {
	if t.spool != nil {
		_ = t.spool.Close()
	}
}

func (t *Table) printHeld(w io.Writer, sortBy []int) {
	order := make([]int, t.heldRows)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(x, y int) (order int) {
		for _, c := range sortBy {
			order = cmp.Or(order, t.held[c].Compare(x, y))
		}
		return order
	})
	t.widths, t.lines = make([]int, len(t.columns)), bufio.NewWriterSize(w, 64<<10)
	name := func(dst []byte, i int) []byte { return printable.Append(dst, []byte(t.columns[i].Name)) }
	for i := range t.columns {
		widest := printable.Width(name(nil, i))
		for row := range t.heldRows {
			t.cell = t.appendCell(t.cell[:0], t.held, i, row)
			widest = max(widest, printable.Width(t.cell))
		}
		t.widths[i] = min(widest, widestCell)
	}
	t.printLine(name)
	for _, row := range order {
		t.printRow(t.held, row)
	}
}

func (t *Table) printRow(columns []*column.Vector, row int) {
	t.printLine(func(dst []byte, i int) []byte { return t.appendCell(dst, columns, i, row) })
}

func (t *Table) appendCell(dst []byte, columns []*column.Vector, i, row int) []byte {
	switch v, kind := columns[i], t.columns[i].Type.Kind; {
	case v.IsNull(row):
		return append(dst, "NULL"...)
	case kind == column.Bitmap:
		return append(v.AppendText(append(dst, "bitmap("...), row), ')')
	case kind == column.HLL:
		return append(v.AppendText(append(dst, "hll("...), row), ')')
	case kind == column.Bool:
		return strconv.AppendBool(dst, v.Words[row] != 0)
	case v.Type.IsText():
		return printable.Append(dst, v.Bytes(row))
	default:
		return v.AppendText(dst, row)
	}
}

var spaces = strings.Repeat(" ", widestCell)

// printLine aligns numbers to the right, and the rest to the left.
func (t *Table) printLine(appendCell func(dst []byte, i int) []byte) {
	line := t.lines.AvailableBuffer()
	for i, width := range t.widths {
		if i > 0 {
			line = append(line, "  "...)
		}
		t.cell = appendCell(t.cell[:0], i)
		padding := spaces[:max(width-printable.Width(t.cell), 0)]
		switch kind := t.held[i].Type.Kind; {
		case column.Int8 <= kind && kind <= column.Decimal:
			line = append(append(line, padding...), t.cell...)
		case i < len(t.widths)-1:
			line = append(append(line, t.cell...), padding...)
		default:
			line = append(line, t.cell...)
		}
	}
	_, _ = t.lines.Write(append(line, '\n')) // Flush reports the error
}
