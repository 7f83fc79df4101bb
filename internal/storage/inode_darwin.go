package storage

import (
	"io/fs"
	"syscall"
	"time"
)

func inodeOf(info fs.FileInfo) (number uint64, changed time.Time, ok bool) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctimespec.Unix()), true
}
