package dictionary

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/parallel"
)

// Numbering finds the ids of one job's keys. After all keys have been added to its
// recorders, one call of Assign or Find makes the tapes playable.
type Numbering struct {
	dictionary *Dictionary
	pool       *pool
	// byPartition has the id of every recorded key, and byRow that of every row.
	byPartition, byRow spool
	settled, playable  bool

	mu        sync.Mutex
	recorders []*Recorder
}

// NewNumbering starts a numbering, which the caller must close.
func (d *Dictionary) NewNumbering() *Numbering {
	r := &d.resources
	return &Numbering{dictionary: d, pool: newPool(r, nil), byPartition: spool{resources: r}, byRow: spool{resources: r}}
}

// Close gives back the numbering's memory and temporary files, and ends its tapes.
func (n *Numbering) Close() {
	n.playable = false
	n.pool.free()
	n.byPartition.free()
	n.byRow.free()
}

// Assign gives ids to the keys that have none, as one step. It waits for other
// writers of the dictionary, and returns when all ids are durable.
func (n *Numbering) Assign(ctx context.Context, publish Publish) (_ Change, err error) {
	defer n.dictionary.explain(&err)
	change, err := n.dictionary.extend(ctx, publish, func(base *Snapshot, w *stepWriter) error {
		return n.number(ctx, base, w.write)
	})
	if err != nil {
		return Change{}, err
	}
	return change, n.makePlayable(ctx)
}

// Suppose gives the ids that Assign would give on a snapshot, and stores nothing. It
// returns the number of keys that the snapshot lacks, whose ids must not be kept.
func (n *Numbering) Suppose(ctx context.Context, s *Snapshot) (missing int64, err error) {
	return n.look(ctx, s, n.number)
}

// Find takes the ids from a snapshot, and changes nothing. It returns the number
// of distinct keys that have none; their rows play as NULL.
func (n *Numbering) Find(ctx context.Context, s *Snapshot) (missing int64, err error) {
	return n.look(ctx, s, n.settle)
}

// onMissing deals with the keys of a partition that a snapshot lacks.
type onMissing = func(ctx context.Context, partition int, e *entries, c *encoder) error

func (n *Numbering) look(ctx context.Context, s *Snapshot, settle func(context.Context, *Snapshot, onMissing) error) (missing int64, err error) {
	defer n.dictionary.explain(&err)
	var count atomic.Int64
	err = settle(ctx, s, func(_ context.Context, _ int, e *entries, _ *encoder) error {
		count.Add(int64(len(e.rows)))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return count.Load(), n.makePlayable(ctx)
}

// number is settle, but gives the missing keys the next ids before they go to use.
func (n *Numbering) number(ctx context.Context, base *Snapshot, use onMissing) error {
	next, numbering := base.Head().NextID, newTurns(partitions)
	return n.settle(ctx, base, func(ctx context.Context, partition int, e *entries, c *encoder) error {
		var first uint64
		err := numbering.take(ctx, partition, func() error {
			if first, next = next, next+uint64(len(e.rows)); next > idLimit {
				return errors.New("it has run out of ids, which end at 2^63-1")
			}
			return nil
		})
		if err != nil {
			return err
		}
		e.sort()
		for i, row := range e.rows {
			e.ids[row] = first + uint64(i)
		}
		return use(ctx, partition, e, c)
	})
}

// settle looks up each partition's keys, has missing deal with the rows of those
// that were not found, and sends the ids on their way to the recorders.
func (n *Numbering) settle(ctx context.Context, s *Snapshot, missing onMissing) error {
	if n.settled {
		return errors.New("a numbering's ids are settled only once")
	}
	n.settled = true
	return n.pool.each(ctx, func(m *merger) parallel.Worker {
		f, c, r := new(finder), new(encoder), &returner{numbering: n, merger: m, waiting: make([][]uint64, len(n.recorders))}
		return func(ctx context.Context, partition int) error {
			if err := f.find(s, partition, &m.table); err != nil {
				return err
			}
			if err := missing(ctx, partition, &f.entries, c); err != nil {
				return err
			}
			return r.send(partition, f.entries.ids)
		}
	})
}

func (n *Numbering) makePlayable(ctx context.Context) error {
	workers := make([]parallel.Worker, n.dictionary.resources.workersOf(weaverBytes))
	for i := range workers {
		var w weaver
		workers[i] = func(ctx context.Context, recorder int) error { return w.weave(ctx, n.recorders[recorder]) }
	}
	err := parallel.Run(ctx, len(n.recorders), workers)
	n.pool.free()
	n.byPartition.free()
	n.playable = err == nil
	return err
}
