package connector

import (
	"context"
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
	LabelCommitted                   // its rows are in the table, or soon will be
	LabelAborted                     // free to be used again
)

func parseLabelState(s string) (LabelState, error) {
	switch s {
	case "UNKNOWN":
		return LabelUnknown, nil
	case "PREPARE", "PRECOMMITTED":
		return LabelRunning, nil
	case "COMMITTED", "VISIBLE":
		return LabelCommitted, nil
	case "ABORTED":
		return LabelAborted, nil
	}
	return 0, fmt.Errorf("%.40q is no state of a transaction", s)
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

// LabelState looks up a label, which belongs to a database and not to a table.
// While its transaction runs it waits, for up to [Config.Timeout].
func (c *Client) LabelState(ctx context.Context, database, label string) (LabelState, error) {
	if err := checkLabel(label); err != nil {
		return 0, err
	}
	deadline := time.Now().Add(c.config.Timeout)
	for {
		state, err := c.labels.labelState(ctx, database, label)
		if err == nil && state == LabelRunning && time.Now().Before(deadline) {
			if err = sleep(ctx, c.config.RetryWait); err == nil {
				continue
			}
		}
		if err != nil {
			return 0, fmt.Errorf("looking up label %s: %w", label, err)
		}
		return state, nil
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
