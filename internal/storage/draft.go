package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Draft is a file on its way to a path, where it appears whole or not at all.
type Draft struct {
	draft draft
	size  int64
}

type draft interface {
	io.Writer
	commit() error
	abort()
}

// Create starts a file that will replace any at path. An upload ends with ctx.
func (s *Store) Create(ctx context.Context, path string) (*Draft, error) {
	b, err := s.backendOf(path)
	d := new(Draft)
	if err == nil {
		d.draft, err = b.create(ctx, path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %w", Describe(path, err))
	}
	return d, nil
}

// Write implements [io.Writer].
func (d *Draft) Write(b []byte) (int, error) {
	n, err := d.draft.Write(b)
	d.size += int64(n)
	return n, withoutPath(err)
}

// Size returns the bytes written.
func (d *Draft) Size() int64 { return d.size }

// Commit puts the file in its place.
func (d *Draft) Commit() error { return withoutPath(d.draft.commit()) }

// Abort discards the file, unless it was committed. It must be called either way.
func (d *Draft) Abort() { d.draft.abort() }

// partialFile is a hidden file, which readers of its folder skip. That is the
// nearest to its path that exists, so that a job that fails leaves no new folder.
type partialFile struct {
	file         *os.File
	path         string
	size, queued int64
}

// create makes the new file no more readable than the one that it replaces.
func (disk) create(_ context.Context, path string) (draft, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // replace what a link leads to, not the link
	}
	mode := fs.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			return nil, errors.New("it exists and is not a regular file")
		}
		mode = old.Mode().Perm()
	}
	dir := filepath.Dir(path)
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	file, err := os.OpenFile(filepath.Join(dir, ".doris-etl-"+rand.Text()+".partial"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return &partialFile{file: file, path: path}, err
}

func (p *partialFile) Write(b []byte) (int, error) {
	const step = 4 << 20
	n, err := p.file.Write(b)
	if p.size += int64(n); p.size-p.queued >= step {
		writeBehind(p.file, p.queued, p.size)
		p.queued = p.size
	}
	return n, err
}

func (p *partialFile) commit() error {
	// Without this, a power cut could leave the new name on an empty file.
	if err := p.file.Sync(); err != nil {
		return err
	}
	if err := p.file.Close(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.path), 0o777); err != nil {
		return err
	}
	return os.Rename(p.file.Name(), p.path)
}

func (p *partialFile) abort() {
	_ = p.file.Close()
	_ = os.Remove(p.file.Name())
}
