package intcodec

import (
	"errors"
	"fmt"
	"reflect"
)

var (
	// ErrCorrupt is wrapped by every error about input that breaks its format.
	ErrCorrupt = errors.New("corrupt encoding")

	// ErrTruncated says that the input ended before the values did. It wraps
	// [ErrCorrupt].
	ErrTruncated = corruptf("the data ends too soon")
)

func corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// A misfitError is a bit width that is too great for T, or else for the input. It
// finds out which only when asked, so that the functions that return it are
// inlined: a call takes as long as unpacking a hundred values.
type misfitError[T Word | Lane] int

func (width misfitError[T]) Error() string { return width.Unwrap().Error() }

func (width misfitError[T]) Unwrap() error {
	if size := reflect.TypeFor[T]().Bits(); uint(width) > uint(size) {
		return corruptf("bit width %d for %d-bit values", int(width), size)
	}
	return ErrTruncated
}
