package doris

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

const (
	// pieceBytes is the most of one bitmap that goes in a row, where the table can
	// put pieces together again. In base64 it still fits an INSERT of the usual size.
	pieceBytes = 2 << 20
	// longValue is the size from which a value is better encoded in its place than copied there.
	longValue = 64
)

// encoding is how a job's rows become a table's.
type encoding struct {
	table    *connector.Table
	loader   *connector.Loader
	bindings []binding
	splits   bool // a large bitmap goes in pieces
}

// preflight checks a table and its cluster against a target, and changes nothing.
func preflight(ctx context.Context, client *connector.Client, table *connector.Table, target Target) (*encoding, error) {
	bindings, err := bind(table, target)
	if err == nil {
		err = checkRanges(ctx, client, table, target)
	}
	if err != nil {
		return nil, err
	}
	names := make([]string, len(bindings))
	for i, b := range bindings {
		names[i] = b.to.Name
	}
	loader, err := client.NewLoader(table, names...)
	if err != nil {
		return nil, err
	}
	if err := loader.Probe(ctx); err != nil {
		return nil, fmt.Errorf("table %s cannot be loaded: %w", table.Name, err)
	}
	// Each piece would add the default of a SUM column that the job leaves out.
	addsDefault := slices.ContainsFunc(table.Columns, func(c connector.Column) bool {
		return Merge(c.Aggregation) == Sum && !slices.Contains(names, c.Name)
	})
	return &encoding{table, loader, bindings, table.Model == connector.Aggregate && !addsDefault}, nil
}

// Check makes the checks of a table that come before a load, and changes nothing. For
// an overwrite it returns the partitions in the scope.
func Check(ctx context.Context, client *connector.Client, table *connector.Table, target Target) ([]string, error) {
	if _, err := preflight(ctx, client, table, target); err != nil || !target.Overwrite {
		return nil, err
	}
	s, err := (&Table{client: client, name: table.Name, described: table}).resolve(ctx, strings.TrimSpace(target.Scope), target)
	if err != nil {
		return nil, err
	}
	return s.names(), nil
}

// Encoder implements [sink.Sink]. Its batches have one column, whose values are
// the rows to send, back to back. They can be more than the rows it was given.
func (e *encoding) Encoder() sink.Encoder {
	n := len(e.bindings)
	w := &encoder{encoding: e, values: make([]*column.Vector, n), scratch: make([]struct{ values, protected column.Vector }, n)}
	fields := make([]cells.Field, n)
	for i := range fields {
		f := e.loader.Field(i)
		fields[i] = cells.Field{Before: f.Before, After: f.After, Null: f.Null}
	}
	w.layout, w.encoded.Columns = cells.NewLayout(fields), []*column.Vector{&w.lines}
	return w.encode
}

// encoder is one goroutine's memory for an encoding.
type encoder struct {
	*encoding
	buffers buffers
	values  []*column.Vector // the batch's columns, as the connector takes them
	scratch []struct{ values, protected column.Vector }
	layout  *cells.Layout
	lines   column.Vector
	encoded column.Batch
}

func (e *encoder) encode(b *column.Batch) (_ *column.Batch, err error) {
	write := e.joinColumns
	for i, v := range b.Columns {
		if e.values[i], err = e.bindings[i].texts(&e.buffers, v, &e.scratch[i].values); err != nil {
			return nil, e.bindings[i].explain(e.table, err)
		}
		if isSketch(e.bindings[i].to.Type) && longest(e.values[i]) >= longValue {
			write = e.appendRows
		}
	}
	err = write()
	e.encoded.Rows = e.lines.Len()
	return &e.encoded, err
}

func (e *encoder) joinColumns() error {
	for i, v := range e.values {
		if protect := e.loader.Field(i).Protect; protect != nil {
			e.values[i] = &e.scratch[i].protected
			if err := cells.Rewrite(e.values[i], v, protect); err != nil {
				return err
			}
		}
	}
	return e.layout.Join(&e.lines, e.values)
}

// appendRows gives the same bytes as joinColumns, but can also cut a row into
// several. Each then has the row's keys and a piece of each large bitmap.
func (e *encoder) appendRows() (err error) {
	e.lines.Reset(column.Type{Kind: column.Binary})
	pieces := make([][][]byte, len(e.values))
	for row := range e.values[0].Len() {
		lines := 1
		for i, v := range e.values {
			if pieces[i] = nil; e.splits && Merge(e.bindings[i].to.Aggregation) == BitmapUnion && len(v.Bytes(row)) > pieceBytes {
				if pieces[i], err = dorisformat.SplitBitmap(v.Bytes(row), pieceBytes); err != nil {
					return err
				}
				lines = max(lines, len(pieces[i]))
			}
		}
		for line := range lines {
			data := e.appendLine(e.lines.Data, row, line, pieces)
			if uint64(len(data)) > math.MaxUint32 {
				return cells.ErrTooLong
			}
			e.lines.EndBytes(data)
		}
	}
	return nil
}

// nothing is the value that leaves a column as it is, for each way to merge under
// which a repeat would count twice or waste bytes.
var nothing = map[Merge][]byte{Sum: []byte("0"), BitmapUnion: {}, HLLUnion: {}}

func (e *encoder) appendLine(dst []byte, row, line int, pieces [][][]byte) []byte {
	for i, v := range e.values {
		if v.IsNull(row) {
			dst = e.loader.AppendNull(dst, i)
			continue
		}
		value := v.Bytes(row)
		if line < len(pieces[i]) {
			value = pieces[i][line]
		} else if line > 0 {
			if neutral, ok := nothing[Merge(e.bindings[i].to.Aggregation)]; ok {
				value = neutral
			}
		}
		dst = e.loader.AppendValue(dst, i, value)
	}
	return dst
}
