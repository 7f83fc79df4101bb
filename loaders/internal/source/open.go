package source

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/orc"
	"github.com/doris-etl/doris-etl/loaders/internal/parquet"
)

// Opened is a file whose footer has been read.
type Opened struct {
	column.File
	io.Closer
}

// Open reads the file's footer. Its first bytes say which format it has.
func (f *File) Open() (*Opened, error) {
	handle, err := f.openBytes()
	if err != nil {
		return nil, err
	}
	file, err := openFormat(handle, f.Size)
	if err != nil {
		return nil, describe(f.Path, errors.Join(err, handle.Close()))
	}
	return &Opened{file, handle}, nil
}

func (f *File) openBytes() (*os.File, error) {
	handle, err := os.Open(f.Resolved)
	if err != nil {
		return nil, describe(f.Path, err)
	}
	if now, err := handle.Stat(); err != nil || !os.SameFile(now, f.info) || now.Size() != f.Size || !now.ModTime().Equal(f.info.ModTime()) {
		return nil, describe(f.Path, errors.Join(errors.New("the file changed while the job was running"), err, handle.Close()))
	}
	return handle, nil
}

func openFormat(r io.ReaderAt, size int64) (column.File, error) {
	var start [4]byte
	n, err := r.ReadAt(start[:], 0)
	switch magic := string(start[:n]); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case strings.HasPrefix(magic, "PAR"):
		return parquet.Open(r, size)
	case strings.HasPrefix(magic, "ORC"):
		return orc.Open(r, size)
	case n == 0:
		return nil, errors.New("the file is empty")
	}
	return nil, errors.New(`not a Parquet or ORC file: it starts with neither "PAR1" nor "ORC"`)
}

// Fingerprint returns a hash of all of the file's content. A footer alone can
// stay the same when values change.
func (f *File) Fingerprint() (uint64, error) {
	handle, err := f.openBytes()
	if err != nil {
		return 0, err
	}
	defer handle.Close()
	digest := xxhash.New()
	if _, err := io.CopyBuffer(digest, io.NewSectionReader(handle, 0, f.Size), make([]byte, min(f.Size+1, 256<<10))); err != nil {
		return 0, describe(f.Path, err)
	}
	return digest.Sum64(), nil
}
