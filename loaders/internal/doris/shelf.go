package doris

import (
	"fmt"
	"os"
	"sort"
	"sync"

	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/scratch"
)

// ownBytes is how much a shelf holds in memory of its own.
const ownBytes = 16 << 20

// shelf holds bytes that one goroutine appends, while others read those already there.
//
// Past its own memory it takes the blocks that grouping gives back as it finishes, which
// cost nothing, and only when there are none a temporary file, each new page of which
// costs more than encoding the rows in it.
type shelf struct {
	dir    string
	budget *memory.Budget // or nil
	size   int64
	filed  int64
	lent   [][]byte // by the budget

	mu      sync.Mutex
	file    *os.File
	extents []extent
}

// extent is the bytes from start up to the next extent: in a block or else in the file.
type extent struct {
	start  int64
	block  []byte
	offset int64 // in the file
}

func (s *shelf) append(data []byte) error {
	for len(data) > 0 {
		var last extent
		if len(s.extents) > 0 {
			last = s.extents[len(s.extents)-1]
		}
		if used := s.size - last.start; used < int64(len(last.block)) {
			n := copy(last.block[used:], data)
			s.size, data = s.size+int64(n), data[n:]
			continue
		}
		if block := s.block(); block != nil {
			s.extend(extent{start: s.size, block: block[:cap(block)]})
			continue
		}
		if last.block != nil {
			s.extend(extent{start: s.size, offset: s.filed})
		}
		return s.appendToFile(data)
	}
	return nil
}

func (s *shelf) block() []byte {
	if s.size < ownBytes {
		return make([]byte, memory.BlockSize)
	}
	if s.budget == nil {
		return nil
	}
	block := s.budget.Spare()
	if block != nil {
		s.lent = append(s.lent, block)
	}
	return block
}

func (s *shelf) extend(e extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.extents = append(s.extents, e)
}

func (s *shelf) appendToFile(data []byte) error {
	if s.file == nil {
		file, err := scratch.Create(s.dir)
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.file = file
		s.mu.Unlock()
	}
	if _, err := s.file.Write(data); err != nil {
		return fmt.Errorf("holding the rows in a temporary file (--temp-dir chooses the folder): %w", err)
	}
	s.size, s.filed = s.size+int64(len(data)), s.filed+int64(len(data))
	return nil
}

// read fills p with bytes that have been appended.
func (s *shelf) read(p []byte, at int64) error {
	s.mu.Lock()
	extents, file := s.extents, s.file
	s.mu.Unlock()
	for i := sort.Search(len(extents), func(i int) bool { return extents[i].start > at }) - 1; len(p) > 0; i++ {
		e, n := extents[i], int64(len(p))
		if i+1 < len(extents) {
			n = min(n, extents[i+1].start-at)
		}
		if e.block != nil {
			copy(p[:n], e.block[at-e.start:])
		} else if _, err := file.ReadAt(p[:n], e.offset+at-e.start); err != nil {
			// Not wrapped: the end of the file must not pass for the end of the rows.
			return fmt.Errorf("reading the rows from their temporary file: %s", err.Error())
		}
		p, at = p[n:], at+n
	}
	return nil
}

// close must come after the last read. It may be repeated.
func (s *shelf) close() {
	if s.file != nil {
		s.file.Close()
	}
	if s.lent != nil {
		s.budget.Give(s.lent)
	}
	s.file, s.lent, s.extents = nil, nil, nil
}
