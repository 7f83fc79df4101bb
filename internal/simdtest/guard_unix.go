//go:build unix

package simdtest

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func guardedBytes(t testing.TB, n int) []byte {
	t.Helper()
	page := os.Getpagesize()
	end := (n/page + 1) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Munmap(memory); err != nil {
			t.Error(err)
		}
	})
	if err := unix.Mprotect(memory[end:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return memory[end-n : end : end]
}
