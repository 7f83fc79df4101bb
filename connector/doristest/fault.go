package doristest

import "slices"

// A Point is a moment in a load at which a [Fault] can strike.
type Point int

// The points, in the order that a load passes them. An INSERT passes
// BeforeBegin, BeforeCommit and AfterCommit.
const (
	// BeforeRedirect is a Stream Load's arrival at the frontend.
	BeforeRedirect Point = iota + 1
	// BeforeBegin comes before the transaction opens and the body is read.
	BeforeBegin
	// BeforeCommit comes once all rows are read. The transaction is aborted.
	BeforeCommit
	// AfterCommit comes between the commit, or the precommit of a two-phase
	// load, and the reply.
	AfterCommit
	// BeforeDecision is the arrival at the backend of a two-phase commit or
	// abort, which then has no effect.
	BeforeDecision
	// AfterDecision comes between that commit or abort and the reply.
	AfterDecision
)

// A Fault ends one request in a scripted way. With only At set, the connection
// is dropped without a reply.
type Fault struct {
	At Point

	// Message makes the reply a well-formed failure with this text: Status
	// "Fail" for a Stream Load, error 1105 for an INSERT.
	Message string

	// StatusCode and Body, if either is set, are the whole HTTP reply, such as
	// a proxy's error page. The default code is 200. An INSERT ignores them.
	StatusCode int
	Body       string
}

// Inject queues faults. Each strikes once: the next request to reach a point
// takes the oldest fault queued for it.
func (c *Cluster) Inject(faults ...Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, faults...)
}

// HoldPublish keeps new transactions in the state COMMITTED, their rows
// unseen, until release is called. Meanwhile a Stream Load is answered with
// "Publish Timeout".
func (c *Cluster) HoldPublish() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holdPublish = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.holdPublish = false
		for _, t := range c.txns {
			if t.State == Committed {
				c.publish(t)
			}
		}
	}
}

// A struck error carries a fault up to the code that owns the connection.
type struck struct{ Fault }

func (s struck) Error() string { return s.Message }

// pass returns a struck error if a fault waits at p. The caller holds c.mu.
func (c *Cluster) pass(p Point) error {
	i := slices.IndexFunc(c.faults, func(f Fault) bool { return f.At == p })
	if i < 0 {
		return nil
	}
	f := c.faults[i]
	c.faults = slices.Delete(c.faults, i, i+1)
	return struck{f}
}
