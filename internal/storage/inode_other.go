//go:build !linux && !darwin

package storage

import (
	"io/fs"
	"time"
)

func inodeOf(fs.FileInfo) (number uint64, changed time.Time, ok bool) { return 0, time.Time{}, false }
