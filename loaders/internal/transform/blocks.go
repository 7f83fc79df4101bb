// Package transform reads the rows that Spark SQL and Hive send to a TRANSFORM script.
//
// A row is a line that ends in a line feed. Tabs separate its fields, \N is NULL, and
// nothing is escaped. A [Splitter] cuts the stream into blocks of whole lines, and any
// number of [Parser]s turn those into batches, a column at a time.
package transform

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	// blockBytes stays in cache together with the columns that come of it.
	blockBytes = 256 << 10
	// padding follows a block, so that it can be read in whole steps.
	padding = 64
)

// Block is some whole lines.
type Block struct {
	text  []byte // with padding in its capacity
	lines int
	// before counts the lines in earlier blocks.
	before int64
}

// Splitter cuts a stream into blocks.
type Splitter struct {
	r     io.Reader
	rest  []byte // the start of a line
	lines int64
	ended bool
}

// NewSplitter returns a splitter of r.
func NewSplitter(r io.Reader) *Splitter { return &Splitter{r: r} }

// Next fills b, whose memory it reuses, or returns io.EOF. The last line may lack its line feed.
func (s *Splitter) Next(b *Block) error {
	text, end := b.text[:0], 0
	text = append(text, s.rest...)
	for end == 0 && !s.ended {
		known := len(text)
		if known > column.MaxValueBytes {
			return fmt.Errorf("row %d is longer than the limit of 1 GiB", s.lines+1)
		}
		if cap(text)-known < blockBytes+padding {
			text = slices.Grow(text, known+blockBytes+padding)
		}
		n, err := s.fill(text[known : known+blockBytes])
		if s.ended = errors.Is(err, io.EOF); err != nil && !s.ended {
			return fmt.Errorf("reading the rows: %w", err)
		}
		if text = text[:known+n]; s.ended && len(text) > 0 && text[len(text)-1] != '\n' {
			text = append(text, '\n')
		}
		if last := bytes.LastIndexByte(text[known:], '\n'); last >= 0 {
			end = known + last + 1
		}
	}
	if end == 0 {
		return io.EOF
	}
	s.rest = append(s.rest[:0], text[end:]...)
	*b = Block{text: text[:end], lines: bytes.Count(text[:end], []byte{'\n'}), before: s.lines}
	s.lines += int64(b.lines)
	return nil
}

// fill is [io.ReadFull], except that a stream's own [io.ErrUnexpectedEOF] cannot pass for its end.
func (s *Splitter) fill(dst []byte) (filled int, err error) {
	for n := 0; filled < len(dst) && err == nil; filled += n {
		n, err = s.r.Read(dst[filled:])
	}
	return filled, err
}
