package loaders

import (
	"context"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/shard"
)

// Finish streams the finished rows from the work folder to the job's targets. They are the
// rows that [Run] would give, in the same order, and a table gets them through its ledger
// in the same way. Errors are as Run's, and wrap [ErrIncomplete] if a step is missing.
func (s *Shards) Finish(ctx context.Context) (*Summary, error) {
	start := time.Now()
	r, err := s.newRun(true)
	if err != nil {
		return nil, err
	}
	tasks := make([]*task, len(s.plan.Targets))
	for i, planned := range s.plan.Targets {
		tasks[i] = r.newTask(i)
		if tasks[i].summary.KnownFiles = planned.KnownFiles; !s.isIdle(i) {
			tasks[i].err = s.finish(ctx, r, tasks[i])
			r.note(tasks[i])
			tasks[i].unlock()
		}
	}
	summary, err := r.conclude(tasks, time.Since(start))
	planned := s.describe(false)
	summary.InputSummary, summary.RowsRead = planned.InputSummary, planned.Rows+planned.PrunedRows
	return summary, err
}

func (s *Shards) finish(ctx context.Context, r *run, k *task) error {
	planned, last := s.plan.Targets[k.index], shard.Shard
	if planned.Grouped {
		last = shard.Merge
	}
	pieces, counts, err := s.collect(ctx, k.index, last)
	if err != nil {
		return err
	}
	if r.settled, err = settled(planned); err != nil {
		return err
	}
	if k.config.Table != "" {
		if err := r.attach(ctx, k, false); err != nil {
			return err
		}
		if k.load, err = k.table.Resume(ctx, r.intent(k), s.ledgerInput(r, k), planned.LastRun); k.load == nil || err != nil {
			k.summary.KnownFiles += len(planned.Files)
			return err
		}
		k.summary.LoadedFiles = len(planned.Files)
	}
	openSink := func(ctx context.Context, t *target) error {
		err := r.openSink(ctx, t)
		if table, ok := t.sink.(*doris.Sink); ok && err == nil {
			return table.CheckNothingNewer(planned.LastRun)
		}
		return err
	}
	open := func(context.Context) error {
		r.openSinks([]*task{k}, openSink)
		return nil
	}
	r.perform(ctx, []*task{k}, open, func(context.Context) error { return k.target.replay(k.ctx, pieces, r.workers) })
	k.summary.RowsUsed, k.summary.RowsFiltered, k.summary.SkippedIDs = counts.Used, counts.Filtered, counts.SkippedIDs
	return k.err
}

func (r *run) attach(ctx context.Context, k *task, preview bool) (err error) {
	if k.table, err = lockTable(ctx, r.job, k.config, doris.Options{Preview: preview, Budget: r.budget}); err != nil {
		return err
	}
	return k.table.Attach(ctx)
}

// ledgerInput returns the files behind a task's rows, as they were when the shards read them.
func (s *Shards) ledgerInput(r *run, k *task) *ledger.Input {
	files := s.frozen(s.plan.Targets[k.index].Files)
	return &ledger.Input{
		Files: files, Roots: r.listing.Roots, RemovedOnceLoaded: r.job.Source.RemovedOnceLoaded,
		Fingerprint: func(i int) (uint64, error) { return files[i].Fingerprint, nil }, Exists: r.listing.Exists, Workers: r.workers,
		Covers: r.listing.Covers,
	}
}

// areLoading reports whether some table's open run is that of these shards.
func (s *Shards) areLoading(ctx context.Context) (loading bool, err error) {
	r, err := s.newRun(true)
	for i := 0; err == nil && !loading && i < len(s.plan.Targets); i++ {
		k := r.newTask(i)
		if k.config.Table == "" {
			continue
		}
		if err = r.attach(ctx, k, true); err == nil {
			loading, err = k.table.HasOpen(ctx, r.intent(k), s.ledgerInput(r, k))
		}
		if k.table != nil {
			k.table.Close()
		}
	}
	return loading, err
}

// replay takes the finished rows in some pieces to a target's sink.
func (t *target) replay(ctx context.Context, pieces []*shard.Piece, workers int) error {
	var types []column.Type
	for _, output := range t.plan.Outputs {
		types = append(types, output.Type)
	}
	consumers := make([]parallel.Consumer[shard.Block], workers)
	for w := range consumers {
		codec, writer := group.NewCodec(types), t.sequence.Writer()
		consumers[w] = func(ctx context.Context, part int, block *shard.Block) error {
			if err := block.Decode(codec, func(b *column.Batch) error { return writer.Write(ctx, part, b) }); err != nil {
				return err
			}
			return writer.End(part)
		}
	}
	reader := shard.NewReader(ctx, 0, pieces...)
	defer reader.Close()
	return parallel.Stream(ctx, reader.Next, consumers)
}
