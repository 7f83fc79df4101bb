package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Loader encodes and sends rows for some columns of a table. It is safe for
// concurrent use.
type Loader struct {
	client  *Client
	table   *Table
	columns []*Column
	fields  []Field
	inSQL   bool
}

// NewLoader returns a loader that fills the named columns of a table. The other
// columns get their defaults.
func (c *Client) NewLoader(table *Table, columns ...string) (*Loader, error) {
	return c.newLoader(c.Transport(), table, columns)
}

// NewInserter is like [Client.NewLoader], but loads by MySQL whatever the client's transport.
func (c *Client) NewInserter(table *Table, columns ...string) (*Loader, error) {
	if !c.HasSQL() {
		return nil, tableError(table.Name, ErrNeedsSQL)
	}
	return c.newLoader(MySQL, table, columns)
}

func (c *Client) newLoader(transport Transport, table *Table, columns []string) (*Loader, error) {
	if len(columns) == 0 {
		return nil, fmt.Errorf("no column of %s is named", table.Name)
	}
	l := &Loader{client: c, table: table, inSQL: transport == MySQL}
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
	l.fields = fieldsOf(transport, l.columns)
	return l, nil
}

// Batch is the rows of one transaction.
type Batch struct {
	// Label is 1 to 128 letters, digits and signs among "-", "_" and ":".
	Label string
	// Data holds Rows rows, at least one, in its first Size bytes, as the loader
	// encoded them. [Client.BatchLimits] says how many suit the transport.
	//
	// A Stream Load can start while rows are still being made. Rows and Size are
	// then [Unknown], and Data waits for the bytes that it is asked for. It ends
	// them with [io.EOF]; any other error breaks the load off and commits nothing.
	Data       io.ReaderAt
	Rows, Size int64

	// Table takes the rows in place of the loader's own. It is in the same
	// database and has the same columns.
	Table string
	// TemporaryPartitions take the rows in place of the table's own partitions. A
	// row that belongs in none of them fails the load.
	TemporaryPartitions []string
	// TwoPhase makes a Stream Load stop short of its commit.
	TwoPhase bool
	// Announce, unless it is nil, lets the caller record a batch in such a way that it
	// cannot arrive much later, however long the caller then stands still. Until it has
	// returned nil no row leaves, and an attempt that ends early does not call it.
	//
	// A Stream Load calls it, with no lease, once its transaction holds the label. An
	// INSERT calls it on a connection that Doris will close unless the whole statement
	// has arrived within the lease.
	Announce func(lease time.Duration) error
}

func (l *Loader) destination(b Batch) TableName {
	return TableName{l.table.Name.Database, cmp.Or(b.Table, l.table.Name.Table)}
}

// Verdict is what one attempt tells about its batch.
type Verdict uint8

// The verdicts.
const (
	Committed  Verdict = iota + 1 // by this attempt
	Prepared                      // by this attempt, and waits for [Client.Commit] or [Client.Abort]
	LabelTaken                    // committed before this attempt
	LabelBusy                     // an earlier attempt holds the label, and may have committed
	Unsure                        // this attempt may have committed or, if it had two phases, been prepared
	NotSent                       // this attempt did not commit; another might
	Refused                       // this attempt did not commit, and no other would
)

// Attempt is the result of sending a batch once.
type Attempt struct {
	Verdict Verdict
	// Rows is how many Doris says that it committed or prepared.
	Rows int64
	// Transaction is the ID that a Stream Load got, or zero if that is not known.
	Transaction int64
	// Begun says that a transaction is known to have taken the label. If Doris
	// then does not know the label, it has forgotten it.
	Begun bool
	// Err is the cause of the verdicts from LabelBusy on.
	Err error
}

// failed returns an attempt that err has ended, with the given verdict unless err is permanent.
func failed(err error, verdict Verdict) Attempt {
	if isPermanent(err) {
		verdict = Refused
	}
	return Attempt{Verdict: verdict, Err: err}
}

// Send makes one attempt at a batch. It is for callers that keep a journal between
// the steps; the others use [Loader.Load].
func (l *Loader) Send(ctx context.Context, b Batch) Attempt {
	err := checkLabel(b.Label)
	switch {
	case err != nil:
	case l.inSQL && (b.TwoPhase || b.Size == Unknown):
		err = errors.New("only a Stream Load can have two phases or an unknown size")
	case b.Size != Unknown && (b.Rows <= 0 || b.Size < int64(len(sqlRowEnd))):
		err = fmt.Errorf("batch %s has no rows", b.Label)
	case l.inSQL:
		return l.client.mysql.send(ctx, l, b)
	default:
		return l.client.http.send(ctx, l, b)
	}
	return Attempt{Verdict: Refused, Err: err}
}

// Outcome says how a batch came to be in its table.
type Outcome uint8

// The outcomes of a load that succeeds.
const (
	Loaded        Outcome = iota + 1 // by this call
	AlreadyLoaded                    // by an earlier one, under the same label
)

// Load commits a batch in one phase, whole or not at all. It retries, always under
// the same label, and when a reply is lost it asks what became of that label. If
// ctx ends, it aborts the transaction that it left open.
//
// After an error nothing was committed, with two exceptions. The error is
// [ErrInDoubt] if that cannot be known. And if Doris committed another number of
// rows than b.Rows, the error comes with the outcome Loaded.
func (l *Loader) Load(ctx context.Context, b Batch) (Outcome, error) {
	b.TwoPhase = false
	outcome, err := l.load(ctx, b)
	if err != nil {
		err = fmt.Errorf("loading %s: %w", l.destination(b), err)
	}
	return outcome, err
}

func (l *Loader) load(ctx context.Context, b Batch) (Outcome, error) {
	var (
		a     Attempt
		doubt error           // why it is open whether the label is committed, if it is
		found = AlreadyLoaded // what it means to find the label committed
	)
attempts:
	for failures := 0; failures == 0 || l.client.Retry(ctx, failures, a.Err); failures++ {
		switch a = l.Send(ctx, b); a.Verdict {
		case Committed:
			if a.Rows != b.Rows && b.Rows != Unknown {
				return Loaded, fmt.Errorf("%d rows were sent under label %s, but Doris committed %d", b.Rows, b.Label, a.Rows)
			}
			return Loaded, nil
		case LabelTaken:
			return found, nil
		case Refused:
			break attempts
		case NotSent:
			continue
		case Unsure:
			found = Loaded
		}

		switch state, err := l.client.LabelState(ctx, l.table.Name.Database, b.Label); {
		case err != nil:
			doubt = err // the reply to another attempt may settle it
		case state == LabelCommitted:
			return found, nil
		case state == LabelRunning || state == LabelPrepared:
			doubt = errors.New("its transaction is still running")
			break attempts
		case state == LabelUnknown && a.Begun:
			doubt = errors.New("the label is already forgotten, so check the table before loading again")
			break attempts
		default:
			doubt = nil
		}
	}
	if doubt != nil && found == Loaded && ctx.Err() != nil {
		switch state, _ := l.client.Abort(ctx, Transaction{Database: l.table.Name.Database, Label: b.Label}); state {
		case LabelCommitted:
			return Loaded, nil
		case LabelAborted:
			doubt = nil
		}
	}
	if doubt != nil {
		return 0, fmt.Errorf("%w: the rows under label %s may or may not be in the table: %w; %w", ErrInDoubt, b.Label, a.Err, doubt)
	}
	return 0, cmp.Or(ctx.Err(), a.Err)
}
