package doristest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// A State is the stage that a transaction has reached.
type State string

// A transaction goes from Prepare, through Precommitted if it has two phases,
// to Committed and Visible; or from one of the first two to Aborted.
const (
	Prepare      State = "PREPARE"
	Precommitted State = "PRECOMMITTED"
	Committed    State = "COMMITTED"
	Visible      State = "VISIBLE"
	Aborted      State = "ABORTED"
)

// A Transport is the way that rows reached the cluster.
type Transport string

// The transports.
const (
	StreamLoad Transport = "stream load"
	Insert     Transport = "insert"
)

// A Load is the record of one transaction.
type Load struct {
	TxnID           int64
	Database, Table string
	Label           string
	Transport       Transport
	TwoPhase        bool
	Rows            int // accepted, before any merging by key
	State           State
}

// Loads returns every transaction opened so far, oldest first, even those that
// clients are told are unknown. A request that was refused for its label or
// password opened none.
func (c *Cluster) Loads() []Load {
	c.lock()
	defer c.mu.Unlock()
	loads := make([]Load, len(c.txns))
	for i, t := range c.txns {
		loads[i] = t.Load
	}
	return loads
}

// HoldPublish keeps new transactions in the state COMMITTED, their rows
// unseen, until release is called. Meanwhile a Stream Load is answered with
// "Publish Timeout".
func (c *Cluster) HoldPublish() (release func()) {
	add := func(n int) {
		c.lock()
		defer c.mu.Unlock()
		c.holds += n
		c.publishReady()
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

const (
	firstTxnID       = 1001
	precommitTimeout = time.Hour
)

// A txn is a transaction. The callers of all the functions below hold the
// cluster's lock.
type txn struct {
	Load
	db          *database
	table       *table
	coordinator *Node
	timeout     time.Duration
	entered     map[State]time.Time
	reason      string // why it was aborted
	orphaned    bool   // its coordinator stopped
	forgotten   bool

	changes      []change // until they are visible
	publishDelay time.Duration
}

func (t *txn) live() bool { return t.State == Prepare || t.State == Precommitted }

func (c *Cluster) enter(t *txn, state State) {
	c.cancelTimers(t)
	t.State, t.entered[state] = state, c.now
	timeOut := func() { c.abort(t, "timeout by txn manager") }
	switch state {
	case Prepare:
		t.db.running++
		c.unfinished = append(c.unfinished, t)
		c.after(t.timeout, t, timeOut)
	case Precommitted:
		c.after(precommitTimeout, t, timeOut)
	case Visible, Aborted:
		t.db.running--
		c.unfinished = slices.DeleteFunc(c.unfinished, func(other *txn) bool { return other == t })
		t.db.finished, t.changes = append(t.db.finished, t), nil
	}
}

// begin opens a transaction on the table, and under the label, that the
// request names.
func (r *request) begin(transport Transport, twoPhase bool, timeout time.Duration) (*txn, error) {
	c := r.cluster
	db, table, err := c.table(tableName{r.Database, r.Table})
	if err != nil {
		return nil, err
	}
	if err := c.checkLabel(db, r.Label); err != nil {
		return nil, err
	}
	if limit := c.opts.Limits.Transactions; db.running >= limit {
		return nil, fmt.Errorf("current running txns on db %d is %d, larger than limit %d", db.id, db.running, limit)
	}
	r.TxnID = firstTxnID + int64(len(c.txns))
	t := &txn{
		Load: Load{TxnID: r.TxnID, Database: r.Database, Table: r.Table, Label: r.Label, Transport: transport, TwoPhase: twoPhase},
		db:   db, table: table, coordinator: r.node, timeout: timeout, entered: map[State]time.Time{},
	}
	c.txns, db.labels[t.Label] = append(c.txns, t), t
	c.enter(t, Prepare)
	return t, nil
}

// finish commits or precommits a transaction that has all its rows.
func (r *request) finish(t *txn) error {
	if err := r.pass(BeforeCommit); err != nil {
		return err
	}
	t.publishDelay = r.publishDelay
	if err := r.cluster.conclude(t); err != nil {
		return err
	}
	return r.pass(AfterCommit)
}

func (c *Cluster) conclude(t *txn) error {
	switch {
	case t.State == Aborted:
		return t.abortedError()
	case t.orphaned:
		return struck{}
	case t.TwoPhase:
		c.enter(t, Precommitted)
	default:
		c.commit(t)
	}
	return nil
}

// fail rolls back the transaction of a request that failed, unless it is too
// late for that or a fault keeps it running.
func (r *request) fail(t *txn, err error) {
	c := r.cluster
	abort := func() { c.abort(t, cmp.Or(err.Error(), "the connection was lost")) }
	switch f, _ := faultOf(err); {
	case t.State != Prepare || t.orphaned:
	case f.Delay <= 0:
		abort()
	case f.Abort || r.At != BeforeCommit:
		c.after(f.Delay, t, abort)
	default:
		c.after(f.Delay, t, func() { _ = c.conclude(t) }) // it cannot fail while the timer stands
	}
}

func (c *Cluster) commit(t *txn) {
	c.enter(t, Committed)
	c.committed = append(c.committed, t)
	if t.publishDelay > 0 {
		c.after(t.publishDelay, t, c.publishReady)
	}
	c.publishReady()
}

// publishReady makes rows visible, for each table in order of commit.
func (c *Cluster) publishReady() {
	var waiting []*txn
	for _, t := range c.committed {
		behind := slices.ContainsFunc(waiting, func(earlier *txn) bool { return earlier.table == t.table })
		if behind || c.holds > 0 || c.now.Before(t.entered[Committed].Add(t.publishDelay)) {
			waiting = append(waiting, t)
			continue
		}
		for _, change := range t.changes {
			c.apply(t, change)
		}
		c.enter(t, Visible)
	}
	c.committed = waiting
}

// abort rolls a transaction back, unless it has ended already.
func (c *Cluster) abort(t *txn, reason string) {
	if t.live() {
		t.reason = reason
		c.enter(t, Aborted)
	}
}

func (t *txn) abortedError() error {
	return fmt.Errorf("transaction [%d] is already aborted. abort reason: %s", t.TxnID, t.reason)
}

// decide carries out the second phase.
func (c *Cluster) decide(t *txn, commit bool) error {
	switch {
	case commit && t.State == Precommitted:
		c.commit(t)
	case !commit && t.live():
		c.abort(t, "User Abort")
	case c.opts.Cloud: // the meta service has other words, on which no client should depend
		return fmt.Errorf("internal error, the transaction is in the wrong state, txn_id=%d", t.TxnID)
	case commit && t.State == Aborted:
		return t.abortedError()
	case commit && t.State == Prepare:
		return dorisErrorf("transaction [%d] is prepare, not pre-committed.", t.TxnID)
	case commit:
		return dorisErrorf("transaction [%d] is already %s, not pre-committed.", t.TxnID, strings.ToLower(string(t.State)))
	case t.State == Aborted:
		return fmt.Errorf("transaction [%d] is already aborted, abort reason: %s", t.TxnID, t.reason)
	default:
		return dorisErrorf("transaction [%d] is already %s, could not abort.", t.TxnID, t.State)
	}
	return nil
}

// txnByID returns nil if the database has no such transaction, or forgot it.
func (c *Cluster) txnByID(db *database, id int64) *txn {
	if i := id - firstTxnID; i >= 0 && i < int64(len(c.txns)) && c.txns[i].db == db && !c.txns[i].forgotten {
		return c.txns[i]
	}
	return nil
}
