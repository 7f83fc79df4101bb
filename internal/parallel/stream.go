package parallel

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Consumer is a [Worker] whose tasks come with an item, which is its own to reuse.
type Consumer[T any] func(ctx context.Context, task int, item *T) error

// Stream is [Run] for tasks that are read one after another. The consumers take turns
// at next, which fills an item or returns io.EOF.
func Stream[T any](ctx context.Context, next func(item *T) error, consumers []Consumer[T]) error {
	var turn sync.Mutex
	var tasks int
	var end error
	take := func(item *T) (task int, err error) {
		turn.Lock()
		defer turn.Unlock()
		if end == nil {
			end = next(item)
		}
		tasks++
		return tasks - 1, end
	}
	group, ctx := newGroup(ctx)
	for _, consume := range consumers {
		group.Go(func() error {
			for item := new(T); ctx.Err() == nil; {
				task, err := take(item)
				if errors.Is(err, io.EOF) {
					return nil
				} else if err == nil {
					err = consume(ctx, task, item)
				}
				if err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}
