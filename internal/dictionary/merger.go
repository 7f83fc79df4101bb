package dictionary

import (
	"context"
	"fmt"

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
	generations []generation // all of the partition's
	framer      framer[uint32]
	account     account
}

// each calls a function for every partition, in order and on several goroutines,
// with a merger that holds its keys. newVisitor makes each goroutine's function.
// That uses the pool up.
func (p *pool) each(ctx context.Context, newVisitor func(*merger) parallel.Worker) error {
	if p.spool.failure != nil {
		return p.spool.failure // with some rows lost, the others would get the wrong ids
	}
	var mergers []*merger
	defer func() {
		for _, m := range mergers {
			m.account.set(p.resources.Budget, 0)
		}
		p.freeLanes()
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
	for range p.resources.workersOf(mergers[0].need()) - 1 {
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
		if records := l.piece(uint8(index)); len(records) > 0 {
			part.pending = append(part.pending, piece{l.number, records})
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
	part.sealed = append(part.sealed, generation{references: part.references})
	m.generations, part.sealed = part.sealed, nil
	m.account.set(budget, m.need())
	return nil
}

func (m *merger) absorb(g *generation) (err error) {
	if m.buffer, err = m.pool.spool.get(m.buffer, g.keys); err != nil {
		return err
	}
	numbers, err := m.add(m.buffer)
	if err == nil && len(g.references) > 0 {
		g.numbers, err = m.framer.put(&m.pool.spool, numbers)
	}
	return err
}
