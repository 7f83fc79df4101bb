package source

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/storage"
)

// Reader reads a dataset's parts for one goroutine.
type Reader struct {
	dataset  *Dataset
	slices   sliceReader
	adapters []adapter
	batch    column.Batch

	path string // of the batch's file
	row  int64  // where the batch starts in it
}

// Reader returns a reader of the columns asked for so far.
func (d *Dataset) Reader() *Reader {
	r := &Reader{dataset: d, adapters: make([]adapter, len(d.columns))}
	clock := &column.Clock{Zone: d.options.Zone}
	for i, f := range d.columns {
		r.adapters[i] = adapter{to: f.Type, clock: clock}
	}
	r.batch.Columns = make([]*column.Vector, len(d.columns))
	return r
}

// Read passes each batch of a part to use. Parts must be started in order, each
// once and none left out. An error from use goes through [Reader.Place].
func (r *Reader) Read(ctx context.Context, index int, use func(*column.Batch) error) error {
	d, p := r.dataset, r.dataset.parts[index]
	if d.ahead != nil {
		defer context.AfterFunc(ctx, func() { d.cancel(context.Cause(ctx)) })()
		d.lookBeyond(p.group)
	}
	if err := d.open(p.group); err != nil {
		return err
	}
	if p.plan != nil {
		p.plan.Begin()
	}
	read := readWhole
	r.path, r.row = p.member.Path, p.firstRow
	if p.shared != nil {
		r.row, read = r.row+int64(p.slice)*p.shared.sliceRows, r.slices.read
	}
	defer func() { // also after a panic, as other groups wait for their turn
		if p.shared == nil || p.shared.finished.Add(1) == int64(p.shared.slices) {
			p.free()
			d.release(p.member)
		}
	}()
	return read(ctx, p, func(stored *column.Batch) error {
		err := r.assemble(p.group, stored)
		if err == nil {
			err = use(&r.batch)
		}
		err = r.Place(err)
		r.row += int64(stored.Rows)
		return err
	})
}

// Place makes an error about a row of the batch in use say which row of which
// file that is. It returns any other as it is.
func (r *Reader) Place(err error) error {
	if fault, ok := errors.AsType[*expr.RowError](err); ok {
		return fmt.Errorf("%s, row %d: %w", r.path, r.row+int64(fault.Row)+1, fault.Err)
	}
	return err
}

func readWhole(ctx context.Context, p part, use func(*column.Batch) error) error {
	scanner, err := p.file.Scan(p.index, p.fields)
	if err != nil {
		return storage.Describe(p.member.Path, err)
	}
	defer scanner.Close()
	for ctx.Err() == nil {
		b, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return storage.Describe(p.member.Path, err)
		}
		if err := use(b); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// assemble makes the dataset's batch from a file's.
func (r *Reader) assemble(g *group, stored *column.Batch) error {
	r.batch.Rows = stored.Rows
	m, next := g.member, 0
	for i, from := range m.schema.columns {
		a, field := &r.adapters[i], &r.dataset.columns[i]
		switch {
		case from.label >= 0:
			r.batch.Columns[i] = a.constant(m.labels[from.label].value, stored.Rows)
		case g.standIns[i] != nil:
			r.batch.Columns[i] = a.constant(g.standIns[i], stored.Rows)
		case from.field < 0:
			r.batch.Columns[i] = a.nulls(field.List, stored.Rows)
		default:
			v := stored.Columns[next]
			if row := a.firstMisfit(v); row >= 0 {
				return &expr.RowError{Row: row, Err: fmt.Errorf("column %q is negative here, but %s in another file", dotted(field.Path), field.Type)}
			}
			r.batch.Columns[i] = a.adapt(v)
			next++
		}
	}
	return nil
}
