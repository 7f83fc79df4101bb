package source

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
	"github.com/doris-etl/doris-etl/loaders/internal/orc"
	"github.com/doris-etl/doris-etl/loaders/internal/parquet"
	"github.com/doris-etl/doris-etl/loaders/internal/prefetch"
)

// Opened is a file whose footer has been read.
type Opened struct {
	column.File
	io.Closer
	remote *prefetch.File   // nil on a local disk
	times  [][]column.Range // by group, of the columns that may be spared
}

// OpenColumns reads the file's footer. Reads from an object store end with ctx.
func (f *File) OpenColumns(ctx context.Context) (*Opened, error) { return f.reopen(ctx, nil) }

// reopen uses the end of a remote file, if that was fetched before.
func (f *File) reopen(ctx context.Context, remote *prefetch.File) (*Opened, error) {
	content, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	o := &Opened{Closer: content, remote: remote}
	var bytes io.ReaderAt = content
	if storage.IsRemote(f.Resolved) {
		if remote == nil {
			o.remote, err = prefetch.Open(content, f.Size)
		}
		bytes = o.remote
	}
	if err == nil {
		o.File, err = openFormat(bytes, f.Size)
	}
	if err != nil {
		return nil, storage.Describe(f.Path, errors.Join(err, content.Close()))
	}
	return o, nil
}

// openFormat goes by a file's last bytes, which are needed anyway. The first say
// what a file was that has lost its end.
func openFormat(r io.ReaderAt, size int64) (column.File, error) {
	if size == 0 {
		return nil, errors.New("the file is empty")
	}
	magic := make([]byte, min(size, 4))
	for _, offset := range [...]int64{size - int64(len(magic)), 0} {
		switch err := colfile.ReadAt(r, magic, offset); {
		case err != nil:
			return nil, err
		case string(magic) == "PAR1", string(magic) == "PARE":
			return parquet.Open(r, size)
		case strings.HasPrefix(string(magic), "ORC"):
			return orc.Open(r, size)
		}
	}
	return nil, errors.New(`not a Parquet or ORC file: it starts with neither "PAR1" nor "ORC"`)
}
