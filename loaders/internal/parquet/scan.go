package parquet

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
)

// maxPooledBytes keeps the buffers of one huge page from being held for good.
const maxPooledBytes = 32 << 20

var columnReaders = sync.Pool{New: func() any { return new(columnReader) }}

type scanner struct {
	group   int
	left    int64 // rows
	columns []*columnReader
	batch   column.Batch
	err     error
}

// Scan reads the given fields of one row group. It touches no other column's bytes.
func (f *File) Scan(part int, fields []int) (column.Scanner, error) {
	s := &scanner{group: part, left: f.parts[part]}
	s.batch.Columns = make([]*column.Vector, len(fields))
	for _, field := range fields {
		if err := s.addColumn(f, &f.leaves[field]); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Forecast gives the chunk of each field.
func (f *File) Forecast(part int, fields []int) []column.Extent {
	extents := make([]column.Extent, len(fields))
	for i, field := range fields {
		meta := &f.footer.RowGroups[part].Chunks[f.leaves[field].chunk].Meta
		extents[i] = column.Extent{Offset: meta.start(), Length: meta.Bytes}
	}
	return extents
}

func (s *scanner) addColumn(f *File, l *leaf) error {
	if l.Unreadable != "" {
		return fmt.Errorf("column %q cannot be read: %s", l.name(), l.Unreadable)
	}
	if s.left == 0 {
		return nil // writers leave the chunks of an empty row group half filled in
	}
	c := columnReaders.Get().(*columnReader)
	c.pending, c.starts = 0, nil
	s.columns = append(s.columns, c)
	if err := c.reset(f, l, &f.footer.RowGroups[s.group]); err != nil {
		return fmt.Errorf("column %q, row group %d: %w", l.name(), s.group, err)
	}
	return nil
}

// Next returns at least one row, or io.EOF after the last.
func (s *scanner) Next() (*column.Batch, error) {
	if s.err == nil {
		s.err = s.readBatch()
	}
	if s.err != nil {
		return nil, s.err
	}
	return &s.batch, nil
}

func (s *scanner) readBatch() error {
	if s.left == 0 {
		for _, c := range s.columns {
			if !c.exhausted() {
				return s.locate(c, errors.New("it has more rows than its row group"))
			}
		}
		return io.EOF
	}
	// Using up pending rows first brings the columns back into step.
	rows := int(min(s.left, column.BatchRows))
	for _, c := range s.columns {
		if c.pending > 0 {
			rows = min(rows, c.pending)
		}
	}
	for _, c := range s.columns {
		if c.pending == 0 {
			if err := c.fill(rows); err != nil {
				return s.locate(c, err)
			}
			rows = c.pending
		}
	}
	for i, c := range s.columns {
		s.batch.Columns[i] = c.take(rows)
	}
	s.batch.Rows = rows
	s.left -= int64(rows)
	return nil
}

func (s *scanner) locate(c *columnReader, err error) error {
	return fmt.Errorf("column %q, row group %d, page %d: %w", c.leaf.name(), s.group, c.pages.number, err)
}

// Close frees the scanner's buffers for reuse.
func (s *scanner) Close() {
	for _, c := range s.columns {
		c.leaf, c.pages.source = nil, nil
		if int64(cap(c.pages.window)+cap(c.pages.expanded))+c.joined.Size() <= maxPooledBytes {
			columnReaders.Put(c)
		}
	}
	s.columns, s.err = nil, errors.New("the scanner is closed")
}
