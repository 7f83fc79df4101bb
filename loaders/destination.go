package loaders

import (
	"context"
	"fmt"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

func (r *run) openSink(ctx context.Context, t *target) error {
	var columns []sink.Column
	var keys []int
	for i, output := range t.plan.Outputs {
		columns = append(columns, sink.Column{Name: output.Name, Type: output.Type})
		if t.plan.Grouped() && !output.Aggregated {
			keys = append(keys, i)
		}
	}
	var opened sink.Sink
	var err error
	switch output := t.config.Output; {
	case t.config.Table != "":
		opened, err = r.openTable(ctx, t)
	case output == "":
		opened = sink.NewTable(r.stdout, columns, keys, r.job.TempDir)
	case r.listing.Contains(ctx, output):
		err = configs.Invalid(fmt.Errorf("the output %s is also an input, and an input is never replaced; write it somewhere else", output))
	default:
		opened, err = sink.CreateFile(ctx, r.listing.Store(), output, columns)
	}
	if err == nil {
		t.sink, t.sequence = opened, sink.NewSequence(opened, r.budget)
	}
	return err
}
