package orc

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// reader decodes the values of a column in one stripe.
type reader interface {
	// fit says how many of the next n values belong in one batch: all of them
	// unless they are large, and at least one unless n is zero.
	fit(n int) (int, error)
	// read puts the next n values in v, which has just been reset.
	read(v *column.Vector, n int) error
}

type scanner struct {
	file      *File
	part      int
	fields    []int
	readers   []reader
	rest      int64 // rows
	batch     column.Batch
	workspace *workspace
	err       error
}

// Scan reads one stripe. It touches only the streams of the given fields.
func (f *File) Scan(part int, fields []int) (column.Scanner, error) {
	for _, i := range fields {
		if why := f.fields[i].Unreadable; why != "" {
			return nil, fmt.Errorf("column %s cannot be read: %s", f.nameOf(i), why)
		}
	}
	s := &scanner{file: f, part: part, fields: fields, rest: int64(f.footer.stripes[part].rows), workspace: newWorkspace()}
	if len(fields) > 0 && s.rest > 0 {
		if err := s.openReaders(); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (f *File) nameOf(field int) string {
	return fmt.Sprintf("%q", strings.Join(f.fields[field].Path, "."))
}

func (s *scanner) openReaders() error {
	footer, err := s.file.readStripeFooter(s.part)
	if err != nil {
		return err
	}
	stripe := stripe{s.file, footer, s.workspace}
	for i, field := range s.fields {
		r, err := stripe.fieldReader(field)
		if err != nil {
			return s.blame(i, err)
		}
		s.readers = append(s.readers, r)
		s.batch.Columns = append(s.batch.Columns, s.workspace.vectors.next())
	}
	return nil
}

func (s *scanner) blame(i int, err error) error {
	return fmt.Errorf("column %s, stripe %d: %w", s.file.nameOf(s.fields[i]), s.part, err)
}

func (s *scanner) Next() (*column.Batch, error) {
	if s.err == nil {
		s.err = s.fill()
	}
	if s.err != nil {
		return nil, s.err
	}
	return &s.batch, nil
}

func (s *scanner) fill() (err error) {
	if s.rest == 0 {
		return io.EOF
	}
	rows := int(min(s.rest, column.BatchRows))
	for i, r := range s.readers {
		if rows, err = r.fit(rows); err != nil {
			return s.blame(i, err)
		}
	}
	for i, r := range s.readers {
		v := s.batch.Columns[i]
		v.Reset(s.file.fields[s.fields[i]].Type)
		if err := r.read(v, rows); err != nil {
			return s.blame(i, err)
		}
	}
	s.batch.Rows = rows
	s.rest -= int64(rows)
	return nil
}

func (s *scanner) Close() {
	if s.workspace != nil {
		s.workspace.release()
		s.workspace, s.err = nil, errors.New("the scanner is closed")
	}
}
