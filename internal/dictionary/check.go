package dictionary

import (
	"bytes"
	"context"
	"errors"
	"sort"

	"github.com/doris-etl/doris-etl/internal/parallel"
)

// Check reads every byte of the dictionary. It verifies the checksums and the
// order, that no key and no id comes twice, and that the entries give each step's
// digest. What it finds wraps [ErrDamaged].
func (s *Snapshot) Check(ctx context.Context) (err error) {
	defer s.dictionary.explain(&err)
	steps, err := stepsOf(s.segments)
	if err != nil {
		return err
	}
	tallies, err := s.tally(ctx, steps)
	if id, ok := errors.AsType[repeatedID](err); ok {
		return damaged("%v", id)
	} else if err != nil {
		return err
	}
	var before Step
	for i, step := range steps {
		if before.then(tallies[i]) != step {
			return damaged("the entries of step %d do not give its digest", step.Number)
		}
		before = step
	}
	return nil
}

// tally sums up the entries of each step, and fails if a key or an id comes twice.
func (s *Snapshot) tally(ctx context.Context, steps []Step) ([]tally, error) {
	ids := newDistinctIDs(&s.dictionary.resources)
	defer ids.free()
	var byWorker [][]tally
	scan := newScan(&s.dictionary.resources, s.segments, nil)
	err := scan.run(ctx, func(e *entries) parallel.Worker {
		tallies, tallier := make([]tally, len(steps)), new(tallier)
		byWorker = append(byWorker, tallies)
		return func(ctx context.Context, slice int) error {
			for i, row := range e.rows {
				key, id := e.keys.Bytes(int(row)), e.ids[row]
				if i > 0 && bytes.Equal(key, e.keys.Bytes(int(e.rows[i-1]))) {
					return damaged("%v", repeatedKey(key))
				}
				step := sort.Search(len(steps), func(i int) bool { return id < steps[i].NextID })
				tallies[step] = tallies[step].plus(tallier.of(key, id))
			}
			return scan.turns.take(ctx, slice, func() error { return ids.add(e.ids) })
		}
	})
	if err != nil {
		return nil, err
	}
	for _, tallies := range byWorker[1:] {
		for step, t := range tallies {
			byWorker[0][step] = byWorker[0][step].plus(t)
		}
	}
	return byWorker[0], ids.check(ctx)
}
