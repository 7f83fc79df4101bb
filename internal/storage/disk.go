package storage

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"
)

// coarsestTime is the longest tick of a file system's clock. A file can change
// again within one without a sign.
const coarsestTime = 2 * time.Second

var errNotRegular = errors.New("not a regular file; Parquet and ORC are read from the end, so a pipe will not do")

// disk is the local file system.
type disk struct{}

func (d disk) stat(_ context.Context, path string) (Entry, error) {
	entry := Entry{Path: path, Resolved: path, backend: d}
	if !filepath.IsAbs(path) {
		current, err := os.Getwd()
		if err != nil {
			return entry, err
		}
		entry.Resolved = current + string(filepath.Separator) + path // Join would undo "link/.." without looking
	}
	return entry, entry.follow(time.Now())
}

// follow fills in an entry whose Resolved may still hold links.
func (e *Entry) follow(now time.Time) error {
	info, err := os.Stat(e.Resolved)
	if err == nil {
		err = e.adopt(info, now)
	}
	if err == nil {
		e.Resolved, err = filepath.EvalSymlinks(e.Resolved)
	}
	return err
}

// adopt takes what the system said, no earlier than now, about an entry.
func (e *Entry) adopt(info fs.FileInfo, now time.Time) error {
	e.info, e.Size, e.IsFolder = info, info.Size(), info.IsDir()
	if !e.IsFolder && !info.Mode().IsRegular() {
		return errNotRegular
	}
	// Anyone can set the time of modification back, but not that of the inode's change.
	if inode, changed, ok := inodeOf(info); ok && now.Sub(changed) > coarsestTime {
		facts := make([]byte, 0, 32)
		for _, fact := range [...]int64{int64(inode), e.Size, info.ModTime().UnixNano(), changed.UnixNano()} {
			facts = binary.LittleEndian.AppendUint64(facts, uint64(fact))
		}
		e.stamp = xxh3.Hash(facts)
	}
	return nil
}

func (d disk) list(_ context.Context, folder *Entry, limit int) ([]Entry, error) {
	now := time.Now()
	handle, err := openPlain(folder.Resolved)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	found, err := handle.Readdir(limit)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	entries := make([]Entry, len(found))
	for i, info := range found {
		e, name := &entries[i], info.Name()
		*e = Entry{Path: Join(folder.Path, name), Resolved: Join(folder.Resolved, name), backend: d, name: name}
		if e.IsLink = info.Mode()&fs.ModeSymlink != 0; e.IsLink {
			e.Err = Describe(e.Path, e.follow(now))
		} else {
			e.Err = Describe(e.Path, e.adopt(info, now))
		}
	}
	return entries, nil
}

// openPlain saves the system calls with which [os.Open] prepares for a pipe.
func openPlain(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (disk) open(_ context.Context, file *Entry) (Content, error) {
	handle, err := openPlain(file.Resolved)
	if err != nil {
		return nil, err
	}
	if err := file.checkUnchanged(handle); err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return handle, nil
}

func (e *Entry) checkUnchanged(handle *os.File) error {
	now, err := handle.Stat()
	if err == nil && (!os.SameFile(now, e.info) || now.Size() != e.Size || !now.ModTime().Equal(e.info.ModTime())) {
		return ErrChanged
	}
	return err
}

// hashBuffers are small enough to be in cache still when they are hashed.
var hashBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func (disk) fingerprint(file *Entry) (uint64, error) {
	handle, err := openPlain(file.Resolved)
	if err != nil {
		return 0, err
	}
	defer handle.Close()
	buffer, digest := hashBuffers.Get().(*[256 << 10]byte), xxh3.New()
	defer hashBuffers.Put(buffer)
	if _, err := io.CopyBuffer(digest, io.NewSectionReader(handle, 0, file.Size), buffer[:]); err != nil {
		return 0, err
	}
	return digest.Sum64(), file.checkUnchanged(handle)
}
