package doris

import (
	"context"
	"fmt"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// encoding is how a job's rows become a table's.
type encoding struct {
	table    *connector.Table
	loader   *connector.Loader
	bindings []binding
}

// preflight checks a table against a target, and changes nothing.
func preflight(_ context.Context, client *connector.Client, table *connector.Table, target Target) (*encoding, error) {
	bindings, err := bind(table, target)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(bindings))
	for i, b := range bindings {
		names[i] = b.to.Name
	}
	loader, err := client.NewLoader(table, names...)
	return &encoding{table, loader, bindings}, err
}

// Encoder implements [sink.Sink]. Its batches have one column, whose values are
// the rows to send, back to back. They can be more than the rows it was given.
func (e *encoding) Encoder() sink.Encoder {
	var buffers buffers
	return sink.Rows(func(dst []byte, columns []*column.Vector, row int) ([]byte, error) {
		for i, v := range columns {
			b := &e.bindings[i]
			if v.IsNull(row) {
				if b.notNull {
					return nil, fmt.Errorf("column %q of %s is NOT NULL, but a row has NULL for it", b.to.Name, e.table.Name)
				}
				dst = e.loader.AppendNull(dst, i)
				continue
			}
			value, err := b.convert(&buffers, v, row)
			if err != nil {
				return nil, fmt.Errorf("column %q of %s is %s, but %s %w", b.to.Name, e.table.Name, b.to.Type, show(v, row), err)
			}
			dst = e.loader.AppendValue(dst, i, value)
		}
		return dst, nil
	})
}
