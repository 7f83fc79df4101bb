package storage

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
)

// Entry is a file or a folder, as it was when it was found.
type Entry struct {
	// Path is the way by which it was reached, for messages.
	Path string
	// Resolved is its absolute path, through any links.
	Resolved string
	Size     int64
	IsFolder bool
	// IsLink says that a listing reached it through a link in the folder.
	IsLink bool
	// Err is why an entry of a listing cannot be read, such as a broken link.
	Err error

	backend backend
	name    string
	stamp   uint64
	info    fs.FileInfo // on a disk
	tag     string      // in an object store: the ETag
	inside  []Entry     // all of a folder, if finding it meant listing it
}

// Content is an open file.
type Content interface {
	io.ReaderAt
	io.Closer
}

// Name returns the name that an entry has in the listing that it came from.
func (e *Entry) Name() string { return e.name }

// List returns what lies directly in a folder, in no set order: all of it or, if
// limit is not zero, so many entries at most.
func (e *Entry) List(ctx context.Context, limit int) ([]Entry, error) {
	if e.inside != nil && (limit == 0 || limit >= len(e.inside)) {
		return slices.Clone(e.inside), nil
	}
	entries, err := e.backend.list(ctx, e, limit)
	return entries, Describe(e.Path, err)
}

// Open opens a file. If it is not the one that was found, this or a later read
// fails with [ErrChanged]. Reads from an object store end with ctx.
func (e *Entry) Open(ctx context.Context) (Content, error) {
	content, err := e.backend.open(ctx, e)
	return content, Describe(e.Path, err)
}

// Fingerprint returns a number that changes when a file's content does, and not
// with its times.
//
// On a disk it is a hash of all the bytes, since a footer can stay the same when
// values change. In an object store it stands for the ETag and costs no request.
// Other content has another ETag, but so may the same content, if it is uploaded
// again in other parts or under a KMS key.
func (e *Entry) Fingerprint() (uint64, error) {
	fingerprint, err := e.backend.fingerprint(e)
	return fingerprint, Describe(e.Path, err)
}

// Stamp saves taking a fingerprint again: a file that still has the same path and
// stamp has the same content. A stamp of zero says nothing.
func (e *Entry) Stamp() uint64 { return e.stamp }

// Is reports whether two entries are the same file, under any names.
func (e *Entry) Is(other *Entry) bool {
	return e.Resolved == other.Resolved || e.info != nil && other.info != nil && os.SameFile(e.info, other.info)
}
