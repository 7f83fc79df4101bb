package loaders

import (
	"context"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// consume computes some columns from the job's source, and passes them to use in order.
// Before any row is read, check sees the target.
func (r *run) consume(ctx context.Context, columns string, check func(*target) error, use consumer) error {
	defer r.close()
	r.job.Targets = []configs.Target{{Columns: columns, Output: r.job.Targets[0].Output}}
	if err := r.findInput(ctx); err != nil {
		return err
	}
	if err := r.openTargets(ctx, r.listing.Files); err != nil {
		return err
	}
	t := r.targets[0]
	t.attach(use, r.budget)
	if err := check(t); err != nil {
		return err
	}
	if err := r.scan(ctx); err != nil {
		return err
	}
	return r.merge(ctx)
}

// consumer is a sink that has nothing to commit.
type consumer func(*column.Batch) error

func (consumer) Encoder() sink.Encoder         { return sink.Unchanged }
func (c consumer) Write(b *column.Batch) error { return c(b) }
func (consumer) Commit() error                 { return nil }
func (consumer) Abort()                        {}
