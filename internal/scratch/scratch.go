// Package scratch makes temporary files that cannot be left behind.
package scratch

import (
	"fmt"
	"os"
)

// Create opens a new file in dir, or in the system's temporary folder if dir is
// empty. Only the user can read it, and it is gone once it is closed or the
// process ends, even by a kill.
func Create(dir string) (*os.File, error) {
	if dir == "" {
		dir = os.TempDir()
	}
	file, err := create(dir)
	if err != nil {
		return nil, fmt.Errorf("making a temporary file (--temp-dir chooses the folder): %w", err)
	}
	return file, nil
}
