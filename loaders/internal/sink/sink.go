// Package sink takes the rows that a job produces: it defines what a
// destination does, and has the ones that write files and tables.
package sink

import (
	"github.com/doris-etl/doris-etl/internal/column"
)

// Sink is a destination for rows. The rows and their order are the same on
// every run, but where one batch ends and the next begins is not, so a sink
// makes its own cuts.
type Sink interface {
	// Encoder returns an encoder for the use of one goroutine.
	Encoder() Encoder
	// Write takes what the encoders returned, in order and one at a time.
	Write(encoded *column.Batch) error
	// Commit makes the rows visible. Until then none is.
	Commit() error
	// Abort discards the rows. After Commit it does nothing.
	Abort()
}

// Encoder does the work on a batch of flat vectors that can run in parallel.
// Its result is valid until its next call.
type Encoder func(*column.Batch) (*column.Batch, error)

// Unchanged is the encoder of a sink that does all its work in Write.
func Unchanged(b *column.Batch) (*column.Batch, error) { return b, nil }
