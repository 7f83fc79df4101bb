package slab

import "golang.org/x/sys/unix"

// preferHugePages saves 511 page faults in 512, and most TLB misses.
func preferHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // only a hint
}
