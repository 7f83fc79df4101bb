package doris

import (
	"context"
	"errors"
	"fmt"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// Load is a run that needs rows.
type Load struct {
	Run *ledger.Run
	ledger.Plan
}

// Plan returns the load of the input's files that the table lacks, or nil if there
// are none. The run says whose it is, its definition, and whether it overwrites or
// reloads. [Table.Recover] must have left nothing to finish.
func (t *Table) Plan(ctx context.Context, run ledger.Run, in *ledger.Input) (*Load, error) {
	if last := t.ledger.Last(); last != nil && !last.State.Ended() {
		return nil, fmt.Errorf("%s of %s is %s, and what is left to load depends on how it ends; see doris-etl status", last, t.name, last.State)
	}
	if run.Whole = isWhole(run.Overwrite); run.Overwrite != "" && len(in.Files) == 0 {
		return nil, t.noRows()
	}
	_, run.BatchBytes = t.client.BatchLimits()
	run.Via = string(t.client.Transport())
	seen, err := t.look(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := t.ledger.Plan(ctx, &run, in, seen)
	if err != nil || len(plan.Indexes) == 0 {
		return nil, t.explain(err)
	}
	if run.Overwrite == "" && t.options.Preview {
		err = t.checkLasting()
	}
	return &Load{&run, plan}, err
}

// Repeats reports whether a reload is the one that an earlier run, just finished, has made.
func (t *Table) Repeats(ctx context.Context, run ledger.Run, earlier *ledger.Run, in *ledger.Input) (bool, error) {
	if !earlier.Reload || earlier.Key != run.Key || !earlier.Definition.Same(run.Definition) {
		return false, nil
	}
	files, err := t.ledger.FilesOf(earlier)
	if err != nil {
		return false, err
	}
	missing, err := in.Missing(ctx, files)
	return missing == "", err
}

func (t *Table) look(ctx context.Context) (seen ledger.Table, err error) {
	if t.described == nil || !t.client.HasSQL() {
		return ledger.Table{Empty: t.described == nil}, nil
	}
	if t.partitions, err = t.client.Partitions(ctx, t.name, false); err != nil || len(t.ledger.Runs) == 0 {
		return seen, err
	}
	seen.Partitions = marks(t.partitions)
	seen.Empty, err = t.isEmpty(ctx, t.ledger.Last())
	return seen, err
}

// isEmpty reports whether the table is seen to have no rows, once those of its last run have had time to show.
func (t *Table) isEmpty(ctx context.Context, last *ledger.Run) (bool, error) {
	if t.described == nil || !t.client.HasSQL() {
		return t.described == nil, nil
	}
	hasRows, err := t.client.HasRows(ctx, connector.Part{Table: t.name})
	if err == nil && !hasRows && last.Loaded.Batches > 0 {
		label := labelOf(last, 0)
		if state, _ := t.client.PeekLabel(ctx, t.name.Database, label); state == connector.LabelCommitted {
			err = t.client.WaitVisible(ctx, t.name.Database, label)
		}
		if err == nil {
			hasRows, err = t.client.HasRows(ctx, connector.Part{Table: t.name})
		}
	}
	if errors.Is(err, connector.ErrDenied) {
		return false, nil
	}
	return !hasRows, err
}

func marks(partitions []connector.Partition) ledger.Partitions {
	all := ledger.Partitions{}
	for _, p := range partitions {
		all[p.Name] = ledger.Partition{ID: p.ID, Version: p.Version}
	}
	return all
}

// Numberings says, by column in lower case, whose ids are in the rows that a load will join.
func (t *Table) Numberings(load *Load) map[string]column.Numbering {
	return t.ledger.Numberings(load.Run)
}
