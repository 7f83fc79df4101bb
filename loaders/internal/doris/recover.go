package doris

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// lately is how long after its last step a run on another machine counts as alive
// while it sends, and far less than a cloud cluster keeps a label.
const lately = time.Hour

// publishing is longer than Doris takes to show the rows of a committed load.
const publishing = 10 * time.Minute

// Recover takes over the run that was left open, if there is one, and ends it if
// that takes no rows. Otherwise it returns it: a load of exactly the run's files,
// by its definition, must finish it.
func (t *Table) Recover(ctx context.Context) (*Load, error) {
	last := t.ledger.Last()
	if last == nil || last.State.Ended() {
		if last != nil && last.State == ledger.Undone && last.Overwrite != "" && t.client.HasSQL() {
			_ = t.dropStaging(ctx, last) // the next overwrite tries again
		}
		return nil, nil
	}
	run := new(*last)
	if err := t.recover(ctx, run); err != nil {
		return nil, err
	}
	if run.State == ledger.Done {
		t.Settled = run
	}
	if run.State.Ended() {
		return nil, nil
	}
	if run.Loaded.Batches > 0 {
		if empty, err := t.isEmpty(ctx, run); err != nil {
			return nil, err
		} else if empty && t.mayYetShow(ctx, last) {
			return nil, fmt.Errorf("%s has no rows, although %s committed some. They may still be on their way, which Doris does not tell this user; try again in %v",
				t.name, last, publishing)
		} else if empty {
			run.State, run.Error, run.Pending = ledger.Abandoned, "the table was emptied before it was finished", nil
			return nil, t.ledger.Record(t.lasting, run)
		}
	}
	files, err := t.ledger.FilesOf(run)
	return &Load{run, ledger.Plan{Files: files}}, err
}

// mayYetShow reports whether a run's committed rows could be unpublished without our knowing.
func (t *Table) mayYetShow(ctx context.Context, run *ledger.Run) bool {
	_, err := t.client.PeekLabel(ctx, t.name.Database, labelOf(run, 0))
	return err != nil && time.Since(run.Updated) < publishing
}

func (t *Table) recover(ctx context.Context, run *ledger.Run) error {
	if run.State == ledger.Replacing {
		if err := t.replace(run); !run.State.Ended() {
			return err
		}
		return nil
	}
	if run.Pending != nil && run.Pending.Inherited {
		if !t.options.Reload {
			return t.declareDoubt(run)
		}
		run.Pending = nil
		return t.undo(run, errors.New("a reload took its place"))
	}
	if run.Pending != nil {
		switch fate, err := t.finalFate(ctx, run); {
		case err != nil:
			return t.doubt(run, err)
		case fate == landed:
			if advance(run) {
				return t.finish(run, t.lastMarks())
			}
		case fate == forgotten && !isRepeatable(t.described):
			return t.declareDoubt(run)
		case fate == absent && run.Pending.Transaction != 0:
			run.Pending = nil
		default:
			// Should the batch still come, as through a proxy that has held it, its label keeps it from counting twice.
			run.State = ledger.Open
			return nil
		}
	}
	run.State = ledger.Open
	switch err := t.clearLabel(ctx, run); {
	case err != nil:
		return err
	case run.Loaded.Batches == 0:
		return t.undo(run, errors.New("it was broken off"))
	case t.ledger.Last().Pending != nil:
		return t.ledger.Record(t.lasting, run) // now, while Doris could tell
	}
	return nil
}

// clearLabel aborts the transaction that a run's process had open for its next
// batch, unless that process seems to be alive.
func (t *Table) clearLabel(ctx context.Context, run *ledger.Run) error {
	label := labelOf(run, run.Loaded.Batches)
	look := t.client.PeekLabel
	mayLive := t.ledger.Shared && time.Since(run.Updated) < lately
	if mayLive {
		look = t.client.LabelState // Doris takes a moment to notice that a process has died
	}
	switch state, err := look(ctx, t.name.Database, label); {
	case errors.Is(err, connector.ErrLabelsHidden):
	case err != nil:
		return err
	case state == connector.LabelRunning && mayLive:
		return fmt.Errorf("%w %s from another machine, under label %s", ledger.ErrLocked, t.name, label)
	case state == connector.LabelRunning || state == connector.LabelPrepared:
		t.abort(label, 0)
	}
	return nil
}

// abort only frees Doris of a transaction: none is committed that the ledger does not hold.
func (t *Table) abort(label string, id int64) {
	_, _ = t.client.Abort(t.lasting, connector.Transaction{Database: t.name.Database, Label: label, ID: id})
}

// fate is what became of a pending batch.
type fate uint8

const (
	landed    fate = iota + 1
	absent         // so far
	forgotten      // by Doris
)

// fateOf commits the pending batch, if it is precommitted, and finds out its fate.
func (t *Table) fateOf(ctx context.Context, run *ledger.Run) (fate, error) {
	var state connector.LabelState
	var err error
	pending, label := run.Pending, labelOf(run, run.Loaded.Batches)
	if pending.Transaction != 0 {
		state, err = t.client.Commit(ctx, connector.Transaction{Database: t.name.Database, Label: label, ID: pending.Transaction})
	} else {
		err = t.retrying(ctx, func() (bool, error) {
			state, err = t.client.LabelState(ctx, t.name.Database, label)
			return err != nil, err
		})
	}
	switch {
	case errors.Is(err, connector.ErrLabelsHidden):
		return forgotten, nil
	case err != nil:
		return 0, err
	case state == connector.LabelCommitted:
		return landed, nil
	case state == connector.LabelRunning || state == connector.LabelPrepared:
		return 0, errors.New("its transaction is still running")
	case state == connector.LabelAborted && pending.Witness == "":
		return absent, nil // there is no other machine, which might have used the label since
	case state == connector.LabelUnknown && (pending.Witness == "" || pending.Transaction != 0):
		return forgotten, nil
	}
	return t.callWitness(ctx, run)
}

// finalFate is fateOf for a batch of another process, which may be about to send it.
func (t *Table) finalFate(ctx context.Context, run *ledger.Run) (fate, error) {
	fate, err := t.fateOf(ctx, run)
	lease := run.Pending.Lease
	if err != nil || fate == landed || lease == 0 || run.State == ledger.InDoubt || t.ledger.SenderHasEnded() || time.Since(run.Updated) > lately+lease {
		return fate, err
	}
	if t.options.Waiting != nil {
		t.options.Waiting()
	}
	if err := t.client.Outlast(ctx, lease); err != nil {
		return 0, err
	}
	return t.fateOf(ctx, run)
}

// callWitness decides between a batch that never committed and one that Doris has forgotten.
func (t *Table) callWitness(ctx context.Context, run *ledger.Run) (fate, error) {
	vouched, err := t.ledger.Vouches(ctx, run.Pending.Witness)
	if vouched && time.Since(run.Started) > lately {
		var cloud bool
		cloud, err = t.client.IsCloud(ctx)
		vouched = !cloud
	}
	if vouched {
		return absent, err
	}
	return forgotten, err
}

// advance counts the pending batch as loaded, and reports whether it was the last.
func advance(run *ledger.Run) (last bool) {
	last = run.Pending.Last
	run.Loaded, run.Pending = run.Pending.Progress, nil
	return last
}

// finish records an append as done, with the partitions that differ from before.
func (t *Table) finish(run *ledger.Run, before ledger.Partitions) error {
	if run.Loaded.Batches > 0 {
		// The rows are committed, whether or not they show in time and their partitions can be listed.
		_ = t.client.WaitVisible(t.lasting, t.name.Database, labelOf(run, run.Loaded.Batches-1))
		if t.client.HasSQL() {
			partitions, _ := t.client.Partitions(t.lasting, t.name, false)
			run.Partitions = marks(partitions)
			maps.DeleteFunc(run.Partitions, func(name string, p ledger.Partition) bool { return p.Version <= 1 || p == before[name] })
		}
	}
	return t.done(run)
}

func (t *Table) done(run *ledger.Run) error {
	run.State, run.Error = ledger.Done, ""
	if err := t.ledger.Record(t.lasting, run); err != nil {
		run.State = ledger.Open
		return fmt.Errorf("%w\nAll the rows are in %s. Run the same command soon, while Doris can confirm that; it sends none of them again", err, t.name)
	}
	return nil
}

// lastMarks stands in for the partitions as they were before a run that another process began.
func (t *Table) lastMarks() ledger.Partitions {
	all := ledger.Partitions{}
	for _, run := range t.ledger.Runs {
		maps.Copy(all, run.Partitions)
	}
	return all
}

// undo ends a run that has put no row in the table, and can put none once this step is recorded.
func (t *Table) undo(run *ledger.Run, cause error) error {
	undone := *run
	undone.State, undone.Error, undone.Partitions = ledger.Undone, ledger.Brief(cause), nil
	undone.Loaded = ledger.Progress{}
	if err := t.ledger.Record(t.lasting, &undone); err != nil {
		return err
	}
	if *run = undone; run.Overwrite != "" {
		_ = t.dropStaging(t.lasting, run) // the next run tries again
	}
	return nil
}
