// Package simdtest runs tests under each instruction set, and gives them
// memory in which a stray read or write faults.
package simdtest

import (
	"testing"
	"unsafe"

	"github.com/doris-etl/doris-etl/simd"
)

// EachLevel runs test as a subtest under each level that this CPU has. The
// level is global, so neither test nor its parent may be parallel.
func EachLevel[T interface{ Run(string, func(T)) bool }](t T, test func(T)) {
	for _, level := range simd.Levels() {
		t.Run(level.String(), func(t T) {
			defer simd.Use(level)()
			test(t)
		})
	}
}

// Guarded returns n zero elements that end where an inaccessible page begins,
// on systems that have mprotect. They last until the test ends. T must hold no
// pointers. To try many lengths, call it once and use [AtEnd].
func Guarded[T any](t testing.TB, n int) []T {
	t.Helper()
	var zero T
	memory := guardedBytes(t, n*int(unsafe.Sizeof(zero)))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n)
}

// AtEnd copies values to the end of buffer and returns the copy.
func AtEnd[T any](buffer, values []T) []T {
	end := buffer[len(buffer)-len(values):]
	copy(end, values)
	return end
}
