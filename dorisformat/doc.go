// Package dorisformat builds and reads the BITMAP and HLL values of Apache
// Doris, byte for byte, and computes the hashes that Doris puts in them.
//
// A value is a []byte: what bitmap_from_base64 and hll_from_base64 take once
// it has passed through [AppendBase64]. [BitmapBuilder] and [HLL] make values,
// and are meant to be reset and used again, after which they do not allocate.
// [AppendRoaring64] and [ToRoaring64], and their 32-bit siblings, connect values
// with the Roaring library.
//
// Whatever appends to a slice may use all of that slice's spare capacity as
// working space.
//
// Doris has several spellings of one value. This package reads them all and
// writes one, the canonical form, which depends on the content alone. Unlike
// Doris it checks every value that it reads, and reports damage with an error
// that wraps [ErrInvalid].
package dorisformat

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrInvalid is wrapped by every error about a damaged value.
var ErrInvalid = errors.New("invalid value")

// invalidError reads "invalid bitmap: why" and matches ErrInvalid.
type invalidError struct{ what, why string }

func (e *invalidError) Error() string { return "invalid " + e.what + ": " + e.why }
func (e *invalidError) Unwrap() error { return ErrInvalid }

func badBitmap(format string, args ...any) error {
	return &invalidError{"bitmap", fmt.Sprintf(format, args...)}
}

func badHLL(format string, args ...any) error {
	return &invalidError{"HLL", fmt.Sprintf(format, args...)}
}

// Every integer in a value is little-endian.
var le = binary.LittleEndian

// resize gives s the length n. The elements that it gains may hold anything.
func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(s[:cap(s)], make([]T, n-cap(s))...)
	}
	return s[:n]
}

// extend lengthens s by n elements of any content, and also returns those.
func extend[T any](s []T, n int) (whole, added []T) {
	whole = resize(s, len(s)+n)
	return whole, whole[len(s):]
}

// oneIf compiles to a flag read, for loops that cannot afford to mispredict.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
