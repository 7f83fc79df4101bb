package doristest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"math"
	"strings"
)

const (
	maxLabel = 128
	letters  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// ForgetLabels makes a database forget all its finished transactions, as other
// people's loads soon do on a busy cluster.
func (c *Cluster) ForgetLabels(database string) { c.ForgetOldestLabels(database, math.MaxInt) }

// ForgetOldestLabels is [Cluster.ForgetLabels] for the n that finished first.
func (c *Cluster) ForgetOldestLabels(database string, n int) {
	c.lock()
	defer c.mu.Unlock()
	if db := c.databases[database]; db != nil {
		kept := len(db.finished) - max(n, 0)
		db.forgetWhile(func(*txn) bool { return len(db.finished) > kept })
	}
}

// expireLabels forgets at once what Doris forgets at its next sweep.
func (c *Cluster) expireLabels(db *database) {
	db.forgetWhile(func(t *txn) bool {
		return len(db.finished) > c.opts.Limits.Labels || c.now.Sub(t.entered[t.State]) > c.opts.Limits.LabelAge
	})
}

func (db *database) forgetWhile(due func(oldest *txn) bool) {
	for ; len(db.finished) > 0 && due(db.finished[0]); db.finished = db.finished[1:] {
		t := db.finished[0]
		if t.forgotten = true; db.labels[t.Label] == t {
			delete(db.labels, t.Label)
		}
	}
}

// newLabel returns a label for a load that came without one.
func newLabel() string { return "label_" + rand.Text() }

type labelUsedError struct {
	text  string
	state State // of the holder
}

func (e labelUsedError) Error() string { return e.text }

func (c *Cluster) checkLabel(db *database, label string) error {
	if len(label) > maxLabel || !consistsOf(label, letters+digits+"-_:") {
		return dorisErrorf(`Label format error. regex: ^[\-_A-Za-z0-9:]{1,%d}$, label: %s`, maxLabel, label)
	}
	holder := db.labels[label]
	if holder == nil || holder.State == Aborted {
		return nil
	}
	text := fmt.Sprintf("Label [%s] has already been used, relate to txn [%d]", label, holder.TxnID)
	switch {
	case c.opts.Cloud && holder.State == Prepare:
		text += ", status=[TXN_STATUS_PREPARED]"
	case c.opts.Cloud:
		text += fmt.Sprintf(", status=[TXN_STATUS_%s]", holder.State)
	case c.version >= v2_1_7:
		text += fmt.Sprintf(", status [%s].", holder.State)
	}
	return labelUsedError{text, holder.State}
}

// compareContents checks the rule that makes retries safe, and that Doris
// leaves to its clients: one label always means the same rows.
func (c *Cluster) compareContents(db *database, label string, rows digest) {
	db.contents[label] = cmp.Or(db.contents[label], rows)
	if db.contents[label] != rows && !c.opts.LabelIsLock(label) {
		c.violations.addf("label %s was used for two different sets of rows", label)
	}
}

// consistsOf reports whether text is not empty and has only the given characters.
func consistsOf(text, alphabet string) bool {
	return text != "" && strings.Trim(text, alphabet) == ""
}
