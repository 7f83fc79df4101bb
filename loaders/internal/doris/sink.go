// Package doris loads a job's rows into a Doris table, each of them once.
//
// [Lock] takes a table and its ledger, and settles the run that was left open if
// that needs no rows. [Table.Plan] says which files are to be read, and
// [Table.Open] returns the sink for their rows. docs/exactly-once.md has the steps.
package doris

import (
	"cmp"
	"context"
	"errors"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// earlyBytes is how many bytes of rows make it worth sending while more are made.
// It is a variable for tests.
var earlyBytes int64 = 1 << 20

// Report says what a sink has done.
type Report struct {
	Transport connector.Transport
	// Rows and Bytes were sent, and are in the table.
	Rows, Bytes int64
	// AlreadyLoaded counts the rows that an earlier process had put there.
	AlreadyLoaded int64
	// Replaced names the partitions that an overwrite replaced, unless it was all.
	Replaced []string
	Created  bool // the table
}

// Sink is a [sink.Sink] for one run. No row shows before Commit, but rows may leave
// earlier, into a transaction that is not committed or into staging.
type Sink struct {
	*encoding
	*Table
	ctx    context.Context
	cancel context.CancelCauseFunc
	run    *ledger.Run
	files  []ledger.File
	scope  *scope // nil for an append
	spool  *spool
	report Report

	ended   chan struct{} // closed by the sender; nil until it starts
	failure error         // the sender's
}

var _ sink.Sink = (*Sink)(nil)

// Open checks the table against the target, and returns the sink for the rows of a
// load. When ctx ends, what is open in Doris is aborted.
func (t *Table) Open(ctx context.Context, load *Load, target Target) (s *Sink, err error) {
	s = &Sink{Table: t, run: load.Run, files: load.Files}
	if err := t.use(connector.Transport(s.run.Via), s.run.BatchBytes); err != nil {
		return nil, err
	}
	if t.described == nil {
		if t.described, s.report.Created, err = describeOrCreate(ctx, t.client, target); err == nil {
			err = t.checkName(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if s.encoding, err = preflight(ctx, t.sender, t.described, target); err != nil {
		return nil, err
	}
	if target.Overwrite {
		s.scope, err = t.resolve(ctx, s.run.Overwrite, target)
	} else {
		err = t.checkLasting()
	}
	if err != nil {
		return nil, err
	}
	s.report.Transport = t.sender.Transport()
	maxRows, maxBytes := t.sender.BatchLimits()
	s.spool = newSpool(&shelf{budget: t.options.Budget, dir: t.options.TempDir}, maxRows, maxBytes)
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s, nil
}

// Encoder implements [sink.Sink].
func (s *Sink) Encoder() sink.Encoder {
	if s.scope == nil {
		return s.encoding.Encoder()
	}
	return s.scope.guard(s.encoding.Encoder())
}

// Write implements [sink.Sink].
func (s *Sink) Write(encoded *column.Batch) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if err := s.spool.write(encoded.Columns[0]); err != nil {
		return err
	}
	if s.spool.size() >= earlyBytes && (s.scope != nil || s.report.Transport == connector.StreamLoad) {
		s.start()
	}
	return nil
}

func (s *Sink) start() {
	if s.ended != nil {
		return
	}
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		send := (&appender{Sink: s}).load
		if s.scope != nil {
			send = s.overwrite
		}
		s.failure = parallel.Guard(s.ctx, send)
		s.cancel(s.failure)
	}()
}

// Commit implements [sink.Sink]. An error says what is in the table, and is an
// [connector.ErrInDoubt] if that is not known.
func (s *Sink) Commit() error {
	s.spool.seal()
	s.start()
	<-s.ended
	return s.failure
}

// Abort implements [sink.Sink].
func (s *Sink) Abort() { s.AbortFor(nil) }

// AbortFor is Abort with a cause for the ledger.
func (s *Sink) AbortFor(cause error) {
	s.cancel(cmp.Or(cause, errors.New("the job stopped")))
	if s.ended != nil {
		<-s.ended
	}
	s.spool.close()
}

// Report is valid once Commit or Abort has returned, also after a failure.
func (s *Sink) Report() Report { return s.report }

// begin records a new run under labels that no other has had.
func (s *Sink) begin() error {
	run := s.run
	run.Label = labelStem(s.name, s.ledger.Identity(), run, s.files)
	run.Generation = s.ledger.NextGeneration(run.Label)
	// A state folder that was lost has taken the count with it. Where a second load is
	// wanted or harmless, the labels of the first must not pass for its own.
	for !s.ledger.Shared && (run.Reload || run.Overwrite != "" || isRepeatable(s.described)) {
		state, err := s.client.PeekLabel(s.ctx, s.name.Database, labelOf(run, 0))
		if err != nil && !errors.Is(err, connector.ErrLabelsHidden) {
			return err
		}
		if state == connector.LabelUnknown {
			break
		}
		run.Generation++
	}
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	return s.ledger.Begin(s.lasting, run, s.files)
}

// retrying runs try until it succeeds, or fails for good.
func (t *Table) retrying(ctx context.Context, try func() (again bool, err error)) error {
	for failures := 1; ; failures++ {
		again, err := try()
		if !again {
			return err
		}
		if !t.client.Retry(ctx, failures, err) {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}
