package doris

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// justNow is too short for Doris to forget a label: it sweeps twice a minute, and
// only past 2,000 newer ones.
const justNow = 30 * time.Second

// appender sends a run's batches into the table, in order. Before a batch can be
// committed, the ledger says that it is pending.
type appender struct {
	*Sink
	twoPhase bool
	complete bool
	// exposed says that an attempt at the pending batch, by any process, may have
	// committed or may yet.
	exposed bool
	unsure  bool // one by this process
	// guessing says that only the reply to another attempt can tell what became of the last.
	guessing bool
	// sentAfter is the witness of the last batch that may have committed in one phase.
	sentAfter string
}

func (a *appender) load() error {
	a.exposed = a.run.Pending != nil
	a.twoPhase = a.report.Transport == connector.StreamLoad && (!a.exposed || a.run.Pending.Transaction != 0)
	start := a.begin
	if a.run.Number > 0 {
		start = a.resume
	}
	if err := start(); err != nil {
		return err
	}
	for !a.complete {
		more, err := a.spool.has(a.ctx, a.run.Loaded.Batches)
		if more {
			err = a.retrying(a.ctx, a.attempt)
		} else if err == nil {
			break
		}
		if err != nil {
			return a.checkTakeover(a.stop(err))
		}
	}
	return a.checkTakeover(a.finish(a.run, marks(a.partitions)))
}

// resume makes sure that the batches are those that the run began with.
func (a *appender) resume() error {
	batches, err := a.spool.all(a.ctx)
	if err != nil {
		return err
	}
	recorded := a.run.Loaded
	if a.run.Pending != nil {
		recorded = a.run.Pending.Progress
	}
	if n := recorded.Batches; n > len(batches) || batches[n-1].through != recorded {
		return a.Unfinishable(a.run, "its files no longer give the same rows in the same order, as can happen under another release")
	}
	a.report.AlreadyLoaded = a.run.Loaded.Rows
	return nil
}

// Unfinishable is the error for a half-loaded run that this process cannot finish.
func (t *Table) Unfinishable(run *ledger.Run, why string) error {
	return t.refuse(fmt.Errorf("%s is unfinished, with %d rows known to be loaded, and %s. To give it up: doris-etl status --table %s --settle abandon",
		run, run.Loaded.Rows, why, t.name))
}

// attempt sends the next batch once.
func (a *appender) attempt() (again bool, err error) {
	if a.twoPhase {
		if again, err = a.inTwoPhases(); !errors.Is(err, connector.ErrNoTwoPhase) {
			return again, err
		}
		a.twoPhase = false
	}
	return a.inOnePhase()
}

func (a *appender) send(ctx context.Context, announce func(time.Duration) error) connector.Attempt {
	body := a.spool.body(ctx, a.run.Loaded.Batches)
	body.Label, body.TwoPhase, body.Announce = labelOf(a.run, a.run.Loaded.Batches), a.twoPhase, announce
	attempt := a.loader.Send(ctx, body)
	if attempt.Err != nil {
		attempt.Err = fmt.Errorf("loading %s: %w", a.name, attempt.Err)
	}
	return attempt
}

// next waits until all rows have been made, and returns the next batch and its record.
func (a *appender) next() (batch, *ledger.Pending, error) {
	batches, err := a.spool.all(a.ctx)
	if err != nil {
		return batch{}, nil, err
	}
	b := batches[a.run.Loaded.Batches]
	return b, &ledger.Pending{Progress: b.through, Last: b.last, Witness: a.ledger.NextWitness()}, nil
}

// inTwoPhases sends a batch that cannot commit, records its transaction, and commits that.
func (a *appender) inTwoPhases() (again bool, err error) {
	label := labelOf(a.run, a.run.Loaded.Batches)
	attempt := a.send(a.ctx, nil)
	switch attempt.Verdict {
	case connector.Refused, connector.NotSent:
		return attempt.Verdict == connector.NotSent || a.ctx.Err() != nil, attempt.Err
	case connector.Unsure, connector.LabelBusy:
		return a.freeLabel(attempt)
	}
	b, pending, err := a.next()
	if attempt.Verdict != connector.Prepared {
		if err == nil && attempt.Verdict == connector.LabelTaken {
			err = a.checkInherited(pending)
		}
		if err == nil {
			a.land(b, attempt.Verdict == connector.Committed)
		}
		return false, err
	}
	if err == nil {
		err = checkCount(label, b, attempt)
	}
	if err == nil {
		pending.Transaction = attempt.Transaction
		err = a.recordPending(pending)
	}
	if err != nil {
		a.abort(label, attempt.Transaction)
		return false, err
	}
	fate, err := a.fateOf(a.lasting, a.run)
	if a.exposed = a.exposed || fate != absent; !a.exposed {
		a.run.Pending = nil
	}
	return a.conclude(b, fate, err, fmt.Errorf("loading %s: Doris aborted the transaction under label %s", a.name, label))
}

// inOnePhase records a batch at the last moment at which it can be withheld.
func (a *appender) inOnePhase() (again bool, err error) {
	b, pending, err := a.next()
	if err != nil {
		return false, err
	}
	if a.exposed {
		pending.Witness = a.run.Pending.Witness // it must be older than every attempt
	}
	// Breaking off a statement would leave its outcome open.
	ctx, start := a.ctx, time.Now()
	if a.report.Transport == connector.MySQL {
		ctx = a.lasting
	}
	announced := false
	attempt := a.send(ctx, func(lease time.Duration) error {
		announced, pending.Lease = true, lease
		return parallel.Guard(ctx, func() error { return a.recordPending(pending) }) // this may be the transport's goroutine
	})
	switch attempt.Verdict {
	case connector.Refused, connector.NotSent:
		if !a.exposed {
			a.run.Pending = nil
		}
		return attempt.Verdict == connector.NotSent, attempt.Err
	case connector.LabelTaken:
		if err := a.checkInherited(pending); err != nil {
			return false, err
		}
		a.land(b, a.unsure)
		return false, nil
	case connector.Committed:
		a.sentAfter = pending.Witness
		err := checkCount(labelOf(a.run, a.run.Loaded.Batches), b, attempt)
		if a.land(b, true); err != nil {
			a.run.State = ledger.Abandoned
		}
		return false, err
	}
	if !announced { // no row has left, but the label may be held
		return a.freeLabel(attempt)
	}
	a.exposed, a.unsure, a.sentAfter = true, true, pending.Witness
	fate, err := a.fateOf(a.lasting, a.run)
	if fate == forgotten && time.Since(start) < justNow && a.lacksWitness(attempt) {
		a.guessing = !isRepeatable(a.described) || attempt.Verdict == connector.LabelBusy
		return true, attempt.Err
	}
	return a.conclude(b, fate, err, attempt.Err)
}

// freeLabel aborts what holds the next batch's label, so that it can be sent again. If that
// is not known to be this process's transaction, a step first shows that it is no successor's.
func (a *appender) freeLabel(attempt connector.Attempt) (again bool, err error) {
	if attempt.Transaction == 0 {
		if err := a.ledger.Record(a.lasting, a.run); err != nil {
			return false, err
		}
	}
	a.abort(labelOf(a.run, a.run.Loaded.Batches), attempt.Transaction)
	return true, attempt.Err
}

// checkInherited declares a doubt if the run's first label was taken by a load whose
// state folder is lost, unless the table is seen to have rows.
func (a *appender) checkInherited(pending *ledger.Pending) error {
	if a.exposed || a.ledger.Shared || a.run.Loaded.Batches > 0 {
		return nil
	}
	if a.client.HasSQL() {
		if hasRows, _ := a.client.HasRows(a.lasting, connector.Part{Table: a.name}); hasRows {
			return nil
		}
	}
	pending.Inherited, a.run.Pending = true, pending
	return a.declareDoubt(a.run)
}

// lacksWitness reports whether an attempt's label is unknown for want of a way to
// ask, and not because Doris was seen to forget it.
func (a *appender) lacksWitness(attempt connector.Attempt) bool {
	_, err := a.client.PeekLabel(a.lasting, a.name.Database, labelOf(a.run, a.run.Loaded.Batches))
	return errors.Is(err, connector.ErrLabelsHidden) || a.run.Pending.Witness == "" && !attempt.Begun
}

func (a *appender) recordPending(pending *ledger.Pending) error {
	run := *a.run
	run.Pending, run.Error = pending, ""
	if err := a.ledger.Record(a.lasting, &run); err != nil {
		return err
	}
	*a.run = run
	return nil
}

// conclude acts on the fate of the pending batch.
func (a *appender) conclude(b batch, fate fate, unknown, failure error) (again bool, err error) {
	switch {
	case unknown != nil:
		return false, a.doubt(a.run, fmt.Errorf("%w\nThe same command settles it, if it runs while Doris remembers the label", unknown))
	case fate == landed:
		a.land(b, true)
		return false, nil
	case fate == forgotten && !isRepeatable(a.described):
		return false, a.declareDoubt(a.run)
	}
	return true, failure
}

// land counts a batch as loaded, by this process or by an earlier one.
func (a *appender) land(b batch, byThis bool) {
	a.run.Loaded, a.run.Pending, a.complete = b.through, nil, b.last
	a.exposed, a.unsure, a.guessing = false, false, false
	if byThis {
		a.report.Rows, a.report.Bytes = a.report.Rows+b.rows, a.report.Bytes+b.size
	} else {
		a.report.AlreadyLoaded += b.rows
	}
}

func checkCount(label string, b batch, attempt connector.Attempt) error {
	if attempt.Rows != b.rows {
		return fmt.Errorf("%d rows were sent under label %s, but Doris took %d", b.rows, label, attempt.Rows)
	}
	return nil
}

// stop records how far a failed run has got, if it can, and says so.
func (a *appender) stop(cause error) error {
	run := a.run
	if errors.Is(cause, connector.ErrInDoubt) || errors.Is(cause, ledger.ErrLocked) {
		return cause
	}
	if a.guessing {
		return errors.Join(cause, a.declareDoubt(run))
	}
	if run.Pending == nil && run.Loaded.Batches == 0 {
		_ = a.undo(run, cause) // or the next run does
		return fmt.Errorf("%w\nNo row was loaded", cause)
	}
	run.Error = ledger.Brief(cause)
	if err := a.ledger.Record(a.lasting, run); errors.Is(err, ledger.ErrLocked) {
		return err
	}
	if run.State == ledger.Abandoned {
		return fmt.Errorf("%w\nThe run is abandoned: check %s, and repair it with --overwrite", cause, a.name)
	}
	return fmt.Errorf("%w\nThe first %d rows are in %s, and the same command loads the rest", cause, run.Loaded.Rows, a.name)
}

// checkTakeover stands behind [connector.Batch.Announce], which a proxy can defeat by holding
// a request. The batch may then have come after Doris forgot the label under which a
// successor sent it.
func (a *appender) checkTakeover(err error) error {
	if a.sentAfter == "" || isRepeatable(a.described) || !errors.Is(err, ledger.ErrLocked) {
		return err
	}
	if vouched, _ := a.ledger.Vouches(a.lasting, a.sentAfter); vouched {
		return err
	}
	return fmt.Errorf("%w: another process took %s over while this one was sending, and Doris has forgotten labels since, so a batch may be in %s twice. "+
		"Check it with doris-etl verify, and repair it with --overwrite", connector.ErrInDoubt, a.run, a.name)
}
