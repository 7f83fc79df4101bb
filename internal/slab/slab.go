// Package slab allocates large slices so that touching them is cheap. A page
// fault costs more than the work done on the page, and append, which grows a
// large slice by a quarter, touches five times the memory that it ends with.
package slab

import "unsafe"

const hugePage = 2 << 20

// Make returns an empty slice with room for n values.
func Make[T any](n int) []T {
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(*new(T))); size >= hugePage {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size))
	}
	return s[:0]
}

// Grow returns s with room for n more values. If it must move s, it at least
// doubles it.
func Grow[T any](s []T, n int) []T {
	if n > cap(s)-len(s) {
		return move(s, n)
	}
	return s
}

func move[T any](s []T, n int) []T { return append(Make[T](max(len(s)+n, 2*cap(s), 16)), s...) }
