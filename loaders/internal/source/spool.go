package source

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/scratch"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
	grouping "github.com/doris-etl/doris-etl/loaders/internal/group"
)

// spool is a temporary file for a group whose columns cannot all have a page and a
// dictionary in memory. A few at a time are read to their end and packed into it. Reading
// them back side by side then takes only a batch of each.
type spool struct {
	dir string

	mu   sync.Mutex
	file *os.File
	end  int64
}

// drain uses up and closes a scanner of columns that are not lists, and returns one with the same rows.
func (s *spool) drain(from column.Scanner) (column.Scanner, error) {
	defer from.Close()
	var (
		replayed = &replay{spool: s}
		codec    grouping.Codec
		flats    []column.Vector
	)
	for {
		b, err := from.Next()
		if errors.Is(err, io.EOF) {
			return replayed, nil
		} else if err != nil {
			return nil, err
		}
		flats = column.Resize(flats, len(b.Columns))
		flat, types := column.Batch{Rows: b.Rows}, []column.Type(nil)
		for i, v := range b.Columns {
			flat.Columns, types = append(flat.Columns, v.Flat(&flats[i])), append(types, v.Type)
		}
		if replayed.codec == nil {
			replayed.codec = grouping.NewCodec(types)
		}
		frame, err := s.write(codec.Encode(&flat))
		if err != nil {
			return nil, fmt.Errorf("setting aside columns that do not fit in memory (see --memory and --temp-dir): %w", err)
		}
		replayed.frames = append(replayed.frames, frame)
	}
}

func (s *spool) write(frame []byte) (at column.Extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = scratch.Create(s.dir); err != nil {
			return at, err
		}
	}
	at = column.Extent{Offset: s.end, Length: int64(len(frame))}
	s.end = at.End()
	_, err = s.file.Write(frame)
	return at, err
}

func (s *spool) close() {
	if s != nil && s.file != nil {
		_ = s.file.Close() // it is already unlinked
	}
}

// replay is a scanner of what was spooled.
type replay struct {
	*spool
	frames []column.Extent
	codec  *grouping.Codec
	buffer []byte
}

func (r *replay) Next() (*column.Batch, error) {
	if len(r.frames) == 0 {
		return nil, io.EOF
	}
	frame := r.frames[0]
	r.frames, r.buffer = r.frames[1:], column.Resize(r.buffer, int(frame.Length))
	if err := colfile.ReadAt(r.file, r.buffer, frame.Offset); err != nil {
		return nil, fmt.Errorf("reading back columns that were set aside: %w", err)
	}
	return r.codec.Decode(r.buffer)
}

func (*replay) Close() {}
