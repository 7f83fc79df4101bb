package connector

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"
)

const (
	maxAttempts     = 5
	maxBusyAttempts = 16 // about five minutes, in which compaction or other loads can catch up
	maxRetryPause   = 30 * time.Second
	maxPollPause    = 2 * time.Second
)

// busy matches the failures of a cluster that has too many versions of a tablet,
// too many transactions or too little memory.
var busy = regexp.MustCompile(`(?i)E-235\b|too.many.versions?|version count.*exceed|running txns on db|too.many.transactions|MEM_LIMIT_EXCEEDED`)

// Retry is the client's policy for trying again. Told how often something has
// failed, and the last cause, it either pauses and reports true or gives up. Each
// pause is twice the last, and a cluster that is only busy gets more attempts.
func (c *Client) Retry(ctx context.Context, failures int, cause error) bool {
	limit := maxAttempts
	if busy.MatchString(serverMessage(cause)) {
		limit = maxBusyAttempts
	}
	if failures >= limit || isPermanent(cause) || ctx.Err() != nil {
		return false
	}
	return c.config.Sleep(ctx, min(c.config.RetryWait<<max(failures-1, 0), maxRetryPause)) == nil
}

func (c *Client) retrying(ctx context.Context, try func() error) error {
	for failures := 1; ; failures++ {
		if err := try(); err == nil || !c.Retry(ctx, failures, err) {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// ring is servers that can stand in for each other.
type ring[T any] struct {
	members []T
	at      atomic.Uint32
}

func (r *ring[T]) current() T { return r.members[int(r.at.Load())%len(r.members)] }

// next moves on by one member, and returns that.
func (r *ring[T]) next() T { return r.members[int(r.at.Add(1))%len(r.members)] }

// try goes round from the member that served last, until one serves. A wrong
// password ends the round, since each try counts towards locking the account.
func (r *ring[T]) try(ctx context.Context, use func(T) error) (failures error) {
	first := int(r.at.Load())
	for i := range r.members {
		at := (first + i) % len(r.members)
		err := use(r.members[at])
		if err == nil {
			r.at.Store(uint32(at))
		}
		if err == nil || ctx.Err() != nil || permanent.MatchString(serverMessage(err)) {
			return err
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return failures
}

var errStalled = errors.New("stalled")

// watchdog ends a context when the server has been waited for too long at a stretch.
type watchdog struct {
	timer  *time.Timer
	limit  time.Duration
	cancel context.CancelCauseFunc
}

func (c *Config) watch(ctx context.Context) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &watchdog{time.AfterFunc(c.stallTimeout(), func() { cancel(errStalled) }), c.stallTimeout(), cancel}
}

// excuse runs work of the client's own, whose time does not count, and starts a new stretch.
func (w *watchdog) excuse(work func()) {
	w.timer.Stop()
	work()
	w.timer.Reset(w.limit)
}

func (w *watchdog) end() {
	w.timer.Stop()
	w.cancel(nil)
}
