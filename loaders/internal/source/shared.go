package source

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
)

const (
	lanesPerWorker = 4
	spooledColumns = 4 // in a lane
)

// sharedScan lets all workers read one group, in which neither format can seek
// without an index that writers may leave out.
//
// Its columns are split into lanes, each with one scanner. The worker that has a
// slice takes its turn at each lane, copies the slice's rows and passes the lane
// on. So one worker decodes a lane while others decode other lanes, or use rows.
// One that must wait decodes the next batch of any lane that is free.
type sharedScan struct {
	lanes     []*lane
	sliceRows int64
	slices    int
	finished  atomic.Int64 // slices
	spool     *spool       // nil if all lanes fit in memory

	mu    sync.Mutex
	freed chan struct{} // closed when a worker leaves a lane
}

type lane struct {
	fields []int
	turn   int  // the slice; guarded by the scan's mu
	busy   bool // likewise; the rest belongs to the worker that set it

	scanner column.Scanner
	err     error // io.EOF at the end
	cursor
}

// decode gets the next batch, if the last is used up.
func (l *lane) decode(g *group) {
	if l.scanner == nil && l.err == nil {
		l.scanner, l.err = l.open(g)
	}
	if l.left == 0 && l.err == nil {
		var b *column.Batch
		if b, l.err = l.scanner.Next(); l.err == nil {
			l.reset(b)
		}
	}
}

func (l *lane) open(g *group) (column.Scanner, error) {
	scanner, err := g.file.Scan(g.index, l.fields)
	if err != nil || g.shared.spool == nil || slices.ContainsFunc(l.fields, func(i int) bool { return g.file.Fields()[i].List }) {
		return scanner, err
	}
	return g.shared.spool.drain(scanner)
}

func (d *Dataset) newSharedScan(g *group, sliceRows int64) *sharedScan {
	s := &sharedScan{sliceRows: sliceRows, slices: int((g.rows-1)/sliceRows + 1), freed: make(chan struct{})}
	if d.isTooWide(g) {
		s.spool = &spool{dir: d.options.TempDir}
	}
	return s
}

// makeLanes divides the fields of a shared group, once they are chosen.
func (d *Dataset) makeLanes(g *group) {
	s, width := g.shared, (len(g.fields)-1)/(lanesPerWorker*d.options.Workers)+1
	if s.spool != nil {
		width = spooledColumns
	}
	for some := range slices.Chunk(g.fields, width) {
		s.lanes = append(s.lanes, &lane{fields: some})
	}
}

// close waits for the last slice to be used, since copies share the scanners' dictionaries.
func (s *sharedScan) close() {
	for _, l := range s.lanes {
		if l.scanner != nil {
			l.scanner.Close()
		}
	}
	s.lanes = nil
	s.spool.close()
}

// enter waits for a slice's turn at a lane.
func (s *sharedScan) enter(ctx context.Context, p part, wanted *lane) error {
	for {
		switch l, mine, freed := s.claim(wanted, p.slice); {
		case mine:
			return nil
		case l != nil:
			l.decode(p.group)
			s.leave(l, 0)
		default:
			select {
			case <-freed:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// claim takes the wanted lane if the turn is mine, or else the last with nothing
// decoded, which the worker ahead will need last.
func (s *sharedScan) claim(wanted *lane, slice int) (_ *lane, mine bool, freed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wanted.turn == slice && !wanted.busy {
		wanted.busy = true
		return wanted, true, nil
	}
	for _, l := range slices.Backward(s.lanes) {
		if !l.busy && l.left == 0 && l.err == nil {
			l.busy = true
			return l, false, nil
		}
	}
	return nil, false, s.freed
}

func (s *sharedScan) leave(l *lane, turns int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.busy, l.turn = false, l.turn+turns
	close(s.freed)
	s.freed = make(chan struct{})
}

// cursor hands out the rows of a batch in steps.
type cursor struct {
	batch *column.Batch
	left  int
	views []colfile.View
}

func (c *cursor) reset(b *column.Batch) {
	c.batch, c.left = b, b.Rows
	if len(c.views) < len(b.Columns) {
		c.views = make([]colfile.View, len(b.Columns))
	}
}

// take appends the next n rows of each column.
func (c *cursor) take(columns []*column.Vector, n int) []*column.Vector {
	from := c.batch.Rows - c.left
	c.left -= n
	for i, v := range c.batch.Columns {
		columns = append(columns, c.views[i].Of(v, from, from+n))
	}
	return columns
}

// sliceReader reads slices for one goroutine.
type sliceReader struct {
	holds []hold // by lane
	batch column.Batch
}

// hold is one worker's copy of some rows of a lane.
type hold struct {
	wanted  int64 // rows of the slice that are not yet copied
	copies  []*column.Batch
	pending []*column.Batch // of copies
	taken   []*column.Vector
	cursor
}

func (r *sliceReader) read(ctx context.Context, p part, use func(*column.Batch) error) error {
	s := p.shared
	rows := min(s.sliceRows, p.rows-int64(p.slice)*s.sliceRows)
	if more := len(s.lanes) - len(r.holds); more > 0 {
		r.holds = append(r.holds, make([]hold, more)...)
	}
	holds := r.holds[:len(s.lanes)]
	for i := range holds {
		holds[i].wanted, holds[i].pending, holds[i].left = rows, nil, 0
	}
	for ; rows > 0; rows -= int64(r.batch.Rows) {
		r.batch = column.Batch{Rows: int(min(rows, column.BatchRows)), Columns: r.batch.Columns[:0]}
		for i := range holds {
			if err := holds[i].refill(ctx, p, s.lanes[i]); err != nil {
				return err
			}
			r.batch.Rows = min(r.batch.Rows, holds[i].left)
		}
		for i := range holds {
			r.batch.Columns = holds[i].take(r.batch.Columns, r.batch.Rows)
		}
		if err := use(&r.batch); err != nil {
			return err
		}
	}
	return nil
}

// refill makes sure that the hold has a row left.
func (h *hold) refill(ctx context.Context, p part, l *lane) error {
	if h.left > 0 {
		return nil
	}
	if len(h.pending) == 0 {
		if err := p.shared.enter(ctx, p, l); err != nil {
			return err
		}
		if err := h.copyFrom(p, l); err != nil {
			return storage.Describe(p.member.Path, err)
		}
		p.shared.leave(l, int(column.BoolWord(h.wanted == 0)))
	}
	h.reset(h.pending[0])
	h.pending = h.pending[1:]
	return nil
}

// copyFrom copies the rest of the slice, unless the values are so large that some
// must be used first.
func (h *hold) copyFrom(p part, l *lane) error {
	for used, bytes := 0, 0; h.wanted > 0 && bytes <= column.BatchBytes; used++ {
		if l.decode(p.group); l.err != nil {
			return l.err
		}
		if used == len(h.copies) {
			h.copies = append(h.copies, new(column.Batch))
		}
		rows := int(min(int64(l.left), h.wanted))
		h.taken = l.take(h.taken[:0], rows)
		bytes += copyBatch(h.copies[used], rows, h.taken)
		h.pending, h.wanted = h.copies[:used+1], h.wanted-int64(rows)
	}
	if h.wanted == 0 && p.slice == p.shared.slices-1 {
		if l.decode(p.group); !errors.Is(l.err, io.EOF) { // the scanner checks that nothing is left over
			return l.err
		}
	}
	return nil
}

// copyBatch returns the bytes that it copied.
func copyBatch(dst *column.Batch, rows int, columns []*column.Vector) (bytes int) {
	dst.Rows, dst.Columns = rows, column.Resize(dst.Columns, len(columns))
	for i, v := range columns {
		bytes += copyVector(&dst.Columns[i], v)
	}
	return bytes
}

func copyVector(to **column.Vector, v *column.Vector) (bytes int) {
	if *to == nil {
		*to = new(column.Vector)
	}
	dst := *to
	if dst.Type, dst.Dict = v.Type, v.Dict; v.Elements == nil {
		dst.Elements = nil
	} else {
		bytes = copyVector(&dst.Elements, v.Elements)
	}
	dst.Words, dst.Data, dst.Spans = append(dst.Words[:0], v.Words...), append(dst.Data[:0], v.Data...), append(dst.Spans[:0], v.Spans...)
	dst.Nulls, dst.Codes, dst.Ends = append(dst.Nulls[:0], v.Nulls...), append(dst.Codes[:0], v.Codes...), append(dst.Ends[:0], v.Ends...)
	return bytes + len(v.Data) + 8*v.Len()
}
