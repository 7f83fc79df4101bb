package dictionary

import (
	"cmp"
	"fmt"
	"os"
	"sync"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/scratch"
)

// spool keeps bytes for a later phase: the first in memory, up to an eighth of the
// budget, and the rest in a temporary file. It may be used concurrently.
type spool struct {
	resources *Resources

	mu       sync.Mutex
	blocks   [][]byte // each at its full length, so that readers need no lock
	inMemory int64
	file     *os.File
	onDisk   int64
	failure  error // the first of put
}

// extent is the place of one or more bytes in a spool.
type extent struct{ offset, length int64 }

// short reports whether the budget's other users have left little of it.
func short(budget *memory.Budget) bool { return budget.Used() > budget.Limit()/4*3 }

func (s *spool) put(data []byte) (_ extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.failure = cmp.Or(s.failure, err) }()
	budget := s.resources.Budget
	e := extent{s.inMemory + s.onDisk, int64(len(data))}
	if s.file == nil && s.inMemory+e.length <= budget.Limit()/8 && !short(budget) {
		for len(data) > 0 {
			start := s.inMemory % memory.BlockSize
			if start == 0 {
				s.blocks = append(s.blocks, budget.Take()[:memory.BlockSize])
			}
			n := copy(s.blocks[len(s.blocks)-1][start:], data)
			data, s.inMemory = data[n:], s.inMemory+int64(n)
		}
		return e, nil
	}
	if s.file == nil {
		file, err := scratch.Create(s.resources.TempDir)
		if err != nil {
			return e, err
		}
		s.file = file
	}
	if _, err := s.file.WriteAt(data, s.onDisk); err != nil {
		return e, fmt.Errorf("spilling keys that do not fit in memory (see --memory and --temp-dir): %w", err)
	}
	s.onDisk += e.length
	return e, nil
}

// get returns the bytes of an extent, in the memory of buffer.
func (s *spool) get(buffer []byte, e extent) ([]byte, error) {
	s.mu.Lock()
	blocks, inMemory, file := s.blocks, s.inMemory, s.file
	s.mu.Unlock()
	buffer = column.Resize(buffer, int(e.length))
	if e.offset >= inMemory {
		if _, err := file.ReadAt(buffer, e.offset-inMemory); err != nil {
			return nil, fmt.Errorf("reading back spilled keys: %w", err)
		}
		return buffer, nil
	}
	for rest, at := buffer, e.offset; len(rest) > 0; {
		n := copy(rest, blocks[at/memory.BlockSize][at%memory.BlockSize:])
		rest, at = rest[n:], at+int64(n)
	}
	return buffer, nil
}

// free gives back the spool's memory and file. It may be called again.
func (s *spool) free() {
	s.resources.Budget.Give(s.blocks)
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
	s.blocks, s.file = nil, nil
}

// framer moves lists of numbers in and out of spools, bit-packed.
type framer[T uint32 | uint64] struct{ buffer []byte }

func (f *framer[T]) put(s *spool, values []T) (extent, error) {
	f.buffer = intcodec.AppendFOR(f.buffer[:0], values)
	return s.put(f.buffer)
}

// get returns the start of dst, which must have room, holding a frame's values.
func (f *framer[T]) get(dst []T, s *spool, e extent) (_ []T, err error) {
	if f.buffer, err = s.get(f.buffer, e); err != nil {
		return nil, err
	}
	n, _, err := intcodec.DecodeFOR(dst[:cap(dst)], f.buffer)
	return dst[:n], err
}

// account charges a budget for memory on the heap.
type account struct{ charged int64 }

func (a *account) set(budget *memory.Budget, bytes int64) {
	budget.Charge(bytes - a.charged)
	a.charged = bytes
}
