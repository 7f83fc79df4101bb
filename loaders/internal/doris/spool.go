package doris

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/doris-etl/doris-etl/internal/scratch"
)

// spoolMemory is how many bytes of rows are held without a file.
const spoolMemory = 16 << 20

// spool holds bytes until they are all written, and then lets them be read any
// number of times: from memory up to a limit, and past it from a temporary file.
type spool struct {
	dir    string
	limit  int
	memory []byte
	file   *os.File
}

func (s *spool) write(data []byte) (err error) {
	if s.file == nil {
		if len(s.memory)+len(data) <= s.limit {
			s.memory = append(slices.Grow(s.memory, s.limit-len(s.memory)), data...)
			return nil
		}
		if s.file, err = scratch.Create(s.dir); err != nil {
			return err
		}
		_, err = s.file.Write(s.memory)
		s.memory = nil
	}
	if err == nil {
		_, err = s.file.Write(data)
	}
	if err != nil {
		return fmt.Errorf("holding the rows in a temporary file (--temp-dir chooses the folder): %w", err)
	}
	return nil
}

func (s *spool) reader() io.ReaderAt {
	if s.file != nil {
		return s.file
	}
	return bytes.NewReader(s.memory)
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
	s.file, s.memory = nil, nil
}
