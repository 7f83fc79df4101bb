package orc

import (
	"slices"
	"sync"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// workspace holds all that a scan needs and that is worth keeping for the next.
// Scans of the same fields ask in the same order, so each buffer tends to get
// the job for which it has already grown.
type workspace struct {
	streams  stock[stream]
	vectors  stock[column.Vector]
	rleV1    stock[intcodec.RLEv1Decoder]
	rleV2    stock[intcodec.RLEv2Decoder]
	byteRLE  stock[intcodec.ByteRLEDecoder]
	boolRLE  stock[intcodec.BoolRLEDecoder]
	integers stock[lookahead[int64]]
	flags    stock[lookahead[bool]]
	bytes    stock[lookahead[byte]]
	ends     stock[[column.BatchRows]uint32]
	clocks   stock[column.Clock]
	scratch  []byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace { return workspaces.Get().(*workspace) }

// maxPooledBytes keeps what grew for one huge value from being held for good.
const maxPooledBytes = 32 << 20

func (w *workspace) release() {
	for _, s := range w.streams.items[:w.streams.used] {
		if cap(s.plain.buffer) > maxPooledBytes {
			return
		}
		s.file = nil
	}
	for _, v := range w.vectors.items[:w.vectors.used] {
		if 8*(cap(v.Words)+cap(v.Spans)+cap(v.Codes)) > maxPooledBytes {
			return
		}
		v.Data, v.Dict, v.Elements = nil, nil, nil // these may be borrowed
	}
	w.streams.used, w.vectors.used, w.clocks.used = 0, 0, 0
	w.rleV1.used, w.rleV2.used, w.byteRLE.used, w.boolRLE.used = 0, 0, 0, 0
	w.integers.used, w.flags.used, w.bytes.used, w.ends.used = 0, 0, 0, 0
	workspaces.Put(w)
}

func (w *workspace) stream(from source, place extent) *stream {
	s := w.streams.next()
	s.source, s.rest, s.scratch = from, place, &w.scratch
	s.packed.reset()
	s.plain.reset()
	return s
}

// stock hands out values, and keeps them to hand out again.
type stock[T any] struct {
	items []*T
	used  int
}

func (s *stock[T]) next() *T {
	if s.used == len(s.items) {
		s.items = append(s.items, new(T))
	}
	s.used++
	return s.items[s.used-1]
}

// decoder fills dst with the next values of a stream.
type decoder[T any] func(dst []T) error

// appendTo adds n values to dst. It grows dst in steps, as values turn out to
// be there, because n may be no more than the file's claim.
func (decode decoder[T]) appendTo(dst []T, n int) ([]T, error) {
	for n > 0 {
		step := min(n, max(column.BatchRows, len(dst)))
		dst = slices.Grow(dst, step)
		if err := decode(dst[len(dst):][:step]); err != nil {
			return dst, err
		}
		dst, n = dst[:len(dst)+step], n-step
	}
	return dst, nil
}

// lookahead lets values be seen before it is known how many a batch will take.
// What it returns is valid until it is next called.
type lookahead[T any] struct {
	decode decoder[T]
	values []T
	taken  int
}

func (l *lookahead[T]) reset(decode decoder[T]) *lookahead[T] {
	l.decode, l.values, l.taken = decode, l.values[:0], 0
	return l
}

func (l *lookahead[T]) peek(n int) (_ []T, err error) {
	if rest := l.values[l.taken:]; len(rest) < n {
		l.taken = 0
		if l.values, err = l.decode.appendTo(append(l.values[:0], rest...), n-len(rest)); err != nil {
			return nil, err
		}
	}
	return l.values[l.taken:][:n], nil
}

func (l *lookahead[T]) take(n int) ([]T, error) {
	values, err := l.peek(n)
	l.taken += len(values)
	return values, err
}
