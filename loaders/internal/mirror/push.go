package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// lostRace is the error of the second of two machines to add a step.
type lostRace struct{ table connector.TableName }

func (e lostRace) Error() string {
	return fmt.Sprintf("another machine has just added keys to %s, and this run has given way; run it again", e.table)
}

func (lostRace) Unwrap() error { return ledger.ErrLocked }

// Claim makes the steps of a snapshot those of Doris, after a Pull. It is a
// [dictionary.Publish], and fails with a [ledger.ErrLocked] if another machine was first.
func (m *Mirror) Claim(ctx context.Context, s *dictionary.Snapshot) (failure error) {
	for tried, from := false, uint64(0); ; tried = true {
		if err := m.refresh(ctx); err != nil {
			return cmp.Or(failure, err)
		}
		switch err := m.compare(s); {
		case errors.Is(err, dictionary.ErrDiverged):
			return lostRace{m.table}
		case err != nil || m.head().Number >= s.Head().Number:
			return err
		case tried && m.head().Number == from:
			return cmp.Or(failure, fmt.Errorf("step %d of %s was claimed, but does not show", from+1, m.chainName()))
		}
		from = m.head().Number
		failure = m.claimAfter(ctx, s, from) // the chain has the last word on the outcome
	}
}

func (m *Mirror) claimAfter(ctx context.Context, s *dictionary.Snapshot, from uint64) error {
	head, owner := s.Head(), rand.Text()
	staging := fmt.Sprintf("%s%d_%.8x", m.stagingPrefix(), head.Number, head.Digest)
	steps, err := s.Steps(from)
	if err != nil {
		return err
	}
	if m.chain, err = ledger.OpenChain(ctx, m.client, m.table.Database, m.chainName()); err != nil {
		return err
	}
	if err := m.load(ctx, staging, 1, s, from); err != nil {
		return err
	}
	claims := make([]ledger.Step, len(steps))
	for i, step := range steps {
		body, _ := json.Marshal(record{step.String(), step.Keys, step.NextID, staging}) // cannot fail on these types
		claims[i] = ledger.Step{Number: int64(step.Number), Owner: owner, Body: body}
	}
	if err := s.Announce(m.table.Database); err != nil {
		return err
	}
	return m.chain.Claim(ctx, claims...)
}

// stagingPrefix is followed by the number of the last step in a staging table.
func (m *Mirror) stagingPrefix() string {
	return fmt.Sprintf("doris_etl_step_%.6x_", sha256.Sum256([]byte(m.local.Name())))
}

// Push has the table hold all that the state folder does, after a Pull. It returns
// when queries see those rows.
func (m *Mirror) Push(ctx context.Context) error {
	s, err := m.local.Open()
	if err != nil {
		return err
	}
	defer s.Close()
	if err := m.Claim(ctx, s); err != nil {
		return err
	}
	if err := m.fill(ctx, s); err != nil {
		return err
	}
	m.sweep(ctx, s.Head().Number)
	return nil
}

// fill loads the last step, or as few more as make the table whole.
func (m *Mirror) fill(ctx context.Context, s *dictionary.Snapshot) error {
	head := s.Head()
	from := head.Number
	for back := uint64(1); ; back *= 2 {
		if filled, err := m.isFilled(ctx, m.at(from)); err != nil {
			return err
		} else if filled {
			break
		}
		from -= min(back, from)
	}
	if from == head.Number {
		return nil
	}
	if err := m.load(ctx, m.table.Table, buckets, s, from); err != nil {
		return err
	}
	filled, err := m.isFilled(ctx, head)
	if err == nil && !filled {
		err = ledger.Refuse(fmt.Errorf("table %s does not have one row for each of the dictionary's %d keys; drop it, and it will be loaded again", m.table, head.Keys))
	}
	return err
}

// sweep drops the staging tables that end at or before a step that the table has:
// its own, and those of killed runs and of losers. One that stays harms nothing.
func (m *Mirror) sweep(ctx context.Context, filled uint64) {
	tables, _ := m.client.Tables(ctx, m.table.Database)
	for _, table := range tables {
		rest, ours := strings.CutPrefix(table, m.stagingPrefix())
		last, _, _ := strings.Cut(rest, "_")
		if number, err := strconv.ParseUint(last, 10, 64); ours && err == nil && number <= filled {
			_ = m.client.DropTable(ctx, m.beside(table))
		}
	}
}
