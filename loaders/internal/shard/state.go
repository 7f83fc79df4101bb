package shard

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/doris-etl/doris-etl/internal/storage"
)

func (f Folder) statePath() string { return storage.Join(f.Path, "state") }

// PutState stores a file of the state folder that the shards get.
func (f Folder) PutState(ctx context.Context, name string, content io.Reader) error {
	return f.put(ctx, storage.Join(f.statePath(), name), content)
}

func (f Folder) put(ctx context.Context, path string, content io.Reader) error {
	draft, err := f.Store.Create(ctx, path)
	if err != nil {
		return err
	}
	defer draft.Abort()
	if _, err = io.Copy(draft, content); err == nil {
		err = draft.Commit()
	}
	return storage.Describe(path, err)
}

// State returns a local folder with the named files. From an object store they are copied
// to a new one in tempDir, which release removes.
func (f Folder) State(ctx context.Context, names []string, tempDir string) (dir string, release func(), err error) {
	if !storage.IsRemote(f.Path) || len(names) == 0 {
		return f.statePath(), func() {}, nil
	}
	if dir, err = os.MkdirTemp(tempDir, "doris-etl-state-"); err != nil {
		return "", nil, err
	}
	for _, name := range names {
		if err := f.fetch(ctx, storage.Join(f.statePath(), name), filepath.Join(dir, name)); err != nil {
			return "", nil, errors.Join(err, os.RemoveAll(dir))
		}
	}
	return dir, func() { _ = os.RemoveAll(dir) }, nil
}

func (f Folder) fetch(ctx context.Context, from, to string) error {
	entry, err := f.Store.Stat(ctx, from)
	if err != nil {
		return err
	}
	content, err := entry.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	return f.put(ctx, to, bufio.NewReaderSize(io.NewSectionReader(content, 0, entry.Size), remoteReadBytes))
}
