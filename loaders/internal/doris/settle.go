package doris

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// doubt is the error for a pending batch whose fate is not known.
func (t *Table) doubt(run *ledger.Run, why error) error {
	return fmt.Errorf("%w: %d rows of %s, under label %s, may or may not be in %s: %w",
		connector.ErrInDoubt, run.Pending.Rows-run.Loaded.Rows, run, labelOf(run, run.Loaded.Batches), t.name, why)
}

// declareDoubt records that only the operator can tell the pending batch's fate.
func (t *Table) declareDoubt(run *ledger.Run) error {
	why := "Doris has forgotten the label"
	if run.Pending.Inherited {
		why = "a load that this state folder does not know put them there. If the table has been emptied since, use --reload"
	} else if len(t.options.Connection.HTTP) == 0 {
		why += ", or does not show it to this user (with --http it does)"
	}
	err := t.doubt(run, fmt.Errorf("%s.\nLook at the table, and settle it with: doris-etl status --table %s --settle loaded|absent|abandon", why, t.name))
	if run.State != ledger.InDoubt {
		run.State = ledger.InDoubt
		if lost := t.ledger.Record(t.lasting, run); errors.Is(lost, ledger.ErrLocked) {
			return errors.Join(err, lost)
		}
	}
	return err
}

// Word is what the operator says of an open run.
type Word string

// The words.
const (
	Loaded  Word = "loaded"  // its pending batch is in the table
	Absent  Word = "absent"  // its pending batch is not
	Abandon Word = "abandon" // it is not to be finished
)

// Settle takes the operator's word on the open run, unless Doris can still tell.
func (t *Table) Settle(ctx context.Context, word Word) (*ledger.Run, error) {
	last := t.ledger.Last()
	if last == nil || last.State.Ended() {
		return nil, fmt.Errorf("%s has no open run, so there is nothing to settle", t.name)
	}
	run := new(*last)
	return run, t.settle(ctx, run, word)
}

func (t *Table) settle(ctx context.Context, run *ledger.Run, word Word) error {
	declared := run.State == ledger.InDoubt
	err := t.recover(ctx, run)
	switch {
	case err != nil && run.State != ledger.InDoubt || run.State.Ended():
		return err
	case word == Abandon:
		run.State = ledger.Abandoned
		if run.Pending != nil {
			advance(run)
		}
	case run.State != ledger.InDoubt && (!declared || run.Pending == nil):
		return fmt.Errorf("%s of %s is not in doubt: its job finishes it, or --settle abandon gives it up", run, t.name)
	case word == Loaded && run.State != ledger.InDoubt && !isRepeatable(t.described): // else Doris may just have forgotten
		return cmp.Or(t.ledger.Record(t.lasting, run), fmt.Errorf("the rows of %s that were in doubt are not in %s, as Doris can now tell; its job loads them", run, t.name))
	case word == Loaded && advance(run):
		return t.finish(run, t.lastMarks())
	case word == Absent && run.Loaded.Batches == 0:
		run.Pending = nil
		return t.undo(run, errors.New("the operator found its rows absent"))
	default:
		run.State, run.Pending = ledger.Open, nil
	}
	return t.ledger.Record(t.lasting, run)
}
