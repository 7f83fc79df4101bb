package doristest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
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

// Loads returns every transaction opened so far, oldest first. A request that
// was refused for its label or password opened none.
func (c *Cluster) Loads() []Load {
	c.mu.Lock()
	defer c.mu.Unlock()
	loads := make([]Load, len(c.txns))
	for i, t := range c.txns {
		loads[i] = t.Load
	}
	return loads
}

const (
	firstTxnID = 1001
	maxLabel   = 128
)

// A txn is a transaction. Cluster.mu guards it, and is held by the callers of
// all the functions below.
type txn struct {
	Load
	db       *database
	table    *table
	began    time.Time
	reason   string    // why it was aborted
	pending  [][]value // the rows, until they are visible
	contents digest    // of the first complete set of rows sent under the label
}

func (t *txn) live() bool { return t.State == Prepare || t.State == Precommitted }

type labelUsedError struct{ holder *txn }

func (e labelUsedError) Error() string {
	return fmt.Sprintf("Label [%s] has already been used, relate to txn [%d], status [%s].",
		e.holder.Label, e.holder.TxnID, e.holder.State)
}

// newLabel returns a label for a load that came without one.
func newLabel() string { return "label_" + rand.Text() }

// begin opens a transaction on the table that load names.
func (c *Cluster) begin(load Load) (*txn, error) {
	db, table, err := c.table(tableName{load.Database, load.Table})
	if err != nil {
		return nil, err
	}
	const alphabet = "-_:0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	if len(load.Label) > maxLabel || !consistsOf(load.Label, alphabet) {
		return nil, dorisErrorf(`Label format error. regex: ^[\-_A-Za-z0-9:]{1,%d}$, label: %s`, maxLabel, load.Label)
	}
	t := &txn{Load: load, db: db, table: table, began: time.Now()}
	if last := db.labels[load.Label]; last != nil {
		if last.State != Aborted {
			held := *last // the error outlives the lock
			return nil, labelUsedError{&held}
		}
		t.contents = last.contents
	}
	t.TxnID, t.State = firstTxnID+int64(len(c.txns)), Prepare
	c.txns = append(c.txns, t)
	db.labels[t.Label] = t
	return t, nil
}

// finish hands a transaction its rows and commits or precommits it.
func (c *Cluster) finish(t *txn, b *batch) error {
	if t.State == Aborted {
		return t.abortedError()
	}
	c.compareContents(t, b)
	t.pending, t.Rows, t.contents = b.rows, len(b.rows), cmp.Or(t.contents, b.digest)
	if err := c.pass(BeforeCommit); err != nil {
		return err
	}
	if t.TwoPhase {
		t.State = Precommitted
	} else {
		c.commit(t)
	}
	return c.pass(AfterCommit)
}

// compareContents checks the rule that makes retries safe, and that Doris
// leaves to its clients: one label always means the same rows.
func (c *Cluster) compareContents(t *txn, b *batch) {
	if t.contents != 0 && t.contents != b.digest {
		c.violations.addf("label %s was used for two different sets of rows", t.Label)
	}
}

func (c *Cluster) commit(t *txn) {
	t.State = Committed
	if !c.holdPublish {
		c.publish(t)
	}
}

func (c *Cluster) publish(t *txn) {
	if _, now, _ := c.table(tableName{t.Database, t.Table}); now != t.table {
		c.violations.addf("table %s was dropped or truncated under load %s, whose rows are lost", t.Table, t.Label)
	}
	for _, row := range t.pending {
		t.table.store(row, &c.violations)
	}
	t.State, t.pending = Visible, nil
}

// abort rolls a transaction back, unless it has ended already.
func (t *txn) abort(reason string) {
	if t.live() {
		t.State, t.reason, t.pending = Aborted, reason, nil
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
	case commit && t.State == Aborted:
		return t.abortedError()
	case commit && t.State == Prepare:
		return dorisErrorf("transaction [%d] is prepare, not pre-committed.", t.TxnID)
	case commit:
		return dorisErrorf("transaction [%d] is already %s, not pre-committed.", t.TxnID, strings.ToLower(string(t.State)))
	case t.live():
		t.abort("User Abort")
	case t.State == Aborted:
		return fmt.Errorf("transaction [%d] is already aborted, abort reason: %s", t.TxnID, t.reason)
	default:
		return dorisErrorf("transaction [%d] is already %s, could not abort.", t.TxnID, t.State)
	}
	return nil
}

func (c *Cluster) txnByID(db *database, id int64) (*txn, error) {
	if i := id - firstTxnID; i >= 0 && i < int64(len(c.txns)) && c.txns[i].db == db {
		return c.txns[i], nil
	}
	return nil, fmt.Errorf("transaction [%d] not found", id)
}

// consistsOf reports whether text is not empty and has only the given characters.
func consistsOf(text, alphabet string) bool {
	return text != "" && strings.Trim(text, alphabet) == ""
}
