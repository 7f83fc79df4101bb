package dorisformat

import (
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
