package connector

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"
	"unsafe"
)

// usedLabel matches the error for a label that is held. Older releases do not
// add the holder's state.
var usedLabel = regexp.MustCompile(`Label \[\S+\] has already been used(?:.*status[ =]\[(?:TXN_STATUS_)?(\w+)\])?`)

// statements recycles the memory of INSERTs, which costs more to get than to fill.
var statements = sync.Pool{New: func() any { return new([]byte) }}

// send makes one INSERT.
func (m *mysqlProtocol) send(ctx context.Context, l *Loader, b Batch) Attempt {
	if b.Size >= maxStatementBytes {
		return Attempt{Verdict: Refused, Err: fmt.Errorf("%d bytes are too many for one INSERT: use Stream Load", b.Size)}
	}
	head := insertSQL(l.destination(b), b.TemporaryPartitions, b.Label, l.columns)
	buffer, size := statements.Get().(*[]byte), len(head)+int(b.Size)-len(sqlRowEnd)
	defer statements.Put(buffer)
	*buffer = append(slices.Grow((*buffer)[:0], size), head...)[:size]
	if _, err := io.ReadFull(io.NewSectionReader(b.Data, 0, b.Size), (*buffer)[len(head):]); err != nil {
		return Attempt{Verdict: Refused, Err: fmt.Errorf("reading the rows: %w", err)}
	}
	statement := unsafe.String(&(*buffer)[0], size) // the driver keeps no statement that it has sent

	var rows int64
	var withheld Attempt
	verdict, pool := NotSent, m.db
	if b.Announce != nil {
		pool = m.leased
	}
	err := m.lend(ctx, pool, m.config.loadTimeout(b.Size), func(ctx context.Context, conn *sql.Conn) error {
		if b.Announce != nil {
			if withheld = m.announce(ctx, conn, b); withheld.Err != nil {
				return nil
			}
		}
		verdict = Unsure
		result, err := conn.ExecContext(ctx, statement)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	switch used := usedLabel.FindStringSubmatch(serverMessage(err)); {
	case withheld.Err != nil:
		return withheld
	case err == nil:
		return Attempt{Verdict: Committed, Rows: rows, Begun: true}
	case used == nil:
		return failed(err, verdict)
	case labelStates[used[1]] == LabelCommitted:
		return Attempt{Verdict: LabelTaken}
	}
	return Attempt{Verdict: LabelBusy, Begun: true, Err: err}
}

// announce starts a connection's lease and announces a batch. The attempt has an error
// if the batch must not be sent.
func (m *mysqlProtocol) announce(ctx context.Context, conn *sql.Conn, b Batch) Attempt {
	lease, start := m.config.lease(b.Size), time.Now()
	if _, err := conn.ExecContext(ctx, leaseSQL(lease)); err != nil {
		return failed(m.explain(ctx, err), NotSent)
	}
	if err := b.Announce(lease); err != nil {
		return Attempt{Verdict: Refused, Err: err}
	}
	if time.Since(start) > lease {
		return Attempt{Verdict: NotSent, Err: fmt.Errorf("recording batch %s took longer than its lease of %v", b.Label, lease)}
	}
	return Attempt{}
}
