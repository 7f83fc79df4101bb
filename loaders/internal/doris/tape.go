package doris

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/scratch"
)

// tapeMemory is the most by which a tape adds to a job's use of memory.
const tapeMemory = 32 << 20

// tape is bytes that one goroutine appends while others read those that are there.
// The first are in memory, and the rest in a temporary file. Groups give their
// memory back as they turn into rows, and the tape takes that over, which is far
// cheaper than new pages of a file.
type tape struct {
	budget  *memory.Budget
	dir     string
	ceiling int64 // on the budget's use

	mu     sync.Mutex
	blocks [][]byte // all full but the last
	held   int64    // in them
	file   *os.File
}

func (t *tape) write(data []byte) error {
	data, file, err := t.hold(data)
	if len(data) > 0 && err == nil {
		if _, err = file.Write(data); err != nil {
			err = fmt.Errorf("holding the rows in a temporary file (--temp-dir chooses the folder): %w", err)
		}
	}
	return err
}

// hold keeps the start of data in memory, and returns the rest with the file that is to take it.
func (t *tape) hold(data []byte) (rest []byte, file *os.File, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ceiling == 0 {
		t.ceiling = t.budget.Used() + min(t.budget.Limit()/16, tapeMemory)
	}
	for len(data) > 0 && t.file == nil && err == nil {
		switch room := int(int64(len(t.blocks))*memory.BlockSize - t.held); {
		case room > 0:
			n, last := min(room, len(data)), &t.blocks[len(t.blocks)-1]
			*last, data, t.held = append(*last, data[:n]...), data[n:], t.held+int64(n)
		case t.budget.Used() < t.ceiling:
			t.blocks = append(t.blocks, t.budget.Take())
		default:
			t.file, err = scratch.Create(t.dir)
		}
	}
	return data, t.file, err
}

// readAt fills p.
func (t *tape) readAt(p []byte, offset int64) error {
	t.mu.Lock()
	for len(p) > 0 && offset < t.held {
		n := copy(p, t.blocks[offset/memory.BlockSize][offset%memory.BlockSize:])
		p, offset = p[n:], offset+int64(n)
	}
	file, held := t.file, t.held
	t.mu.Unlock()
	if len(p) == 0 {
		return nil
	}
	if _, err := file.ReadAt(p, offset-held); err != nil {
		// Not wrapped: the end of the file must not pass for the end of the rows.
		return errors.New("reading the rows from their temporary file: " + err.Error())
	}
	return nil
}

// close makes any further read fail.
func (t *tape) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.budget.Give(t.blocks)
	if t.file != nil {
		t.file.Close()
	}
	t.blocks, t.held, t.file = nil, 0, nil
}
