package loaders

import (
	"context"
	"errors"
	"io"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
	"github.com/doris-etl/doris-etl/loaders/internal/transform"
)

// Transform runs a job as a TRANSFORM script of Spark SQL or Hive. It reads tab-separated
// rows whose columns are declared as in "page string, user_id bigint", and writes those
// of the job's only target to standard output. The job's source is not used.
//
// Rows may be written before an error is found. A read that blocks outlasts ctx.
func Transform(ctx context.Context, job *configs.Job, declarations string, rows io.Reader, options ...Option) (TargetSummary, error) {
	piped := *job
	piped.Source = configs.Source{Paths: []string{"-"}}
	r, err := newRun(&piped, options)
	if err != nil {
		return TargetSummary{}, err
	}
	declared, err := expr.ParseDeclarations(declarations)
	if len(job.Targets) > 1 || job.Targets[0].Output+job.Targets[0].Table != "" {
		err = errors.New("a TRANSFORM script has one target, which is standard output")
	}
	if err != nil {
		return TargetSummary{}, configs.Invalid(err)
	}
	fields := make([]column.Field, len(declared))
	for i, d := range declared {
		fields[i] = column.Field{Path: []string{d.Name}, Type: d.Type}
	}
	r.dataset = source.Declared("--input", fields)
	defer r.close()
	t, err := r.newTarget(job.Targets[0])
	if err != nil {
		return TargetSummary{}, err
	}
	t.attach(sink.NewTransform(r.stdout, t.columns()), r.budget)
	if r.targets = append(r.targets, t); len(t.plan.IDCalls) > 0 {
		return TargetSummary{}, configs.Invalid(errors.New("dict_id cannot run in a TRANSFORM script, where each task would number on its own; " +
			"run the job as shards, or join the dictionary's table in the query"))
	}
	if err = r.scanText(ctx, t, declared, rows); err == nil {
		err = r.merge(ctx)
	}
	if err == nil {
		err = t.sink.Commit()
	}
	return t.summary(), err
}

func (r *run) scanText(ctx context.Context, t *target, declared []expr.Declaration, rows io.Reader) error {
	zone, err := r.job.Zone()
	if err != nil {
		return err
	}
	workers := make([]parallel.Consumer[transform.Block], r.workers)
	for w := range workers {
		parser, feed := transform.NewParser(declared, r.dataset.Used(), zone), t.newFeed()
		workers[w] = func(ctx context.Context, part int, block *transform.Block) error {
			if err := parser.Parse(block, func(b *column.Batch) error { return feed.add(ctx, part, b) }); err != nil {
				return err
			}
			return feed.endPart(part)
		}
	}
	return parallel.Stream(ctx, transform.NewSplitter(rows).Next, workers)
}
