package connector

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"
)

// LabelState is what became of the newest transaction under a label.
type LabelState uint8

// The states of a label.
const (
	LabelUnknown   LabelState = iota // never used, or forgotten
	LabelRunning                     // may yet commit or abort
	LabelPrepared                    // has all its rows, and waits for the second of two phases
	LabelCommitted                   // its rows are in the table, or soon will be
	LabelAborted                     // free to be used again
)

func (s LabelState) String() string {
	return [...]string{"unknown", "running", "prepared", "committed", "aborted"}[s]
}

var labelStates = map[string]LabelState{
	"UNKNOWN": LabelUnknown, "PREPARE": LabelRunning, "PRECOMMITTED": LabelPrepared,
	"COMMITTED": LabelCommitted, "VISIBLE": LabelCommitted, "ABORTED": LabelAborted,
}

// missingLabel matches the errors that stand for [LabelUnknown]: that of SHOW
// TRANSACTION, and that of a cluster in cloud mode.
var missingLabel = regexp.MustCompile(`with label \S+ does not exist|Label \[\S+\] has not found`)

var labelSyntax = regexp.MustCompile(`^[-_:A-Za-z0-9]{1,128}$`)

func checkLabel(label string) error {
	if !labelSyntax.MatchString(label) {
		return fmt.Errorf("label %q is not 1 to 128 letters, digits, hyphens, underscores and colons", label)
	}
	return nil
}

// lookUp asks for a label's state, and again while it is the transient one, for
// up to patience. It returns Doris's word for the state.
func (c *Client) lookUp(ctx context.Context, database, label, transient string, patience time.Duration) (string, error) {
	if err := checkLabel(label); err != nil {
		return "", marked{err, errPermanent}
	}
	for waited, pause := time.Duration(0), c.config.RetryWait; ; waited, pause = waited+pause, min(2*pause, maxPollPause) {
		word, err := c.states.transactionState(ctx, database, label)
		_, known := labelStates[word]
		switch {
		case missingLabel.MatchString(serverMessage(err)):
			return "UNKNOWN", nil
		case err != nil:
		case !known:
			err = fmt.Errorf("%.40q is no state of a transaction", word)
		case word != transient || waited >= patience:
			return word, nil
		default:
			err = c.config.Sleep(ctx, pause)
		}
		if err != nil {
			return "", fmt.Errorf("looking up label %s: %w", label, err)
		}
	}
}

// PeekLabel looks up a label, which belongs to a database and not to a table.
func (c *Client) PeekLabel(ctx context.Context, database, label string) (LabelState, error) {
	word, err := c.lookUp(ctx, database, label, "", 0)
	return labelStates[word], err
}

// LabelState is like [Client.PeekLabel], but while the label's transaction runs
// it waits, for up to [Config.Timeout].
func (c *Client) LabelState(ctx context.Context, database, label string) (LabelState, error) {
	word, err := c.lookUp(ctx, database, label, "PREPARE", c.config.Timeout)
	return labelStates[word], err
}

// WaitVisible waits until queries see the rows of a label that is committed. Doris
// forgets a label only after that, so one that it does not know is visible.
func (c *Client) WaitVisible(ctx context.Context, database, label string) error {
	var word string
	err := c.retrying(ctx, func() (err error) {
		word, err = c.lookUp(ctx, database, label, "COMMITTED", c.config.stallTimeout())
		return err
	})
	switch {
	case err != nil || word == "VISIBLE" || word == "UNKNOWN":
		return err
	case word == "COMMITTED":
		return fmt.Errorf("the rows under label %s are committed, but still not visible after %v", label, c.config.stallTimeout())
	}
	return fmt.Errorf("the transaction under label %s is %s, not committed", label, labelStates[word])
}

// Transaction names a transaction by its label and, if that is known, its ID.
type Transaction struct {
	Database, Label string
	ID              int64
}

// Commit commits a prepared Stream Load, with retries, and returns the label's
// state afterwards: [LabelCommitted], also if it was so before, or else
// [LabelAborted] or [LabelUnknown]. After an error the outcome is open.
func (c *Client) Commit(ctx context.Context, t Transaction) (LabelState, error) {
	return c.decide(ctx, t, "commit", LabelCommitted)
}

// Abort is like [Client.Commit], but aborts a transaction that is running or
// prepared. Without an HTTP address it can only wait for the transaction to end.
// It is how an interrupted run cleans up, so it outlives ctx by a few seconds.
func (c *Client) Abort(ctx context.Context, t Transaction) (LabelState, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = sleep(lasting, c.config.dialTimeout())
		cancel()
	})()
	return c.decide(lasting, t, "abort", LabelAborted)
}

func (c *Client) decide(ctx context.Context, t Transaction, operation string, wanted LabelState) (state LabelState, err error) {
	if err := checkLabel(t.Label); err != nil {
		return 0, err
	}
	err = c.retrying(ctx, func() error {
		failure, patience := error(marked{errors.New("that needs a frontend's HTTP URL"), errPermanent}), c.config.Timeout
		if c.http != nil {
			if failure, patience = c.http.decide(ctx, t, operation), 0; failure == nil {
				state = wanted
				return nil
			}
		}
		// Releases word their refusals differently, but the label's state is plain.
		word, err := c.lookUp(ctx, t.Database, t.Label, "PREPARE", patience)
		if state = labelStates[word]; state == LabelRunning || state == LabelPrepared {
			return failure
		}
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("cannot %s the transaction under label %s: %w", operation, t.Label, err)
	}
	return state, nil
}
