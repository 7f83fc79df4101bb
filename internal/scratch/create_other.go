//go:build !windows

package scratch

import (
	"errors"
	"os"
)

func create(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "doris-etl-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
