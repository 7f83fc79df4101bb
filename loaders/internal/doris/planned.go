package doris

import (
	"context"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/internal/ledger"
)

// LastRun returns the number of the table's last run, or zero.
func (t *Table) LastRun() int64 { return int64(len(t.ledger.Runs)) }

// HasOpen reports whether the table's open run, if it has one, does just what run would
// do with all of in.
func (t *Table) HasOpen(ctx context.Context, run ledger.Run, in *ledger.Input) (bool, error) {
	if last := t.ledger.Last(); last != nil && !last.State.Ended() {
		return t.isSame(ctx, run, last, in)
	}
	return false, nil
}

// Resume takes the place of Recover and Plan for rows that were computed beforehand, from
// all of in, when the table's last run was the given one. It returns the load that takes
// them there, or what is left of it, and nil if the table has them by now.
func (t *Table) Resume(ctx context.Context, run ledger.Run, in *ledger.Input, lastRun int64) (*Load, error) {
	open, err := t.Recover(ctx)
	if err != nil {
		return nil, err
	}
	if open != nil {
		same, err := t.isSame(ctx, run, open.Run, in)
		if err == nil && !same {
			return nil, t.Unfinishable(open.Run, "is not that of these shards; run its command again first")
		}
		return open, err
	}
	for _, later := range slices.Backward(t.ledger.Runs[min(lastRun, t.LastRun()):]) {
		switch same, err := t.isSame(ctx, run, later, in); {
		case err != nil, same && later.State == ledger.Done:
			return nil, err
		case later.State == ledger.Done && later.Overwrite != "" && later.Overwrite == run.Overwrite:
			return nil, t.refuse(fmt.Errorf("%s has replaced %s since the shards were planned, and their rows may be older; plan them again", later, run.Overwrite))
		}
	}
	load, err := t.Plan(ctx, run, in)
	if load != nil && len(load.Indexes) < len(in.Files) {
		return nil, t.refuse(fmt.Errorf("%d of the shards' %d files were loaded after they were planned, and would count twice; plan them again",
			len(in.Files)-len(load.Indexes), len(in.Files)))
	}
	return load, err
}

func (t *Table) isSame(ctx context.Context, run ledger.Run, recorded *ledger.Run, in *ledger.Input) (bool, error) {
	if recorded.Key != run.Key || recorded.Overwrite != run.Overwrite || recorded.Reload != run.Reload ||
		recorded.Files != len(in.Files) || !recorded.Definition.Same(run.Definition) {
		return false, nil
	}
	files, err := t.ledger.FilesOf(recorded)
	if err != nil {
		return false, err
	}
	missing, err := in.Missing(ctx, files)
	return missing == "", err
}
