package loaders

import (
	"context"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// target is one result of a running job.
type target struct {
	config      configs.Target
	plan        *expr.Plan
	aggregation *group.Aggregation // nil if rows pass through
	sink        sink.Sink
	sequence    *sink.Sequence
	unread      int64 // rows that statistics ruled out

	uses   []*dictionaryUse
	tapes  map[*expr.IDCall][]dictionary.Tape // by part
	client *connector.Client                  // for the dictionaries, if it has needed one
}

func (r *run) newTarget(config configs.Target) (t *target, err error) {
	t = &target{config: config, tapes: map[*expr.IDCall][]dictionary.Tape{}}
	columns := expr.PassThrough(r.dataset.Names())
	if config.Columns != "" {
		if columns, err = expr.Parse(config.AllColumns()); err != nil {
			return nil, configs.Invalid(err)
		}
	}
	options, err := r.language(config)
	if err != nil {
		return nil, err
	}
	if t.plan, err = columns.Plan(r.dataset.Column, options); err != nil {
		return nil, configs.Invalid(err)
	}
	if err := t.findUses(); err != nil {
		return nil, err
	}
	if t.plan.Grouped() {
		t.aggregation = group.New(group.Config{
			Keys: t.plan.Keys, Aggregates: t.plan.Aggregates,
			Budget: r.budget, Tables: r.workers * len(r.job.Targets), TempDir: r.job.TempDir,
		})
	}
	return t, nil
}

// language returns the settings under which a target's expressions are evaluated.
func (r *run) language(config configs.Target) (options expr.Options, err error) {
	options.SkipBadIDs = r.job.SkipBadIDs
	if options.Zone, err = r.job.Zone(); err != nil {
		return options, err
	}
	options.Where, err = expr.ParseFilter(r.job.Where, config.Where)
	return options, configs.Invalid(err)
}

// ruledOut counts rows as filtered that were not read, because none could pass.
func (t *target) ruledOut(rows int64) { t.unread += rows }

// feed takes one worker's share of the input to a target: into its aggregation
// or, if rows pass through, straight to its sink.
type feed struct {
	*numberedRows
	collector *group.Collector
	writer    *sink.Writer
}

func (t *target) newFeed() *feed {
	if t.aggregation != nil {
		return &feed{numberedRows: t.onRows(t.plan), collector: t.aggregation.Collector()}
	}
	return &feed{numberedRows: t.onRows(t.plan), writer: t.sequence.Writer()}
}

func (f *feed) add(ctx context.Context, part int, b *column.Batch) error {
	if f.part = part; f.collector != nil {
		return f.evaluate(b, f.collector.Add)
	}
	return f.evaluate(b, func(b *column.Batch) error { return f.writer.Write(ctx, part, b) })
}

func (f *feed) endPart(part int) error {
	if err := f.numberedRows.endPart(); err != nil || f.collector != nil {
		return err
	}
	return f.writer.End(part)
}

// merge finishes the groups and takes them to the sink.
func (t *target) merge(ctx context.Context, workers int, progress *Progress) error {
	progress.begin(Merging, group.Partitions)
	if err := t.aggregation.Seal(ctx); err != nil {
		return err
	}
	mergers := make([]parallel.Worker, workers)
	for w := range mergers {
		merger := t.aggregation.Merger()
		out := &feed{numberedRows: &numberedRows{evaluate: t.plan.OnGroups()}, writer: t.sequence.Writer()}
		mergers[w] = func(ctx context.Context, partition int) error {
			defer progress.done.Add(1)
			if err := merger.Finish(ctx, partition, func(b *column.Batch) error { return out.add(ctx, partition, b) }); err != nil {
				return err
			}
			return out.endPart(partition)
		}
	}
	if err := parallel.Run(ctx, group.Partitions, mergers); err != nil {
		return err
	}
	return t.aggregation.Close() // the next target can use the memory
}

func (t *target) close() {
	if t.aggregation != nil {
		_ = t.aggregation.Close() // its files are already unlinked
	}
	if t.sink != nil {
		t.sequence.Close()
		t.sink.Abort()
	}
	if t.client != nil {
		t.client.Close()
	}
}
