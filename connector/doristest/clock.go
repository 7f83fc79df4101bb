package doristest

import (
	"slices"
	"time"
)

// Advance moves the cluster's clock on. Transactions time out, delayed ones go
// on, labels are forgotten and dynamic partitions come and go, as if the time
// had passed.
func (c *Cluster) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipped += d
}

// A timer is work that is due at a time. Nothing runs in the background: no one
// can look at the cluster without its lock, so taking the lock catches up.
type timer struct {
	due   time.Time
	owner *txn // whose next change of state cancels it, if any
	run   func()
}

func (c *Cluster) lock() {
	c.mu.Lock()
	now := c.opts.Now().Add(c.skipped)
	for len(c.timers) > 0 && !c.timers[0].due.After(now) {
		next := c.timers[0]
		c.timers, c.now = c.timers[1:], next.due
		next.run()
	}
	c.now = now
}

func (c *Cluster) locked(f func() error) error {
	c.lock()
	defer c.mu.Unlock()
	return f()
}

// unlocked lets go of the lock while f runs.
func (c *Cluster) unlocked(f func()) {
	c.mu.Unlock()
	defer c.lock()
	f()
}

func (c *Cluster) after(d time.Duration, owner *txn, run func()) {
	t, at := timer{c.now.Add(d), owner, run}, len(c.timers)
	for at > 0 && c.timers[at-1].due.After(t.due) {
		at--
	}
	c.timers = slices.Insert(c.timers, at, t)
}

func (c *Cluster) cancelTimers(owner *txn) {
	c.timers = slices.DeleteFunc(c.timers, func(t timer) bool { return t.owner == owner })
}

// currentTimestamp returns a later time at each call, as a real clock would.
func (c *Cluster) currentTimestamp() time.Time {
	if c.stamp = c.stamp.Add(time.Microsecond); c.now.After(c.stamp) {
		c.stamp = c.now.UTC().Truncate(time.Microsecond)
	}
	return c.stamp
}
