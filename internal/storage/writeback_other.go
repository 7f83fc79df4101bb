//go:build !linux

package storage

import "os"

func writeBehind(*os.File, int64, int64) {}
