package doris

import (
	"context"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/parallel"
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
	overtaken := false
	for _, later := range t.landedSince(lastRun) {
		if same, err := t.isSame(ctx, run, later, in); err != nil || same && later.State == ledger.Done {
			return nil, err
		}
		overtaken = overtaken || later.SameTarget(run.Key) || later.Overwrite != ""
	}
	load, err := t.Plan(ctx, run, in)
	switch {
	case load == nil || err != nil:
	case len(load.Indexes) < len(in.Files):
		return nil, t.refuse(fmt.Errorf("%d of the shards' %d files were loaded after they were planned, and would count twice; plan them again",
			len(in.Files)-len(load.Indexes), len(in.Files)))
	case overtaken && run.Overwrite == "":
		err = t.checkNoneGone(ctx, in)
	}
	return load, err
}

// landedSince returns the runs after a given one that may have changed the table.
func (t *Table) landedSince(lastRun int64) []*ledger.Run {
	return slices.DeleteFunc(slices.Clone(t.ledger.Runs[min(lastRun, t.LastRun()):]), func(run *ledger.Run) bool {
		return run.State != ledger.Done && run.State != ledger.Abandoned
	})
}

// checkNoneGone refuses files whose rows a later run may have found under other names.
func (t *Table) checkNoneGone(ctx context.Context, in *ledger.Input) error {
	return parallel.Each(ctx, len(in.Files), in.Workers, func(i int) error {
		if exists, err := in.Exists(ctx, in.Files[i].Path); exists || err != nil {
			return err
		}
		return t.refuse(fmt.Errorf("%s is gone and other files were loaded since the shards were planned, as after a rerun or a compaction upstream, "+
			"so its rows might count twice; plan them again", in.Files[i].Path))
	})
}

// CheckNothingNewer refuses an overwrite with rows that were computed when the table's last
// run was the given one, if it would remove what a later run has put in its scope.
func (s *Sink) CheckNothingNewer(lastRun int64) error {
	if s.scope == nil {
		return nil
	}
	own := map[string]uint64{}
	for _, f := range s.files {
		own[f.Path] = f.Fingerprint
	}
	for _, later := range s.landedSince(lastRun) {
		if !s.scope.mayHoldRowsOf(later) {
			continue
		}
		files, err := s.ledger.FilesOf(later)
		if err != nil {
			return err
		}
		if later.Overwrite != "" || slices.ContainsFunc(files, func(f ledger.File) bool { return own[f.Path] != f.Fingerprint }) {
			return s.refuse(fmt.Errorf("%s has written to %s since the shards were planned, and they would replace its rows with older ones; plan them again",
				later, s.scope.text))
		}
	}
	return nil
}

func (s *scope) mayHoldRowsOf(run *ledger.Run) bool {
	if len(run.Partitions) == 0 { // they could not be listed
		return run.Loaded.Rows > 0
	}
	return isWhole(s.text) || run.Whole || slices.ContainsFunc(s.names(), func(name string) bool {
		_, written := run.Partitions[name]
		return written
	})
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
