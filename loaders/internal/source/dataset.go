package source

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// keptOpen is how many files stay open from the survey to the scan. The footers
// of the others are read twice, which keeps memory and descriptors flat.
const keptOpen = 32

// Dataset is some files read as one table.
type Dataset struct {
	zone    *time.Location
	members []*member
	parts   []part
	rows    int64

	schemas []*schema      // the distinct ones, in order of first file
	columns []column.Field // those that the job names, as batches carry them
}

// member is a file of a dataset.
type member struct {
	*File
	schema *schema
	parts  []int64

	mu     sync.Mutex
	opened *Opened
	unread int // parts
}

type part struct {
	member   *member
	index    int
	firstRow int64
}

// Survey reads the footer of every file, so that a bad one is found before any
// work is done. Instants will be read as the time in zone.
func Survey(ctx context.Context, files []*File, zone *time.Location, workers int) (*Dataset, error) {
	d := &Dataset{zone: zone}
	for _, file := range files {
		d.members = append(d.members, &member{File: file})
	}
	var known schemaSet
	err := parallel.Each(ctx, len(files), workers, func(i int) error {
		m := d.members[i]
		opened, err := m.Open()
		if err != nil {
			return err
		}
		m.schema, m.parts = known.intern(opened.Fields()), slices.Clone(opened.Parts())
		if i < keptOpen {
			m.opened = opened
			return nil
		}
		return opened.Close()
	})
	if err != nil {
		d.Close()
		return nil, err
	}
	for _, m := range d.members {
		d.admit(m)
	}
	return d, nil
}

func (d *Dataset) admit(m *member) {
	if m.schema.example == "" {
		m.schema.example = m.Path
		d.schemas = append(d.schemas, m.schema)
	}
	var firstRow int64
	for index, rows := range m.parts {
		if rows > 0 {
			d.parts = append(d.parts, part{m, index, firstRow})
			m.unread++
			firstRow += rows
		}
	}
	d.rows += firstRow
}

// Rows returns the number of rows in all files.
func (d *Dataset) Rows() int64 { return d.rows }

// Parts returns the number of pieces that can be read at the same time.
func (d *Dataset) Parts() int { return len(d.parts) }

// FileOf returns the file that a part belongs to.
func (d *Dataset) FileOf(part int) *File { return d.parts[part].member.File }

// Locate returns the part that holds a row, and the row's place in it.
func (d *Dataset) Locate(row int64) (index int, within int64, ok bool) {
	for index, p := range d.parts {
		rows := p.member.parts[p.index]
		if 0 <= row && row < rows {
			return index, row, true
		}
		row -= rows
	}
	return 0, 0, false
}

// Close closes the files that are still open.
func (d *Dataset) Close() {
	for _, m := range d.members {
		if m.opened != nil {
			_ = m.opened.Close() // it was only read
			m.opened = nil
		}
	}
}

// acquire opens the file, unless it is open for another part.
func (m *member) acquire() (file column.File, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opened == nil {
		m.opened, err = m.Open()
	}
	return m.opened, err
}

// release closes the file after its last part.
func (m *member) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unread--; m.unread == 0 {
		_ = m.opened.Close() // it was only read
		m.opened = nil
	}
}
