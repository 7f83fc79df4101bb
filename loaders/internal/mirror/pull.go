package mirror

import (
	"context"
	"errors"
	"fmt"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// Pull brings the state folder up to Doris, and returns the number of keys that it
// lacked. It fails with a [ledger.ErrRefused] if the two disagree.
func (m *Mirror) Pull(ctx context.Context) (keys uint64, err error) {
	head, err := m.Agree(ctx)
	for number := head.Number + 1; err == nil && number <= m.head().Number; number++ {
		var change dictionary.Change
		change, err = m.fetch(ctx, number)
		keys += change.After.Keys - change.Before.Keys
	}
	if err == nil {
		err = m.local.Withdraw(ctx, m.table.Database, func(step uint64) (bool, error) {
			err := m.refresh(ctx)
			return m.head().Number >= step, err
		})
	}
	if err != nil {
		return 0, err
	}
	return keys, m.checkUnclaimed(ctx)
}

// fetch adds a step to the state folder. Its staging table is dropped only once the
// dictionary's has the entries, so one of these places does when its turn comes.
func (m *Mirror) fetch(ctx context.Context, number uint64) (change dictionary.Change, err error) {
	s := m.steps[number-1]
	for _, table := range []string{m.table.Table, s.staging, m.table.Table} {
		change, err = m.fetchFrom(ctx, m.between(table, m.at(number-1), s.Step), s.Mark)
		if !errors.Is(err, dictionary.ErrDiverged) && !errors.Is(err, connector.ErrNoTable) {
			return change, err
		}
	}
	return change, ledger.Refuse(fmt.Errorf("cannot catch up from %s, whose rows of step %d are missing or were changed: %w. "+
		"If another machine has the dictionary, drop the table and run doris-etl dict sync there", m.table, number, err))
}

func (m *Mirror) fetchFrom(ctx context.Context, part connector.Part, mark dictionary.Mark) (dictionary.Change, error) {
	pairs := m.local.NewImport()
	defer pairs.Close()
	if err := m.read(ctx, part, pairs); err != nil {
		return dictionary.Change{}, err
	}
	return pairs.CommitAs(ctx, mark)
}

// checkUnclaimed looks for rows beyond the chain, as when that was deleted. Unless
// the state folder has the same, their ids would be given again.
func (m *Mirror) checkUnclaimed(ctx context.Context) error {
	head := m.head()
	found, err := m.client.HasRows(ctx, connector.Part{Table: m.table, Where: []connector.Condition{idIs(connector.AtLeast, head.NextID)}})
	if !found || err != nil {
		return unlessMissing(err)
	}
	if err := m.refresh(ctx); err != nil || m.head() != head { // then they are another machine's, and claimed
		return err
	}
	return m.checkRows(ctx)
}

// checkRows fails unless the state folder has every row of the table.
func (m *Mirror) checkRows(ctx context.Context) error {
	pairs := m.local.NewImport()
	defer pairs.Close()
	if err := m.read(ctx, connector.Part{Table: m.table}, pairs); err != nil {
		return unlessMissing(err)
	}
	_, err := pairs.Commit(ctx, func(context.Context, *dictionary.Snapshot) error {
		return fmt.Errorf("some of its keys are unknown; if they are right, take them with doris-etl dict import %s --table %s", m.local.Name(), m.table)
	})
	if err != nil && ctx.Err() == nil {
		err = ledger.Refuse(fmt.Errorf("table %s differs from the state folder: %w", m.table, err))
	}
	return err
}

// Check compares every row of the table with a snapshot, after a Pull. It changes nothing.
func (m *Mirror) Check(ctx context.Context, s *dictionary.Snapshot) error {
	if err := m.checkRows(ctx); err != nil {
		return err
	}
	filled, err := m.isFilled(ctx, s.Head())
	if err == nil && (!filled || m.head().Number < s.Head().Number) {
		err = fmt.Errorf("table %s lacks some of the state folder's keys; doris-etl dict sync loads them", m.table)
	}
	return err
}
