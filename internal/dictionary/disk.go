package dictionary

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
)

// disk has every operation that changes a dictionary's folder, so that tests can
// make each of them fail.
type disk interface {
	create(name string) (file, error)
	Rename(from, to string) error
	Remove(name string) error
	// sync makes the folder's names durable.
	sync() error
}

type file interface {
	io.WriteCloser
	Sync() error
}

type realDisk struct{ *os.Root }

func (d realDisk) create(name string) (file, error) {
	return d.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (d realDisk) sync() error { return syncFolder(d.Open(".")) }

// syncFolder takes the results of opening a folder.
func syncFolder(folder *os.File, err error) error {
	if err != nil {
		return err
	}
	defer folder.Close()
	// Windows, read-only images and some network file systems have no such operation.
	if err = folder.Sync(); runtime.GOOS == "windows" || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) ||
		errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
