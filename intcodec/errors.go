package intcodec

import (
	"errors"
	"fmt"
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
