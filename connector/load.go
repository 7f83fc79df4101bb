package connector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// Loader encodes and sends rows for some columns of a table. It is safe for
// concurrent use.
type Loader struct {
	client  *Client
	table   *Table
	columns []*Column
	fields  []field
	inSQL   bool
}

// NewLoader returns a loader that fills the named columns of a table. The other
// columns get their defaults.
func (c *Client) NewLoader(table *Table, columns ...string) (*Loader, error) {
	if len(columns) == 0 {
		return nil, fmt.Errorf("no column of %s is named", table.Name)
	}
	l := &Loader{client: c, table: table, inSQL: c.Transport() == MySQL}
	for _, name := range columns {
		column := table.Column(name)
		switch {
		case column == nil:
			return nil, fmt.Errorf("table %s has no column %q", table.Name, name)
		case slices.Contains(l.columns, column):
			return nil, fmt.Errorf("column %q of %s is named twice", name, table.Name)
		case !l.inSQL && strings.ContainsFunc(name, unicode.IsControl):
			return nil, fmt.Errorf("the name of column %q cannot go in an HTTP header: load %s by MySQL", name, table.Name)
		}
		l.columns = append(l.columns, column)
	}
	l.fields = fieldsOf(c.Transport(), l.columns)
	return l, nil
}

// Batch is the rows of one transaction.
type Batch struct {
	// Label is 1 to 128 letters, digits and signs among "-", "_" and ":".
	Label string
	// Rows is the number of rows, at least one.
	Rows int64
	// Data holds the rows in its first Size bytes, as the loader encoded them.
	// By MySQL they make one statement, so keep them to a few MiB.
	Data io.ReaderAt
	Size int64
}

// Outcome says how a batch came to be in its table.
type Outcome uint8

// The outcomes of a load that succeeds.
const (
	Loaded        Outcome = iota + 1 // by this call
	AlreadyLoaded                    // by an earlier one, under the same label
)

// verdict is what one attempt tells about its batch.
type verdict uint8

const (
	committed  verdict = iota // by this attempt
	labelTaken                // committed before this attempt
	labelBusy                 // an earlier attempt holds the label, and may have committed
	unsure                    // this attempt may have committed
	notSent                   // this attempt did not commit; another might
	refused                   // this attempt did not commit, and no other would
)

// attempt is the result of sending a batch once.
type attempt struct {
	verdict verdict
	rows    int64 // that Doris says it committed
	begun   bool  // a transaction is known to have taken the label
	err     error // why the verdict is neither committed nor labelTaken
}

const maxAttempts = 5

// Load commits a batch, whole or not at all. It retries, always under the same
// label, and when a reply is lost it asks what became of that label.
//
// After an error nothing was committed, with two exceptions. The error is
// [ErrInDoubt] if that cannot be known, as when ctx ends after the last byte has
// left. And if Doris committed another number of rows than b.Rows, the error
// comes with the outcome Loaded.
func (l *Loader) Load(ctx context.Context, b Batch) (Outcome, error) {
	if err := checkLabel(b.Label); err != nil {
		return 0, err
	}
	if b.Rows <= 0 || b.Size < int64(len(sqlRowEnd)) {
		return 0, fmt.Errorf("batch %s has no rows", b.Label)
	}
	outcome, err := l.load(ctx, b)
	if err != nil {
		err = fmt.Errorf("loading %s: %w", l.table.Name, err)
	}
	return outcome, err
}

func (l *Loader) load(ctx context.Context, b Batch) (Outcome, error) {
	var (
		cause error           // of the latest failure
		doubt error           // why it is open whether the label is committed, if it is
		found = AlreadyLoaded // what it means to find the label committed
	)
attempts:
	for n := range maxAttempts {
		if n > 0 {
			if err := sleep(ctx, l.client.config.RetryWait<<(n-1)); err != nil {
				cause = err
				break
			}
		}
		a := l.client.rows.send(ctx, l, b)
		cause = a.err
		switch a.verdict {
		case committed:
			if a.rows != b.Rows {
				return Loaded, fmt.Errorf("%d rows were sent under label %s, but Doris committed %d", b.Rows, b.Label, a.rows)
			}
			return Loaded, nil
		case labelTaken:
			return found, nil
		case refused:
			break attempts
		case notSent:
			continue
		case unsure:
			found = Loaded
		}

		switch state, err := l.client.LabelState(ctx, l.table.Name.Database, b.Label); {
		case err != nil:
			doubt = err // the reply to another attempt may settle it
		case state == LabelCommitted:
			return found, nil
		case state == LabelRunning:
			doubt = errors.New("its transaction is still running")
			break attempts
		case state == LabelUnknown && a.begun:
			doubt = errors.New("the label is already forgotten, so check the table before loading again")
			break attempts
		default:
			doubt = nil
		}
	}
	if doubt != nil {
		return 0, fmt.Errorf("%w: the rows under label %s may or may not be in the table: %w; %w", ErrInDoubt, b.Label, cause, doubt)
	}
	return 0, cause
}
