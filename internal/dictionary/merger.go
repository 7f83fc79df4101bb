package dictionary

import (
	"context"
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

const (
	// bytesPerKey is about what a merger and its user hold for a key besides its bytes.
	bytesPerKey = 96
	// mostTableBytes keeps a table within reach of 32-bit offsets.
	mostTableBytes = 2 << 30
	// leastTableBytes is allowed however small the budget.
	leastTableBytes = 16 << 20
)

// merger brings all keys of a partition into one table.
type merger struct {
	folder
	// generations are those of the partition, whose keys are now a frame of their
	// numbers in the table. For the last there is none, as its numbers still hold.
	generations []generation
	frames      framer[uint32]
	account     account
}

// each calls a function for every partition, in order and on several goroutines,
// with a merger that holds its keys. newVisitor makes each goroutine's function.
func (p *pool) each(ctx context.Context, newVisitor func(*merger) parallel.Worker) error {
	var mergers []*merger
	defer func() {
		for _, m := range mergers {
			m.account.set(p.resources.Budget, 0)
		}
	}()
	newWorker := func() parallel.Worker {
		m := &merger{folder: folder{pool: p}}
		mergers = append(mergers, m)
		visit := newVisitor(m)
		return func(ctx context.Context, index int) error {
			if err := m.merge(index); err != nil {
				return err
			}
			return visit(ctx, index)
		}
	}
	// Partitions are alike in size, so the first tells how many fit in memory at once.
	workers := []parallel.Worker{newWorker()}
	if err := workers[0](ctx, 0); err != nil {
		return err
	}
	for len(workers) < p.resources.Workers && int64(len(workers)+1)*mergers[0].need() <= p.resources.Budget.Limit()/3 {
		workers = append(workers, newWorker())
	}
	for i, work := range workers {
		workers[i] = func(ctx context.Context, task int) error { return work(ctx, task+1) }
	}
	return parallel.Run(ctx, partitions-1, workers)
}

// need returns the memory that the work on the partition takes.
func (m *merger) need() int64 {
	return 2*int64(len(m.table.keys.Data)) + bytesPerKey*int64(m.table.len())
}

func (m *merger) merge(index int) error {
	part, budget := &m.pool.partitions[index], m.pool.resources.Budget
	for _, l := range m.pool.lanes {
		if len(l.pieces[index]) > 0 {
			part.pending = append(part.pending, piece{l.number, l.pieces[index]})
		}
	}
	if err := m.fold(part); err != nil {
		return err
	}
	part.dropKeys(budget)
	for i := range part.sealed {
		if err := m.absorb(&part.sealed[i]); err != nil {
			return err
		}
		if m.need() > min(max(budget.Limit()/2, leastTableBytes), mostTableBytes) {
			return fmt.Errorf("over %d million distinct keys are too many for this --memory: raise it, or split the input",
				partitions*m.table.len()/1e6)
		}
	}
	m.generations = append(part.sealed, generation{references: part.references}) //nolint:gocritic // the partition is done with
	m.account.set(budget, m.need())
	return nil
}

func (m *merger) absorb(g *generation) (err error) {
	if m.buffer, err = m.pool.spool.get(m.buffer, g.keys); err != nil {
		return err
	}
	numbers, err := m.add(m.buffer)
	if err == nil && len(g.references) > 0 {
		g.keys, err = m.frames.put(&m.pool.spool, numbers)
	}
	return err
}

// numbers returns the number in the table of each key of a generation, or nil if
// they are the same.
func (m *merger) numbers(dst []uint32, generation int) ([]uint32, error) {
	if generation == len(m.generations)-1 {
		return nil, nil
	}
	return m.frames.get(column.Resize(dst, m.table.len()), &m.pool.spool, m.generations[generation].keys)
}
