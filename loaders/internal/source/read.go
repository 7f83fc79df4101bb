package source

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// Reader reads a dataset's parts for one goroutine.
type Reader struct {
	dataset  *Dataset
	adapters []adapter
	batch    column.Batch
}

// Reader returns a reader of the columns asked for so far.
func (d *Dataset) Reader() *Reader {
	r := &Reader{dataset: d, adapters: make([]adapter, len(d.columns))}
	for i, f := range d.columns {
		r.adapters[i] = adapter{to: f.Type, clock: clock{zone: d.zone}}
	}
	r.batch.Columns = make([]*column.Vector, len(d.columns))
	return r
}

// Read passes each batch of a part to use. Each part can be read once. If use
// finds fault with a row, the error says which row of which file that is.
func (r *Reader) Read(ctx context.Context, index int, use func(*column.Batch) error) error {
	p := r.dataset.parts[index]
	file, err := p.member.acquire()
	if err != nil {
		return err
	}
	defer p.member.release()
	scanner, err := file.Scan(p.index, p.member.schema.scanned)
	if err != nil {
		return describe(p.member.Path, err)
	}
	defer scanner.Close()
	for row := p.firstRow; ctx.Err() == nil; row += int64(r.batch.Rows) {
		b, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", p.member.Path, err)
		}
		r.batch.Rows = b.Rows
		for i, v := range b.Columns {
			r.batch.Columns[i] = r.adapters[i].adapt(v)
		}
		err = use(&r.batch)
		if fault, ok := errors.AsType[*expr.RowError](err); ok {
			return fmt.Errorf("%s, row %d: %w", p.member.Path, row+int64(fault.Row)+1, fault.Err)
		} else if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
