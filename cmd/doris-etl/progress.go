package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/doris-etl/doris-etl/loaders"
)

const (
	progressDelay    = 400 * time.Millisecond // quick work shows no bar
	progressInterval = 100 * time.Millisecond
)

// progressBar is one line on standard error, if that is a terminal.
type progressBar struct {
	progress *loaders.Progress
	// stop erases the bar for good.
	stop func()
}

func startProgressBar() *progressBar {
	bar := &progressBar{progress: new(loaders.Progress), stop: func() {}}
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return bar
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { bar.draw(done) })
	bar.stop = sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
	return bar
}

func (b *progressBar) draw(done <-chan struct{}) {
	start, drawn := time.Now(), 0
	for wait := progressDelay; ; wait = progressInterval {
		select {
		case <-done:
			if drawn > 0 {
				fmt.Fprintf(os.Stderr, "\r%*s\r", drawn, "")
			}
			return
		case <-time.After(wait):
			line := b.line(time.Since(start))
			if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 {
				line = line[:min(len(line), columns-1)] // a line that wraps cannot be redrawn
			}
			fmt.Fprintf(os.Stderr, "\r%-*s", drawn, line)
			drawn = len(line)
		}
	}
}

func (b *progressBar) line(elapsed time.Duration) string {
	const width = 30
	phase, done, total := b.progress.Now()
	line := fmt.Sprintf("%v  %v", elapsed.Truncate(time.Second), phase)
	if total > 0 {
		share := float64(done) / float64(total)
		line += fmt.Sprintf(" [%-*s] %3.0f%%", width, strings.Repeat("=", int(width*share)), 100*share)
	}
	if phase == loaders.Reading {
		line += "  " + counted(done, "row")
	}
	return line
}

// before returns a writer to w that gets the bar out of the way first.
func (b *progressBar) before(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		b.stop()
		return w.Write(p)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
