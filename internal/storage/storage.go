// Package storage finds, reads and writes files on the local disk and in the
// object stores that speak S3's protocol, through the same calls.
//
// A path is local, or else s3://bucket/key. A key is taken as it is written,
// without unescaping or cleaning, and its slashes make folders.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
)

const s3Scheme = "s3://"

// ErrChanged says that a file is no longer the one that was found.
var ErrChanged = errors.New("the file changed while the job was running")

// Store reaches files. Its methods may be called concurrently, and their errors
// start with the path.
type Store struct {
	local disk
	s3    *objectStore
}

// backend is one kind of storage.
type backend interface {
	stat(ctx context.Context, path string) (Entry, error)
	list(ctx context.Context, folder *Entry, limit int) ([]Entry, error)
	open(ctx context.Context, file *Entry) (Content, error)
	fingerprint(file *Entry) (uint64, error)
	create(ctx context.Context, path string) (draft, error)
}

// New returns a store. It looks for S3's settings and keys only once an s3://
// path is used. What is written there waits in tempDir until it is whole.
func New(settings configs.S3, tempDir string) *Store {
	return &Store{s3: newObjectStore(settings, tempDir)}
}

func (s *Store) backendOf(path string) (backend, error) {
	scheme, _, isURL := strings.Cut(path, "://")
	switch {
	case !isURL || strings.ContainsAny(scheme, `/\`):
		return s.local, nil
	case IsRemote(path):
		return s.s3, nil
	}
	remedy := "give a local path or an s3:// URL"
	switch scheme {
	case "hdfs", "viewfs", "webhdfs":
		remedy = "HDFS cannot be reached yet, so mount it, or copy the files to a local disk or to S3"
	case "s3a", "s3n", "oss", "cos", "cosn", "obs", "gs":
		remedy = "write s3://, and name a store other than Amazon's with --s3-endpoint"
	}
	return nil, configs.Invalid(fmt.Errorf("%s:// is not supported; %s", scheme, remedy))
}

// Stat finds a file or a folder, through any links. If there is none, the error
// wraps [fs.ErrNotExist].
func (s *Store) Stat(ctx context.Context, path string) (Entry, error) {
	b, err := s.backendOf(path)
	if err != nil {
		return Entry{}, Describe(path, err)
	}
	entry, err := b.stat(ctx, path)
	return entry, Describe(path, err)
}

// ReadFile returns all of a small file. A local one may be a pipe.
func (s *Store) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	tooLarge := Describe(path, fmt.Errorf("it is larger than the limit of %v", configs.Size(limit)))
	if IsRemote(path) {
		object, err := s.s3.head(ctx, path)
		if object.Size > limit {
			return nil, tooLarge
		}
		content := make([]byte, object.Size)
		if err == nil {
			err = s.s3.read(ctx, &object, content, 0)
		}
		return content, Describe(path, err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, Describe(path, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge
	}
	return content, Describe(path, err)
}

// IsRemote reports whether path is in an object store.
func IsRemote(path string) bool { return strings.HasPrefix(path, s3Scheme) }

// Join returns the path of a name in a folder.
func Join(folder, name string) string {
	if IsRemote(folder) {
		return strings.TrimSuffix(folder, "/") + "/" + name
	}
	return filepath.Join(folder, name)
}

// Split returns the folder that holds what a resolved path leads to, and its name
// there. The folder is empty for a bucket or the root of a disk.
func Split(resolved string) (folder, name string) {
	if IsRemote(resolved) {
		if last := strings.LastIndexByte(resolved, '/'); last >= len(s3Scheme) {
			return resolved[:last], resolved[last+1:]
		}
	} else if folder = filepath.Dir(resolved); folder != resolved {
		return folder, filepath.Base(resolved)
	}
	return "", ""
}

// Describe words an error, if there is one, as "path: cause".
func Describe(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, withoutPath(err))
}

// withoutPath drops the system's name for a file, which is not the user's.
func withoutPath(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // words around it would be lost
		return pathErr.Err
	}
	return err
}
