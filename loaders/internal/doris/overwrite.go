package doris

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

func (t *Table) noRows() error {
	return fmt.Errorf("there are no rows to overwrite %s with, so it was left as it is", t.name)
}

// overwrite stages the rows, verifies them and swaps them in.
func (s *Sink) overwrite() error {
	if some, err := s.spool.has(s.ctx, 0); !some {
		return cmp.Or(err, s.noRows())
	}
	witness := s.ledger.NextWitness()
	if err := s.begin(); err != nil {
		return err
	}
	staged, err := s.stage()
	if err == nil {
		err = s.fill(staged, witness)
	}
	if err == nil {
		err = s.verify(staged)
	}
	if err == nil {
		err = s.prepareSwap(staged)
	}
	if err != nil {
		err = cmp.Or(context.Cause(s.ctx), err)
		if lost := s.undo(s.run, err); errors.Is(lost, ledger.ErrLocked) {
			_ = s.dropStaging(s.lasting, s.run) // it may have been made since the successor looked
			return lost
		}
		return fmt.Errorf("%w\nNothing in %s was replaced", err, s.name)
	}
	s.run.State = ledger.Replacing
	if err = s.ledger.Record(s.lasting, s.run); errors.Is(err, ledger.ErrLocked) {
		_ = s.dropStaging(s.lasting, s.run)
	}
	if err == nil {
		err = s.replace(s.run)
	}
	if err == nil {
		s.report.Rows, s.report.Bytes, s.report.Replaced = s.run.Loaded.Rows, s.spool.size(), s.scope.names()
	}
	return err
}

// stage makes the empty staging.
func (s *Sink) stage() (connector.Part, error) {
	if err := s.dropStaging(s.ctx, s.run); err != nil {
		return connector.Part{}, err
	}
	// Each statement is tried once. If a retry got through and the first attempt came late, it
	// would make the staging again, empty, and a late swap would put that in the table's place.
	config := s.options.Connection
	config.Sleep = func(context.Context, time.Duration) error { return errors.ErrUnsupported }
	once, err := connector.New(config)
	if err != nil {
		return connector.Part{}, err
	}
	defer once.Close()
	// A statement that was broken off might make its staging after that has been dropped.
	if s.run.Whole {
		return connector.Part{Table: s.stagedTable(s.run)}, once.CreateTableLike(s.lasting, s.stagedTable(s.run), s.name)
	}
	staged := connector.Part{Table: s.name, Temporary: true}
	for i, p := range s.scope.partitions {
		p.Name, p.Temporary = fmt.Sprintf("%s%d_%d", stagedPartitionPrefix, s.run.Number, i), true
		if err := once.AddPartition(s.lasting, s.name, p); err != nil || s.ctx.Err() != nil {
			return staged, cmp.Or(err, s.ctx.Err())
		}
		staged.Partitions = append(staged.Partitions, p.Name)
	}
	return staged, nil
}

// fill loads the staging, and waits until it shows every batch.
func (s *Sink) fill(staged connector.Part, witness string) error {
	index := 0
	for ; ; index++ {
		more, err := s.spool.has(s.ctx, index)
		if err == nil && !more {
			break
		}
		if err == nil {
			err = s.stageBatch(staged, index, witness)
		}
		if err != nil {
			return err
		}
	}
	// Doris shows a partition's loads in order, but those of different partitions as they come.
	for index := range index {
		if err := s.client.WaitVisible(s.ctx, s.name.Database, labelOf(s.run, index)); err != nil && !errors.Is(err, connector.ErrLabelsHidden) {
			return err
		}
	}
	return nil
}

func (s *Sink) stageBatch(staged connector.Part, index int, witness string) error {
	if s.report.Transport == connector.MySQL {
		if _, err := s.spool.whole(s.ctx, index); err != nil {
			return err
		}
	}
	label := labelOf(s.run, index)
	var attempt connector.Attempt
	var unaccounted time.Time // when the first attempt began whose outcome is not known
	err := s.retrying(s.ctx, func() (again bool, err error) {
		body, start := s.spool.body(s.ctx, index), time.Now()
		body.Label, body.Table, body.TemporaryPartitions = label, staged.Table.Table, staged.Partitions
		if attempt = s.loader.Send(s.ctx, body); attempt.Verdict == connector.Unsure || attempt.Verdict == connector.LabelBusy {
			if state, _ := s.client.LabelState(s.ctx, s.name.Database, label); state == connector.LabelCommitted {
				return false, nil
			} else if state != connector.LabelAborted && unaccounted.IsZero() {
				unaccounted = start
			}
		}
		return attempt.Err != nil && attempt.Verdict != connector.Refused, attempt.Err
	})
	if err == nil && !unaccounted.IsZero() && attempt.Verdict != connector.LabelTaken {
		// The label has kept the batch from going in twice only if Doris has not forgotten it in between.
		vouched, unseen := s.ledger.Vouches(s.ctx, witness)
		if !vouched && (witness != "" && !errors.Is(unseen, connector.ErrLabelsHidden) || time.Since(unaccounted) > justNow) {
			err = fmt.Errorf("a reply was lost, and Doris cannot confirm that it took the rows under label %s only once", label)
		}
	}
	if err != nil {
		return fmt.Errorf("staging the rows for %s: %w", s.name, err)
	}
	b, err := s.spool.whole(s.ctx, index)
	if s.run.Loaded = b.through; err == nil && attempt.Verdict == connector.Committed {
		return checkCount(label, b, attempt)
	}
	return err
}

// verify counts the staged rows.
func (s *Sink) verify(staged connector.Part) error {
	count, err := s.client.Count(s.ctx, staged)
	least, most := int64(1), s.run.Loaded.Rows
	switch {
	case s.described.Model == connector.Duplicate:
		least = most
	case s.scope.distinct:
		least, most = s.scope.rows.Load(), s.scope.rows.Load()
	}
	if err == nil && (count < least || count > most) {
		err = fmt.Errorf("%d rows were sent to the staging of %s, but it shows %d", s.scope.rows.Load(), s.name, count)
	}
	return err
}

// prepareSwap makes the partitions that are missing, and notes in the run those that
// the table is to have. Their IDs tell afterwards whether the swap has happened.
func (s *Sink) prepareSwap(staged connector.Part) error {
	partitions, err := s.client.Partitions(s.ctx, staged.Table, staged.Temporary)
	if s.run.Partitions = marks(partitions); err != nil || s.run.Whole {
		return err
	}
	temporary := s.run.Partitions
	s.run.Partitions = ledger.Partitions{}
	for i, p := range s.scope.partitions {
		if p.ID == 0 {
			if err := s.client.AddPartition(s.ctx, s.name, p); err != nil {
				return err
			}
		}
		s.run.Partitions[p.Name] = temporary[staged.Partitions[i]]
	}
	return nil
}
