package doris

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/doris-etl/doris-etl/connector"
)

// The limits of one INSERT, which a frontend parses and plans value by value. A
// longer row goes alone. Stream Load takes all rows in one transaction.
const (
	statementRows  = 10_000
	statementBytes = 4 << 20
)

// batch is the place of one transaction's rows in the spool.
type batch struct{ offset, size, rows int64 }

func (c *Count) add(batches ...batch) {
	for _, b := range batches {
		c.Batches, c.Rows, c.Bytes = c.Batches+1, c.Rows+b.rows, c.Bytes+b.size
	}
}

// addRow cuts the stream of rows into batches. The cuts depend on the rows alone.
func (s *Sink) addRow(size int64) {
	if len(s.batches) == 0 {
		s.batches = []batch{{size: size, rows: 1}}
		return
	}
	b := &s.batches[len(s.batches)-1]
	if s.report.Transport == connector.MySQL && (b.rows == statementRows || b.size+size > statementBytes) {
		s.batches = append(s.batches, batch{offset: b.offset + b.size, size: size, rows: 1})
		return
	}
	b.size, b.rows = b.size+size, b.rows+1
}

// load sends, in order, the batches that no earlier run has committed.
func (s *Sink) load() error {
	generation, done, err := s.resumePoint()
	if errors.Is(err, connector.ErrLabelsHidden) {
		// Doris still refuses each label that was used. That misses only a
		// Stream Load of the same rows, if they are several batches here.
		if s.reload || len(s.batches) > 1 && !isIdempotent(s.table) {
			return fmt.Errorf("cannot tell what earlier runs loaded into %s; add --http, over which any user can: %w", s.table.Name, err)
		}
		generation, done, err = 0, 0, nil
	}
	if err != nil {
		return err
	}
	s.report.Skipped.add(s.batches[:done]...)
	for i := done; i < len(s.batches); i++ {
		b := s.batches[i]
		outcome, err := s.loader.Load(s.ctx, connector.Batch{
			Label: s.labels.batch(generation, i, len(s.batches)), Rows: b.rows,
			Data: io.NewSectionReader(s.spool.reader(), b.offset, b.size), Size: b.size,
		})
		switch outcome {
		case connector.Loaded:
			s.report.Sent.add(b)
		case connector.AlreadyLoaded:
			s.report.Skipped.add(b)
		}
		if err != nil {
			return fmt.Errorf("%w\n%s", err, s.aftermath(outcome, err))
		}
	}
	return nil
}

// aftermath tells what a failed load has left in the table, and how to go on.
func (s *Sink) aftermath(outcome connector.Outcome, err error) string {
	rerun := "the same command"
	if s.reload {
		rerun += " without --reload"
	}
	var all Count
	all.add(s.batches...)
	switch loaded := s.report.Sent.Rows + s.report.Skipped.Rows; {
	case outcome == connector.Loaded:
		return "Check the table: a rerun takes that label's rows as loaded."
	case loaded > 0:
		return fmt.Sprintf("The first %d of %d rows are in the table. While Doris remembers their labels, %s loads the rest.", loaded, all.Rows, rerun)
	case errors.Is(err, connector.ErrInDoubt) && s.reload:
		return "Ask Doris for the state of that label before you reload again."
	case errors.Is(err, connector.ErrInDoubt):
		return "If Doris still remembers the label, the same command settles it without loading anything twice."
	}
	return "No row was loaded."
}

// progress is how far the runs of one generation got.
type progress uint8

const (
	unused progress = iota
	partial
	complete
)

// resumePoint returns the generation to load under and how many of its batches
// are committed. A reload takes the first unused one; any other run carries on
// the one before that.
func (s *Sink) resumePoint() (generation, done int, err error) {
	latest := unused
	for {
		p, err := s.progress(generation)
		if err != nil {
			return 0, 0, err
		}
		if p == unused {
			break
		}
		latest = p
		generation++
	}
	if s.reload {
		return generation, 0, nil
	}
	generation = max(generation-1, 0)
	switch {
	case latest == complete:
		return generation, len(s.batches), nil
	case latest == partial && len(s.batches) == 1:
		return 0, 0, fmt.Errorf("an earlier run loaded a part of these rows into %s by MySQL: finish it with --via mysql", s.table.Name)
	}
	// Batches commit in order and Doris forgets the oldest labels first, so the
	// last one that it knows vouches for all before it.
	for done = len(s.batches) - 1; done > 0; done-- {
		if ok, err := s.committed(s.labels.batch(generation, done-1, len(s.batches))); ok || err != nil {
			return generation, done, err
		}
	}
	return generation, 0, nil
}

func (s *Sink) progress(generation int) (progress, error) {
	for _, label := range []string{s.labels.whole(generation), s.labels.last(generation)} {
		if ok, err := s.committed(label); ok || err != nil {
			return complete, err
		}
	}
	if ok, err := s.committed(s.labels.first(generation)); ok || err != nil {
		return partial, err
	}
	return unused, nil
}

func (s *Sink) committed(label string) (bool, error) {
	state, err := s.client.LabelState(s.ctx, s.table.Name.Database, label)
	if err == nil && state == connector.LabelRunning {
		err = fmt.Errorf("%w: another run's load into %s, under label %s, has neither committed nor aborted; try again later",
			connector.ErrInDoubt, s.table.Name, label)
	}
	return state == connector.LabelCommitted, err
}

// isIdempotent reports whether loading the same rows again leaves a table as it is.
func isIdempotent(table *connector.Table) bool {
	return table.Model == connector.Aggregate && !slices.ContainsFunc(table.Columns, func(c connector.Column) bool {
		return !slices.Contains([]Merge{Plain, BitmapUnion, HLLUnion, Min, Max}, Merge(c.Aggregation))
	})
}
