package shard

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/doris-etl/doris-etl/internal/storage"
)

func (f Folder) statePath() string { return storage.Join(f.Path, "private") }

// PutState stores a file of the state folder that the shards get. On a disk only the user
// can reach it, unless they have made its folder themselves to let others in.
func (f Folder) PutState(ctx context.Context, name string, content io.Reader) error {
	if !storage.IsRemote(f.Path) {
		if err := cmp.Or(os.MkdirAll(f.Path, 0o777), os.MkdirAll(f.statePath(), 0o700)); err != nil {
			return err
		}
	}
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
	if len(names) == 0 {
		return f.statePath(), func() {}, nil
	}
	if !storage.IsRemote(f.Path) {
		if _, err := os.Stat(filepath.Join(f.statePath(), names[0])); errors.Is(err, fs.ErrPermission) {
			return "", nil, fmt.Errorf("%s holds users' keys, and is closed to this user: run the shards as the one who planned them, or have that one open it to your group", f.statePath())
		}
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
