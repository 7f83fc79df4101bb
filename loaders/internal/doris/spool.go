package doris

import (
	"context"
	"io"
	"io/fs"
	"sort"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// spool holds rows and cuts them into batches, at places that depend on the rows
// alone. One goroutine writes, while another reads any batch any number of times.
type spool struct {
	bytes             *shelf
	maxRows, maxBytes int64 // of a batch, unless it is one row
	digest            *xxh3.Hasher

	// An HTTP transport can still be reading for a moment after its request has ended.
	reading sync.RWMutex
	closed  bool

	mu      sync.Mutex
	changed chan struct{} // closed when any of these changes
	batches []batch       // all but the last are whole
	sealed  bool          // the last is whole too
}

// batch is one transaction's rows.
type batch struct {
	offset, size, rows int64
	// through is this batch and all before it.
	through ledger.Progress
	last    bool
}

func newSpool(bytes *shelf, maxRows, maxBytes int64) *spool {
	return &spool{bytes: bytes, maxRows: maxRows, maxBytes: maxBytes, digest: xxh3.New(), changed: make(chan struct{})}
}

// size is for the writer.
func (s *spool) size() int64 {
	if len(s.batches) == 0 {
		return 0
	}
	last := s.batches[len(s.batches)-1]
	return last.offset + last.size
}

// write adds rows that lie back to back.
func (s *spool) write(rows *column.Vector) error {
	if err := s.bytes.append(rows.Data); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.signal()
	for spans, data := rows.Spans, rows.Data; len(spans) > 0; {
		if len(s.batches) == 0 {
			s.batches = []batch{{through: ledger.Progress{Batches: 1}}}
		}
		b := &s.batches[len(s.batches)-1]
		n, size := s.fit(b, spans)
		_, _ = s.digest.Write(data[:size]) // it never fails
		b.size, b.rows = b.size+size, b.rows+n
		b.through.Rows, b.through.Digest = b.through.Rows+n, s.digest.Sum64()
		if spans, data = spans[n:], data[size:]; len(spans) > 0 {
			s.batches = append(s.batches, batch{offset: b.offset + b.size, through: ledger.Progress{Batches: len(s.batches) + 1, Rows: b.through.Rows}})
		}
	}
	return nil
}

// fit returns how many of some rows go in a batch, and their size.
func (s *spool) fit(b *batch, spans []column.Span) (rows, size int64) {
	sizeOf := func(rows int) int64 { return int64(spans[rows-1].End - spans[0].Start) }
	most := int(min(int64(len(spans)), s.maxRows-b.rows))
	n := sort.Search(most, func(i int) bool { return b.size+sizeOf(i+1) > s.maxBytes })
	if b.rows == 0 {
		n = max(n, 1)
	}
	if n == 0 {
		return 0, 0
	}
	return int64(n), sizeOf(n)
}

// seal says that there are no more rows, and that they may be committed.
func (s *spool) seal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sealed = true; len(s.batches) > 0 {
		s.batches[len(s.batches)-1].last = true
	}
	s.signal()
}

func (s *spool) signal() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// await returns once ready, which runs under the lock, reports true.
func (s *spool) await(ctx context.Context, ready func() bool) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		done, changed := ready(), s.changed
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (s *spool) isWhole(index int) bool { return s.sealed || index+1 < len(s.batches) }

// has waits until it is known whether there is a batch.
func (s *spool) has(ctx context.Context, index int) (has bool, err error) {
	err = s.await(ctx, func() bool {
		has = index < len(s.batches)
		return has || s.sealed
	})
	return has, err
}

// whole waits for all of a batch.
func (s *spool) whole(ctx context.Context, index int) (b batch, err error) {
	err = s.await(ctx, func() bool {
		b = s.batches[index]
		return s.isWhole(index)
	})
	return b, err
}

// all waits for the seal, and returns the batches.
func (s *spool) all(ctx context.Context) (batches []batch, err error) {
	err = s.await(ctx, func() bool {
		batches = s.batches
		return s.sealed
	})
	return batches, err
}

// body returns a batch to send. If it is not whole yet, reading it waits for its rows.
func (s *spool) body(ctx context.Context, index int) connector.Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	body := connector.Batch{Data: batchReader{ctx, s, index}, Rows: connector.Unknown, Size: connector.Unknown}
	if s.isWhole(index) {
		body.Rows, body.Size = s.batches[index].rows, s.batches[index].size
	}
	return body
}

type batchReader struct {
	ctx   context.Context
	spool *spool
	index int
}

func (r batchReader) ReadAt(p []byte, offset int64) (n int, err error) {
	var b batch
	err = r.spool.await(r.ctx, func() bool {
		b = r.spool.batches[r.index]
		return b.size >= offset+int64(len(p)) || r.spool.isWhole(r.index)
	})
	if err != nil {
		return 0, err
	}
	n = int(min(int64(len(p)), max(b.size-offset, 0)))
	if err := r.spool.read(p[:n], b.offset+offset); err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (s *spool) read(p []byte, at int64) error {
	s.reading.RLock()
	defer s.reading.RUnlock()
	if s.closed {
		return fs.ErrClosed
	}
	return s.bytes.read(p, at)
}

func (s *spool) close() {
	s.reading.Lock()
	defer s.reading.Unlock()
	s.closed = true
	s.bytes.close()
}
