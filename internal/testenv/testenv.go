// Package testenv finds what some tests need besides Go. Where it is missing
// the test is skipped, except in CI, where it fails.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// repository is found before any test can leave its package's folder.
var repository = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Reference returns the path of a file in the reference material, which is not
// part of the project: a folder named "shared" beside the repository.
func Reference(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(repository, "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		missing(t, "the reference material has no "+name)
	}
	return path
}

// Python runs a script, with the given arguments, in the interpreter that
// PEER_PYTHON names, and returns its standard output. That interpreter has
// pyarrow, DuckDB, NumPy and pyroaring.
func Python(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), PythonPath(t), append([]string{"-B", script}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", script, strings.Join(args, " "), err, &stderr)
	}
	return out
}

// PythonPath returns the interpreter that [Python] runs.
func PythonPath(t testing.TB) string {
	t.Helper()
	python := os.Getenv("PEER_PYTHON")
	if python == "" {
		missing(t, "PEER_PYTHON does not name a Python with pyarrow and DuckDB")
	}
	return python
}

func missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}
