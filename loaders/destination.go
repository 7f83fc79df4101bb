package loaders

import (
	"context"
	"fmt"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

func (r *run) openSink(ctx context.Context, t *target) (err error) {
	columns := t.columns()
	var keys []int
	for i, output := range t.plan.Outputs {
		if columns[i].Numbering = t.numberingOf(output.Dictionary); t.plan.Grouped() && !output.Aggregated {
			keys = append(keys, i)
		}
	}
	var opened sink.Sink
	if t.config.Table != "" {
		opened, err = r.openTable(ctx, t)
	} else {
		opened, err = r.openOutput(ctx, t.config.Output, columns, keys)
	}
	if err == nil {
		t.attach(opened, r.budget)
	}
	return err
}

// openOutput starts a file or, without a path, a table for a person, sorted by some columns.
func (r *run) openOutput(ctx context.Context, path string, columns []sink.Column, sortBy []int) (sink.Sink, error) {
	switch {
	case path == "":
		return sink.NewTable(r.stdout, columns, sortBy, r.job.TempDir), nil
	case r.listing == nil:
		return sink.CreateFile(ctx, storage.New(r.job.S3, r.job.TempDir), path, columns)
	}
	if err := r.checkNotInput(ctx, path); err != nil {
		return nil, err
	}
	return sink.CreateFile(ctx, r.listing.Store(), path, columns)
}

func (r *run) checkNotInput(ctx context.Context, output string) error {
	if output != "" && r.listing.Contains(ctx, output) {
		return configs.Invalid(fmt.Errorf("the output %s is also an input, and an input is never replaced; write it somewhere else", output))
	}
	return nil
}

func (t *target) columns() (columns []sink.Column) {
	for _, output := range t.plan.Outputs {
		columns = append(columns, sink.Column{Name: output.Name, Type: output.Type})
	}
	return columns
}

func (t *target) attach(s sink.Sink, budget *memory.Budget) {
	t.sink, t.sequence = s, sink.NewSequence(s, budget)
}
