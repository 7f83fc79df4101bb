// Package parallel shares numbered tasks between goroutines.
package parallel

import (
	"context"
	"sync/atomic"
)

// Worker does the tasks that it is given, one after another.
type Worker = func(ctx context.Context, task int) error

// Run hands out tasks 0 to tasks-1, in order, to the workers. At the first error
// it cancels their context, waits for them, and returns that error.
func Run(ctx context.Context, tasks int, workers []Worker) error {
	group, ctx := newGroup(ctx)
	var next atomic.Int64
	for _, work := range workers[:min(len(workers), tasks)] {
		group.Go(func() error {
			for ctx.Err() == nil {
				task := int(next.Add(1)) - 1
				if task >= tasks {
					return nil
				}
				if err := work(ctx, task); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// Each is [Run] for workers that keep no state.
func Each(ctx context.Context, tasks, workers int, do func(task int) error) error {
	same := make([]Worker, workers)
	for i := range same {
		same[i] = func(_ context.Context, task int) error { return do(task) }
	}
	return Run(ctx, tasks, same)
}
