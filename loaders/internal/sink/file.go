package sink

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Column is a column of the rows that a sink takes.
type Column struct {
	Name string
	Type column.Type
}

// format lays rows out in a file.
type format interface {
	Encoder() Encoder
	Write(encoded *column.Batch) error
	// end writes what is left.
	end() error
}

// File is a sink that writes a file under another name and then renames it, so
// that the file is whole or absent.
type File struct {
	format
	path    string
	partial *partialFile
}

// CreateFile starts the file at path, in the format that its extension names.
func CreateFile(path string, columns []Column) (*File, error) {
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
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // replace what a link leads to, not the link
	}
	partial, err := createPartial(path)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return &File{format: newFormat(partial, columns), path: path, partial: partial}, nil
}

// Size returns the bytes written.
func (f *File) Size() int64 { return f.partial.size }

// Write implements [Sink].
func (f *File) Write(encoded *column.Batch) error { return f.explain(f.format.Write(encoded)) }

// Commit implements [Sink].
func (f *File) Commit() error {
	err := f.end()
	if err == nil {
		// Without this, a power cut could leave the new name on an empty file.
		err = f.partial.file.Sync()
	}
	if err == nil {
		err = f.partial.file.Close()
	}
	if err == nil {
		err = os.Rename(f.partial.file.Name(), f.path)
	}
	return f.explain(err)
}

// Abort implements [Sink].
func (f *File) Abort() {
	_ = f.partial.file.Close()
	_ = os.Remove(f.partial.file.Name())
}

func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing %s: %w", f.path, withoutPath(err))
}

// withoutPath drops the partial file's name, which means nothing to the user.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// partialFile is a file on its way to disk.
type partialFile struct {
	file         *os.File
	size, queued int64
}

// createPartial makes a hidden file beside path, which readers of the folder
// skip. If path exists, the new file is no more readable than it.
func createPartial(path string) (*partialFile, error) {
	mode := fs.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			return nil, errors.New("it exists and is not a regular file")
		}
		mode = old.Mode().Perm()
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, ".doris-etl-"+rand.Text()+".partial"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return &partialFile{file: file}, withoutPath(err)
}

func (p *partialFile) Write(b []byte) (int, error) {
	const step = 4 << 20
	n, err := p.file.Write(b)
	if p.size += int64(n); p.size-p.queued >= step {
		startWriteback(p.file, p.queued, p.size-p.queued)
		p.queued = p.size
	}
	return n, err
}
