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
	"github.com/doris-etl/doris-etl/simd"
)

// keptDictionaryBytes is the size up to which a dictionary stays in memory, and only its codes are spooled.
const keptDictionaryBytes = 32 << 10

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
	r := &replay{spool: s}
	var codec grouping.Codec
	var flat column.Batch
	kept := map[*column.Vector]*column.Vector{nil: nil}
	for {
		b, err := from.Next()
		if errors.Is(err, io.EOF) {
			r.batch.Columns = column.NewVectors(r.types) // those so far may hold on to a dictionary
			return r, nil
		} else if err != nil {
			return nil, err
		}
		if r.types == nil {
			for _, v := range b.Columns {
				r.types = append(r.types, v.Type)
			}
			r.batch.Columns = column.NewVectors(r.types)
		}
		var f frame
		flat = column.Batch{Rows: b.Rows, Columns: flat.Columns[:0]}
		for i, v := range b.Columns {
			if _, known := kept[v.Dict]; !known {
				kept[v.Dict] = copyIfSmall(v.Dict)
			}
			f.dicts = append(f.dicts, kept[v.Dict])
			flat.Columns = append(flat.Columns, flatten(v, r.batch.Columns[i], kept[v.Dict] != nil))
		}
		if f.Extent, err = s.write(codec.Encode(&flat)); err != nil {
			return nil, fmt.Errorf("setting aside columns that do not fit in memory (see --memory and --temp-dir): %w", err)
		}
		r.frames = append(r.frames, f)
	}
}

func copyIfSmall(dict *column.Vector) *column.Vector {
	if len(dict.Data)+8*dict.Len() > keptDictionaryBytes {
		return nil
	}
	small := &column.Vector{Type: dict.Type}
	small.Append(dict)
	return small
}

var codeType = column.Type{Kind: column.Int64}

func flatten(v, scratch *column.Vector, asCodes bool) *column.Vector {
	if !asCodes {
		return v.Flat(scratch)
	}
	scratch.Reset(codeType)
	scratch.Words = column.Resize(scratch.Words, len(v.Codes))
	simd.Widen(scratch.Words, v.Codes)
	return scratch
}

func (s *spool) write(data []byte) (at column.Extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = scratch.Create(s.dir); err != nil {
			return at, err
		}
	}
	at = column.Extent{Offset: s.end, Length: int64(len(data))}
	s.end = at.End()
	_, err = s.file.WriteAt(data, at.Offset)
	return at, err
}

func (s *spool) close() {
	if s != nil && s.file != nil {
		_ = s.file.Close() // it is already unlinked
	}
}

// frame is a batch in a spool.
type frame struct {
	column.Extent
	dicts []*column.Vector // by column; nil where it has values, not codes
}

// replay is a scanner of what was spooled.
type replay struct {
	*spool
	types  []column.Type
	frames []frame
	codec  grouping.Codec
	buffer []byte
	batch  column.Batch
}

func (r *replay) Next() (*column.Batch, error) {
	if len(r.frames) == 0 {
		return nil, io.EOF
	}
	f := r.frames[0]
	r.frames, r.buffer = r.frames[1:], column.Resize(r.buffer, int(f.Length))
	for i, v := range r.batch.Columns {
		if v.Type = r.types[i]; f.dicts[i] != nil {
			v.Type = codeType
		}
	}
	err := colfile.ReadAt(r.file, r.buffer, f.Offset)
	if err == nil {
		err = r.codec.DecodeTrusted(&r.batch, r.buffer)
	}
	if err != nil {
		return nil, fmt.Errorf("reading back columns that were set aside: %w", err)
	}
	for i, v := range r.batch.Columns {
		if f.dicts[i] != nil {
			v.Codes = column.Resize(v.Codes, len(v.Words))
			for row, code := range v.Words {
				v.Codes[row] = uint32(code)
			}
			v.Type, v.Dict, v.Words = r.types[i], f.dicts[i], v.Words[:0]
		}
	}
	return &r.batch, nil
}

func (*replay) Close() {}
