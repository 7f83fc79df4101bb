// Package colfile holds what the readers of Parquet and ORC have in common.
package colfile

import (
	"errors"
	"fmt"
	"io"
)

// ReadAt fills dst from the file, or says that it is cut short.
func ReadAt(file io.ReaderAt, dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	n, err := file.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return fmt.Errorf("the file is cut short at byte %d", offset+int64(n))
	}
	return err
}
