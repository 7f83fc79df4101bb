package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets the writer of a pipe run further ahead, so that both ends wait less.
func widenPipe(f *os.File) {
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, 1<<20) // it may be no pipe, or the system may refuse
}
