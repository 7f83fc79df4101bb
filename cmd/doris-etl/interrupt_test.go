//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// writeZeros fills a new folder with tiny files of many rows each.
func writeZeros(t *testing.T, files, rows int) (dir string) {
	type row struct {
		N int64 `parquet:"n,delta"`
	}
	dir = t.TempDir()
	first := filepath.Join(dir, "0.parquet")
	err := parquet.WriteFile(first, make([]row, rows))
	content, readErr := os.ReadFile(first)
	for i := 1; i < files; i++ {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".parquet")), content, 0o600))
	}
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestASignalLeavesTheOldOutput(t *testing.T) {
	input := writeZeros(t, 2000, 200_000) // seconds of work, of which the test waits for none
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // under nohup the command would ignore it too
		signals = append(signals, syscall.SIGHUP)
	}
	for _, sig := range signals {
		dir := t.TempDir()
		output := filepath.Join(dir, "out.csv")
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "doris-etl", "build", input, "-o", output)
		cmd.Stderr = &stderr
		if err := errors.Join(os.WriteFile(output, []byte("old"), 0o600), cmd.Start()); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for entries, _ := os.ReadDir(dir); len(entries) < 2 && len(ended) == 0; entries, _ = os.ReadDir(dir) {
			runtime.Gosched() // until the new output is begun
		}
		signalErr := cmd.Process.Signal(sig)
		if err := <-ended; signalErr != nil || err == nil || !strings.Contains(stderr.String(), sig.String()) {
			t.Errorf("%v: the command ended with %v and said %q", sig, err, &stderr)
		}
		entries, _ := os.ReadDir(dir)
		if content, _ := os.ReadFile(output); len(entries) != 1 || string(content) != "old" {
			t.Errorf("%v left %v, and %.20q in the output", sig, entries, content)
		}
	}
}

func TestAnInterruptStopsALongTable(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	writes := 0
	root := newRootCommand()
	root.SetArgs([]string{"build", writeZeros(t, 1, 90_000)})
	root.SetOut(writerFunc(func(p []byte) (int, error) {
		writes++
		cancel()
		return len(p), nil
	}))
	if err := root.ExecuteContext(ctx); !errors.Is(err, context.Canceled) || writes != 1 {
		t.Errorf("got error %v after %d writes", err, writes)
	}
}
