package prefetch

import (
	"errors"
	"io"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
)

// tailSize is how much of a file's end is kept. That is most footers, and all of
// a small file, for one request.
const tailSize = 64 << 10

// File is a remote file. It may be read concurrently.
type File struct {
	remote     io.ReaderAt
	tail       []byte
	tailOffset int64

	mu    sync.Mutex
	plans []*Plan // replaced, never changed
}

// Open fetches the end of a file.
func Open(remote io.ReaderAt, size int64) (*File, error) {
	f := &File{remote: remote, tail: make([]byte, min(size, tailSize)), tailOffset: max(size-tailSize, 0)}
	return f, colfile.ReadAt(remote, f.tail, f.tailOffset)
}

// Held returns the bytes that the file keeps in memory, besides those of its plans.
func (f *File) Held() int64 { return int64(len(f.tail)) }

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("a read starts before the file")
	}
	for n < len(dst) && err == nil {
		var more int
		more, err = f.readSome(dst[n:], offset+int64(n))
		n += more
	}
	return n, err
}

func (f *File) readSome(dst []byte, offset int64) (int, error) {
	switch within := offset - f.tailOffset; {
	case within >= int64(len(f.tail)):
		return 0, io.EOF
	case within >= 0:
		return copy(dst, f.tail[within:]), nil
	}
	f.mu.Lock()
	plans := f.plans
	f.mu.Unlock()
	for _, plan := range plans {
		if n, err := plan.read(dst, offset); n > 0 || err != nil {
			return n, err
		}
	}
	return f.remote.ReadAt(dst[:min(int64(len(dst)), f.tailOffset-offset)], offset)
}

// beforeTail returns the parts of extents that are in the file and not at hand.
func (f *File) beforeTail(extents []column.Extent) (kept []column.Extent) {
	for _, e := range extents {
		if e.Length = min(e.Length, f.tailOffset-e.Offset); e.Offset >= 0 && e.Length > 0 {
			kept = append(kept, e)
		}
	}
	return kept
}
