package source

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/prefetch"
)

// The first files stay open from the survey to the scan, fewer if their footers
// are large. Those of the others are read twice, which keeps memory and descriptors flat.
const (
	keptOpen   = 32
	keptChunks = 100_000 // groups times columns
)

// Dataset is some files read as one table.
type Dataset struct {
	listing *Listing
	options Options
	ctx     context.Context // of the reads from an object store
	cancel  context.CancelCauseFunc

	members []*member
	groups  []*group // those to read, in the order in which they start
	parts   []part
	rows    int64
	pruned  Pruned

	schemas []*schema      // the distinct ones, in order of first file
	columns []column.Field // those that the job names, as batches carry them

	sparer *sparer      // nil if every column is always read
	ahead  *lookahead   // nil if every file is local
	tails  atomic.Int64 // the bytes that members keep
}

// member is a file of a dataset.
type member struct {
	*File
	schema *schema
	rows   []int64          // by group
	ranges [][]column.Range // by group, of the columns that the filters name

	mu     sync.Mutex
	opened *Opened
	tail   *prefetch.File // kept to save fetching it again
	unread int            // groups
}

func (m *member) hasRows() bool {
	return slices.ContainsFunc(m.rows, func(rows int64) bool { return rows > 0 })
}

// Pruned counts the row groups and stripes that their statistics ruled out.
type Pruned struct {
	Groups int
	Rows   int64
	ByFile map[*File]int64 // rows
}

// Survey reads the footers of some of the listed files, so that a bad one is found
// before any work is done. Given none, the dataset has columns but no rows.
func (l *Listing) Survey(ctx context.Context, files []*File) (*Dataset, error) {
	d := &Dataset{listing: l, options: l.options, pruned: Pruned{ByFile: map[*File]int64{}}}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	rowless := len(files) == 0
	if rowless {
		files = []*File{cmp.Or(l.lastFile(), l.sample)}
	}
	workers := d.options.Workers
	for _, file := range files {
		d.members = append(d.members, &member{File: file})
		if d.ahead == nil && storage.IsRemote(file.Resolved) {
			d.ahead, workers = newLookahead(d.ctx, d.options), storage.MaxRequests
		}
	}
	var known schemaSet
	sieve := newGroupSieve(d.options)
	if err := parallel.Each(ctx, len(files), workers, func(i int) error { return d.examine(i, &known, sieve) }); err != nil {
		d.Close()
		return nil, err
	}
	// Hive gives a file without rows no columns either.
	anyRows := slices.ContainsFunc(d.members, (*member).hasRows)
	for _, m := range d.members {
		if m.schema.example == "" && m.hasRows() == anyRows {
			m.schema.example = m.Path
			d.schemas = append(d.schemas, m.schema)
		}
	}
	if sieve.bind(d); !rowless {
		for _, m := range d.members {
			d.admit(m, sieve)
		}
	}
	return d, nil
}

func (d *Dataset) examine(index int, known *schemaSet, sieve *groupSieve) (err error) {
	m := d.members[index]
	if m.opened, err = m.OpenColumns(d.ctx); err != nil {
		return err
	}
	if isACID(m.opened.Fields()) && !m.vouched && !d.options.Raw {
		return refuseTable(m.Path, hiveACID)
	}
	m.schema = known.intern(newSchema(m.opened.Fields(), m.labels, d.options.ColumnNames))
	m.rows = slices.Clone(m.opened.Parts())
	if m.ranges, err = sieve.rangesOf(m); err != nil {
		return storage.Describe(m.Path, err)
	}
	if index < keptOpen && int64(index)*int64(len(m.rows))*int64(len(m.schema.fields)) < keptChunks {
		return nil
	}
	remote := m.opened.remote
	d.closeMember(m)
	if remote != nil && d.tails.Load() < d.ahead.memory {
		m.tail = remote
		d.chargeTail(remote.Held())
	}
	return nil
}

func (d *Dataset) chargeTail(bytes int64) {
	d.tails.Add(bytes)
	d.options.Budget.Charge(bytes)
}

func (d *Dataset) admit(m *member, sieve *groupSieve) {
	var firstRow int64
	for index, rows := range m.rows {
		switch {
		case rows == 0:
		case sieve.mayPass(m, index):
			g := &group{member: m, index: index, firstRow: firstRow, rows: rows, order: len(d.groups)}
			d.groups, d.parts = append(d.groups, g), append(d.parts, part{group: g})
			d.rows += rows
			m.unread++
		default:
			d.pruned.Groups++
			d.pruned.Rows += rows
			d.pruned.ByFile[m.File] += rows
		}
		firstRow += rows
	}
	if m.rows, m.ranges = nil, nil; m.unread == 0 {
		d.closeMember(m)
	}
}

// Rows returns the number of rows in all parts.
func (d *Dataset) Rows() int64 { return d.rows }

// Pruned returns what is in the files but in no part.
func (d *Dataset) Pruned() Pruned { return d.pruned }

// Parts returns the number of pieces that can be read at the same time.
func (d *Dataset) Parts() int { return len(d.parts) }

// FileOf returns the file that a part belongs to.
func (d *Dataset) FileOf(part int) *File { return d.parts[part].member.File }

// Locate returns the part that holds a row, and the row's place in it. It is for
// a dataset that has not been divided.
func (d *Dataset) Locate(row int64) (index int, within int64, ok bool) {
	for index, g := range d.groups {
		if 0 <= row && row < g.rows {
			return index, row, true
		}
		row -= g.rows
	}
	return 0, 0, false
}

// Close closes the files that are still open. No part may be in use.
func (d *Dataset) Close() {
	d.cancel(nil)
	if d.ahead != nil {
		d.ahead.opening.Wait()
		defer d.ahead.pool.Wait()
	}
	for _, g := range d.groups {
		g.free()
	}
	for _, m := range d.members {
		d.closeMember(m)
	}
}

func (d *Dataset) closeMember(m *member) {
	if m.opened != nil {
		_ = m.opened.Close() // it was only read
	}
	if m.tail != nil {
		d.chargeTail(-m.tail.Held())
	}
	m.opened, m.tail = nil, nil
}

// acquire opens a file, unless it is open for another group.
func (d *Dataset) acquire(m *member) (_ *Opened, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opened == nil {
		m.opened, err = m.reopen(d.ctx, m.tail)
	}
	return m.opened, err
}

// release closes a file after its last group.
func (d *Dataset) release(m *member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unread--; m.unread == 0 {
		d.closeMember(m)
	}
}
