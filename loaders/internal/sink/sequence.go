package sink

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
)

const (
	// maxBacklogBytes is enough for each worker to finish a task behind the head.
	maxBacklogBytes = 128 << 20
	// shortBacklogBytes is the limit for a worker that has run further ahead, or has a huge
	// value. Waiting then costs less than touching fresh memory for a copy.
	shortBacklogBytes = 8 << 20
)

// Sequence takes the rows of numbered tasks to a sink in the order of their
// numbers, while workers do the tasks at the same time.
//
// The worker with the first unfinished task, the head, writes straight through.
// The others put copies in a backlog, and wait when all backlogs together would be
// too large. Tasks must be started in order, so the head never waits.
type Sequence struct {
	sink   Sink
	budget *memory.Budget
	rows   atomic.Int64

	mu      sync.Mutex
	changed chan struct{} // closed when the head moves or the backlogs shrink
	head    int
	writers int
	ended   map[int][]*held // the backlogs of finished tasks behind the head
	bytes   int64           // in all backlogs
	spare   []*held
}

// held is a copy of an encoded batch.
type held struct {
	column.Batch
	bytes int64
}

// NewSequence returns a sequence that starts at task zero.
func NewSequence(sink Sink, budget *memory.Budget) *Sequence {
	return &Sequence{sink: sink, budget: budget, changed: make(chan struct{}), ended: map[int][]*held{}}
}

// Rows returns the number of rows taken.
func (s *Sequence) Rows() int64 { return s.rows.Load() }

// Close gives back the memory of what was never written.
func (s *Sequence) Close() {
	s.budget.Charge(-s.bytes)
	s.bytes = 0
}

// Writer is one worker's way into a sequence.
type Writer struct {
	*Sequence
	encode  Encoder
	backlog []*held

	flat, piece   column.Batch
	flats, pieces []column.Vector
}

// Writer returns a writer for the use of one goroutine.
func (s *Sequence) Writer() *Writer {
	s.mu.Lock()
	s.writers++
	s.mu.Unlock()
	return &Writer{Sequence: s, encode: s.sink.Encoder()}
}

// Write takes the next rows of a task.
func (w *Writer) Write(ctx context.Context, task int, b *column.Batch) error {
	w.rows.Add(int64(b.Rows))
	w.flatten(b)
	for start := 0; start < b.Rows; start += w.piece.Rows {
		w.cut(start)
		encoded, err := w.encode(&w.piece)
		if err == nil {
			err = w.deliver(ctx, task, encoded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) flatten(b *column.Batch) {
	if n := len(b.Columns); w.flats == nil {
		w.flats, w.pieces = make([]column.Vector, n), make([]column.Vector, n)
		w.flat.Columns, w.piece.Columns = make([]*column.Vector, n), make([]*column.Vector, n)
	}
	w.flat.Rows = b.Rows
	for i, v := range b.Columns {
		w.flat.Columns[i] = v.Flat(&w.flats[i])
	}
}

// cut makes the piece from row start on. Rows that share a large dictionary entry
// can be far larger than their batch.
func (w *Writer) cut(start int) {
	end, _ := reach(&w.flat, start, w.flat.Rows, column.BatchBytes)
	w.piece.Rows = end - start
	for i, v := range w.flat.Columns {
		w.piece.Columns[i] = &w.pieces[i]
		w.pieces[i].Slice(v, start, end)
	}
}

func (w *Writer) deliver(ctx context.Context, task int, encoded *column.Batch) error {
	size := 0
	for _, v := range encoded.Columns {
		size += dataBytes(v, 0, encoded.Rows)
	}
	w.mu.Lock()
	for task != w.head && !w.canHold(task, size) {
		changed := w.changed
		w.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		w.mu.Lock()
	}
	isHead := task == w.head
	w.mu.Unlock()
	if !isHead {
		w.backlog = append(w.backlog, w.hold(encoded))
		return nil
	}
	if err := w.drain(); err != nil {
		return err
	}
	return w.sink.Write(encoded)
}

func (s *Sequence) canHold(task, size int) bool {
	room := min(s.budget.Limit()/16, maxBacklogBytes)
	if task >= s.head+s.writers || size > column.BatchBytes {
		room = min(room, shortBacklogBytes)
	}
	return s.bytes+int64(size) < room
}

// End says that a task has no more rows. It must be called for every task.
func (w *Writer) End(task int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if task != w.head {
		w.ended[task], w.backlog = w.backlog, nil
		return nil
	}
	for ended := true; ended; {
		if err := w.drainUnlocked(); err != nil {
			return err
		}
		w.head++
		w.backlog, ended = w.ended[w.head]
		delete(w.ended, w.head)
	}
	w.signal()
	return nil
}

func (w *Writer) drainUnlocked() error {
	w.mu.Unlock()
	defer w.mu.Lock() // also after a panic, or the caller's Unlock would be fatal
	return w.drain()
}

func (w *Writer) drain() error {
	for ; len(w.backlog) > 0; w.backlog = w.backlog[1:] {
		if err := w.sink.Write(&w.backlog[0].Batch); err != nil {
			return err
		}
		w.release(w.backlog[0])
	}
	return nil
}

func (s *Sequence) hold(b *column.Batch) *held {
	s.mu.Lock()
	h := new(held)
	if last := len(s.spare) - 1; last >= 0 {
		h, s.spare = s.spare[last], s.spare[:last]
	}
	s.mu.Unlock()

	h.Rows, h.bytes = b.Rows, 0
	for i, v := range b.Columns {
		if i == len(h.Columns) {
			h.Columns = append(h.Columns, new(column.Vector))
		}
		h.Columns[i].Reset(v.Type)
		h.Columns[i].Append(v)
		h.bytes += h.Columns[i].Size()
	}
	s.budget.Charge(h.bytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytes += h.bytes
	return h
}

func (s *Sequence) release(h *held) {
	s.budget.Charge(-h.bytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes -= h.bytes; h.bytes <= shortBacklogBytes {
		s.spare = append(s.spare, h)
	}
	s.signal()
}

func (s *Sequence) signal() {
	close(s.changed)
	s.changed = make(chan struct{})
}
