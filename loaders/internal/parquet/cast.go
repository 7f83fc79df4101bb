//go:build !(mips || mips64 || ppc64 || s390x)

package parquet

import "unsafe"

// numbers views little-endian bytes as numbers, without copying them. The
// big-endian machines are excluded above.
func numbers[T int32 | int64 | float32](b []byte) []T {
	n := len(b) / int(unsafe.Sizeof(T(0)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), n)
}
