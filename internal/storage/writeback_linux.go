package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// cachedBytes is how much of the end of a file that is being written stays in the page cache.
const cachedBytes = 16 << 20

// writeBehind has the disk take the bytes from start to end while we work, so that the final
// sync is short. It also frees the pages that the disk has had: reusing those is faster than
// taking fresh ones, and pushes no input out of the cache. Both are hints; the sync reports failures.
func writeBehind(file *os.File, start, end int64) {
	fd := int(file.Fd())
	_ = unix.SyncFileRange(fd, start, end-start, unix.SYNC_FILE_RANGE_WRITE)
	if start > cachedBytes {
		_ = unix.Fadvise(fd, 0, start-cachedBytes, unix.FADV_DONTNEED)
	}
}
