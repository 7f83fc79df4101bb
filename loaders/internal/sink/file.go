package sink

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
)

// Column is a column of the rows that a sink takes.
type Column struct {
	Name string
	Type column.Type
	// Numbering is nil unless it holds a dictionary's ids. It may change until Commit.
	Numbering *column.Numbering
}

// format lays rows out in a file.
type format interface {
	Encoder() Encoder
	Write(encoded *column.Batch) error
	// end writes what is left.
	end() error
}

// File is a sink that writes a file, which is whole or absent.
type File struct {
	format
	path  string
	draft *storage.Draft
}

// CreateFile starts the file at path, in the format that its extension names.
func CreateFile(ctx context.Context, store *storage.Store, path string, columns []Column) (*File, error) {
	var newFormat func(io.Writer, []Column) format
	switch strings.ToLower(filepath.Ext(path)) {
	case ".parquet":
		newFormat = newParquet
	case ".csv":
		newFormat = newCSV
	case ".jsonl":
		newFormat = newJSONLines
	default:
		return nil, fmt.Errorf("%s: no format has this extension", path)
	}
	draft, err := store.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	return &File{format: newFormat(draft, columns), path: path, draft: draft}, nil
}

// Size returns the bytes written.
func (f *File) Size() int64 { return f.draft.Size() }

// Write implements [Sink].
func (f *File) Write(encoded *column.Batch) error { return f.explain(f.format.Write(encoded)) }

// Commit implements [Sink].
func (f *File) Commit() error {
	err := f.end()
	if err == nil {
		err = f.draft.Commit()
	}
	return f.explain(err)
}

// Abort implements [Sink].
func (f *File) Abort() { f.draft.Abort() }

func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing %s: %w", f.path, err)
}
