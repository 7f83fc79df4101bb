// Package group aggregates rows by key, on all cores and within a memory budget.
//
// Work has two phases. While the input is scanned, each worker feeds a
// [Collector] of its own. It keeps a table of keys with the state of each
// aggregate, and 256 logs, one for each value of the first byte of the key hash.
// When keys are so many that the table no longer pays, rows with new keys go to the
// logs. When memory runs short, the table's states go there too, and the logs go
// to disk.
//
// Then each of the 256 partitions is finished on its own by a [Merger], which
// gathers it from every collector's table and log into one small table. A merger
// collects the same way, by the next byte of the hash, so a partition that is too
// large is split in turn.
//
// Groups come out in order of key hash, and every aggregate is independent of the
// order of its input. So the result depends on the rows alone: not on the number
// of workers, the memory or the timing.
package group

import (
	"context"
	"errors"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// Partitions is the number of pieces in which the result is merged.
const Partitions = 256

// Config says what to compute, and with which resources.
type Config struct {
	Keys       []column.Type
	Aggregates []expr.Aggregate
	Budget     *memory.Budget
	// Tables is how many collectors, or later mergers, share the budget.
	Tables  int
	TempDir string

	unfinished bool // mergers give states, not results
}

// Aggregation is one GROUP BY. Its own methods are for one goroutine.
type Aggregation struct {
	config     Config
	spilled    int64 // by collectors that are closed
	collectors []*Collector
	mergers    []*Merger
	turns      turns
}

// New starts an aggregation, which the caller must close.
func New(config Config) *Aggregation { return &Aggregation{config: config} }

// Collector returns a collector for the use of one goroutine.
func (a *Aggregation) Collector() *Collector {
	c := newCollector(&a.config, newWorkshop(&a.config), 0)
	if len(a.config.Keys) == 0 {
		c.table.groupsOf(nil, 1) // without keys there is one group, even of no rows
	}
	a.collectors = append(a.collectors, c)
	return c
}

// Seal ends the collecting.
func (a *Aggregation) Seal(ctx context.Context) error {
	return parallel.Each(ctx, len(a.collectors), len(a.collectors), func(i int) error {
		a.collectors[i].seal()
		*a.collectors[i].shop = workshop{} // mergers have their own
		return nil
	})
}

// Merger returns a merger for the use of one goroutine, after [Aggregation.Seal].
func (a *Aggregation) Merger() *Merger {
	m := newMerger(&a.config, newWorkshop(&a.config), a.collectors, 1)
	m.turns = &a.turns
	a.mergers = append(a.mergers, m)
	return m
}

// Close gives back the aggregation's memory and files.
func (a *Aggregation) Close() (err error) {
	for _, m := range a.mergers {
		for ; m != nil; m = m.deeper {
			a.collectors = append(a.collectors, m.into)
		}
	}
	for _, c := range a.collectors {
		a.spilled += c.logs.spilled
		err = errors.Join(err, c.close())
	}
	a.collectors, a.mergers = nil, nil
	return err
}

// Spilled returns, after Close, the bytes that went to temporary files.
func (a *Aggregation) Spilled() int64 { return a.spilled }
