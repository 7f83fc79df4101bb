package mirror

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
)

// The columns of a dictionary's table.
const (
	IDColumn  = "id"
	KeyColumn = "dict_key"
)

const (
	// buckets suits up to about a billion keys.
	buckets = 8
	// maxBatchBytes is the most of the rows that is held in memory.
	maxBatchBytes = 32 << 20
)

var columns = []connector.Column{
	{Name: IDColumn, Type: connector.Type{Name: "BIGINT"}, Key: true, NotNull: true},
	{Name: KeyColumn, Type: connector.Type{Name: "VARCHAR", Size: dictionary.MaxKeyBytes}, NotNull: true},
}

func (m *Mirror) beside(table string) connector.TableName {
	return connector.TableName{Database: m.table.Database, Table: table}
}

func idIs(is connector.Comparison, id uint64) connector.Condition {
	return connector.Condition{Column: IDColumn, Is: is, Value: strconv.FormatUint(id, 10)}
}

// between returns the rows of the steps after one, up to and including another.
func (m *Mirror) between(table string, after, last dictionary.Step) connector.Part {
	part := connector.Part{Table: m.beside(table), Where: []connector.Condition{idIs(connector.AtLeast, after.NextID)}}
	if last.NextID <= math.MaxInt64 {
		part.Where = append(part.Where, idIs(connector.Below, last.NextID))
	}
	return part
}

func unlessMissing(err error) error {
	if errors.Is(err, connector.ErrNoTable) {
		return nil
	}
	return err
}

// isFilled reports whether the table has a row for each key up to a step.
func (m *Mirror) isFilled(ctx context.Context, s dictionary.Step) (bool, error) {
	if s.Keys == 0 {
		return true, nil
	}
	count, err := m.client.Count(ctx, m.between(m.table.Table, dictionary.Step{}, s))
	return uint64(count) == s.Keys, unlessMissing(err)
}

func (m *Mirror) read(ctx context.Context, part connector.Part, pairs *dictionary.Import) error {
	return doris.ReadTable(ctx, m.client, columns, part, func(_ []string, b *column.Batch) error { return pairs.Add(b.Columns[1], b.Columns[0]) })
}

// load makes a table if it is missing, and gives it a snapshot's steps after one.
func (m *Mirror) load(ctx context.Context, name string, buckets int, s *dictionary.Snapshot, after uint64) (err error) {
	table := connector.Table{Name: m.beside(name), Model: connector.Unique, Columns: columns}
	if err := m.client.CreateTable(ctx, connector.Definition{Table: table, HashBy: []string{IDColumn}, Buckets: buckets}); err != nil {
		return err
	}
	w := &sender{ctx: ctx, client: m.client, table: table.Name}
	if w.loader, err = m.client.NewLoader(&table, IDColumn, KeyColumn); err != nil {
		return err
	}
	if err := s.Entries(ctx, after, s.Head().Number, w.add); err != nil {
		return err
	}
	return w.flush()
}

// sender loads entries in batches. A repeat does no harm, so each has a new label.
type sender struct {
	ctx    context.Context
	client *connector.Client
	loader *connector.Loader
	table  connector.TableName

	data []byte
	rows int64
}

func (w *sender) add(entries *column.Batch) error {
	maxRows, maxBytes := w.client.BatchLimits()
	var digits [20]byte
	for row, id := range entries.Columns[1].Words {
		w.data = w.loader.AppendValue(w.data, 0, strconv.AppendInt(digits[:0], id, 10))
		w.data = w.loader.AppendValue(w.data, 1, entries.Columns[0].Bytes(row))
		if w.rows++; w.rows == maxRows || int64(len(w.data)) >= min(maxBytes, maxBatchBytes) {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *sender) flush() error {
	if w.rows == 0 {
		return nil
	}
	batch := connector.Batch{Label: "etl_dict_" + rand.Text(), Data: bytes.NewReader(w.data), Rows: w.rows, Size: int64(len(w.data))}
	w.data, w.rows = w.data[:0], 0
	_, err := w.loader.Load(w.ctx, batch)
	if errors.Is(err, connector.ErrInDoubt) { // which leaves nothing for an operator to settle
		return fmt.Errorf("loading %s: %s", w.table, strings.TrimPrefix(err.Error(), connector.ErrInDoubt.Error()+": "))
	} else if err != nil {
		return err
	}
	if err = w.client.WaitVisible(w.ctx, w.table.Database, batch.Label); errors.Is(err, connector.ErrLabelsHidden) {
		return nil // a count of the rows follows
	}
	return err
}
