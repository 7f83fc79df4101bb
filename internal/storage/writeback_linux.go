package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk work while we do, so that the final sync is short.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // the sync reports failures
}
