// Package group aggregates rows by key, on all cores and within a memory budget.
//
// Work has two phases. While the input is scanned, each worker feeds a
// [Collector] of its own. It keeps a table of keys with the state of each
// aggregate, and 256 logs, one for each value of the first byte of the key hash.
// When keys are so many that the table no longer pays, rows go straight to the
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
	"errors"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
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
}

// Aggregation is one GROUP BY.
type Aggregation struct {
	config Config

	mu         sync.Mutex
	collectors []*Collector
	mergers    []*Merger
}

// New starts an aggregation, which the caller must close.
func New(config Config) *Aggregation { return &Aggregation{config: config} }

// Collector returns a collector for the use of one goroutine.
func (a *Aggregation) Collector() *Collector {
	c := newCollector(&a.config, 0)
	if len(a.config.Keys) == 0 {
		c.table.groupsOf(nil, 1) // without keys there is one group, even of no rows
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.collectors = append(a.collectors, c)
	return c
}

// Merger returns a merger for the use of one goroutine. Every collector must be
// sealed by now.
func (a *Aggregation) Merger() *Merger {
	a.mu.Lock()
	defer a.mu.Unlock()
	m := newMerger(&a.config, a.collectors, 1)
	a.mergers = append(a.mergers, m)
	return m
}

// Spilled returns the bytes that went to temporary files.
func (a *Aggregation) Spilled() (bytes int64) {
	for _, c := range a.all() {
		bytes += c.logs.spilled
	}
	return bytes
}

// Close gives back the aggregation's memory and files.
func (a *Aggregation) Close() (err error) {
	for _, c := range a.all() {
		err = errors.Join(err, c.close())
	}
	return err
}

func (a *Aggregation) all() []*Collector {
	all := a.collectors[:len(a.collectors):len(a.collectors)]
	for _, m := range a.mergers {
		for ; m != nil; m = m.deeper {
			all = append(all, m.into)
		}
	}
	return all
}
