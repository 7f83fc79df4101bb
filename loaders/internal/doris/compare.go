package doris

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// The two sides of a comparison.
const (
	inSource = iota
	inTable
)

// More ways to merge, which only a table has.
const (
	replace        Merge = "REPLACE"
	replaceNotNull Merge = "REPLACE_IF_NOT_NULL"
)

var aggregateOf = map[Merge]expr.Func{
	Sum: expr.Sum, Min: expr.Min, Max: expr.Max, BitmapUnion: expr.BitmapUnion, HLLUnion: expr.HLLUnion,
}

// Comparison is a [sink.Sink] that compares a job's rows with a table's.
//
// The rows of both go, in the table's types, into one aggregation. It groups them by
// key, and has every other column twice: once for each side, and NULL in the rows of
// the other. So neither side needs an order, and memory is that of any grouping.
type Comparison struct {
	client   *connector.Client
	table    *connector.Table
	part     connector.Part
	scope    *scope // the same rows, to find them in the source
	bindings []binding
	types    []column.Type
	merges   []Merge
	keys     []int // the columns that are keys,
	values   []int // and the others
	counted  bool  // a key must have as many rows on each side
	sequence int   // the column whose greatest value wins a key, or -1

	aggregation *group.Aggregation
	collector   *group.Collector
	added       int64 // rows
	input       column.Batch
	scratch     [][2]column.Vector // for each pair of aggregates
}

// Compare matches a target with its table, for the rows in its scope as [PartOf] reads it.
// The comparison takes its budget and its temporary folder from resources, and must be
// aborted to give them back.
func Compare(ctx context.Context, client *connector.Client, target Target, resources group.Config) (*Comparison, error) {
	table, err := client.Describe(ctx, target.Table)
	if err != nil {
		return nil, err
	}
	bindings, problems := match(table, target)
	if err := misfit(table, problems); err != nil {
		return nil, err
	}
	c := &Comparison{client: client, table: table, bindings: bindings}
	if err := c.narrow(ctx, strings.TrimSpace(target.Scope)); err != nil {
		return nil, err
	}
	for _, b := range bindings {
		c.types = append(c.types, readAs(b.to.Type))
	}
	c.chooseMerges(target)
	if err := c.findSequence(ctx, target); err != nil {
		return nil, err
	}

	rows := expr.Aggregate{Func: expr.Count, Arg: column.Type{Kind: column.Bool}, Result: column.Type{Kind: column.Int64}}
	resources.Aggregates = []expr.Aggregate{rows, rows}
	for i, t := range c.types {
		if c.merges[i] == Plain {
			c.keys, resources.Keys = append(c.keys, i), append(resources.Keys, t)
			continue
		}
		a := aggregate(c.merges[i], t)
		c.values, resources.Aggregates = append(c.values, i), append(resources.Aggregates, a, a)
	}
	c.scratch, c.aggregation = make([][2]column.Vector, 1+len(c.values)), group.New(resources)
	c.collector = c.aggregation.Collector()
	return c, nil
}

func (c *Comparison) narrow(ctx context.Context, text string) (err error) {
	if c.part, c.scope, err = narrow(ctx, c.client, c.table, text); err != nil {
		return err
	}
	for _, key := range c.scope.keys {
		source := slices.IndexFunc(c.bindings, func(b binding) bool { return b.to == key })
		if source < 0 {
			return configs.Invalid(fmt.Errorf("the scope %s goes by column %q, which the job does not fill", text, key.Name))
		}
		c.scope.sources = append(c.scope.sources, source)
	}
	return nil
}

// chooseMerges decides how the rows of one key combine: as the job's groups would or,
// for plain rows, as the table combines them. Where it keeps them all, the whole row
// is the key.
func (c *Comparison) chooseMerges(target Target) {
	hasAllKeys := !slices.ContainsFunc(c.table.Columns, func(key connector.Column) bool {
		return key.Key && !slices.ContainsFunc(c.bindings, func(b binding) bool { return b.to.Name == key.Name })
	})
	replaces := c.table.Model == connector.Unique && hasAllKeys
	c.counted = !target.Grouped && !replaces && c.table.Model != connector.Aggregate
	for i, b := range c.bindings {
		merge := Merge(b.to.Aggregation)
		if target.Grouped {
			merge = b.from.Merge
		} else if replaces && !b.to.Key {
			merge = replace
		}
		if merge == Finished || merge == Sum && c.types[i].IsText() {
			merge, c.counted = replace, true
		}
		c.merges = append(c.merges, merge)
	}
}

func (c *Comparison) findSequence(ctx context.Context, target Target) error {
	if c.sequence = -1; c.table.Model != connector.Unique || target.Grouped {
		return nil
	}
	name, err := c.client.SequenceColumn(ctx, c.table.Name)
	c.sequence = slices.IndexFunc(c.bindings, func(b binding) bool { return strings.EqualFold(b.to.Name, name) })
	return err
}

// aggregate returns how to merge values of a type. A sum gets the widest type, so
// that one which has wrapped around in Doris is a difference and not an error.
func aggregate(merge Merge, t column.Type) expr.Aggregate {
	a := expr.Aggregate{Func: aggregateOf[merge], Arg: t, Result: t}
	switch {
	case a.Func == 0: // the value that stays is the greatest, once it is ranked
		ranked := column.Type{Kind: column.Binary}
		return expr.Aggregate{Func: expr.Max, Arg: ranked, Result: ranked}
	case merge == Sum && t.IsFloat():
		a.Result.Kind = column.Float64
	case merge == Sum:
		a.Result = column.Type{Kind: column.Decimal, Precision: column.MaxDigits, Scale: t.Scale}
	}
	return a
}

// Encoder implements [sink.Sink]. It gives the rows in the scope, as the table would hold them.
func (c *Comparison) Encoder() sink.Encoder {
	var buffers buffers
	var selected, scratch column.Vector
	var kept []uint32
	guard := newGuard(c.scope)
	stored := &column.Batch{Columns: column.NewVectors(c.types)}
	return func(b *column.Batch) (*column.Batch, error) {
		kept = kept[:0]
		for row := range b.Rows {
			if len(c.scope.keys) == 0 || guard.admits(b, row) {
				kept = append(kept, uint32(row))
			}
		}
		for i, v := range b.Columns {
			selected.Select(v, kept)
			texts, err := c.bindings[i].texts(&buffers, &selected, &scratch)
			if err != nil {
				return nil, c.bindings[i].explain(c.table, err)
			}
			out := stored.Columns[i]
			out.Reset(out.Type)
			for row := range kept {
				if texts.IsNull(row) {
					out.AppendNull()
				} else if err := buffers.parse(out, texts.Bytes(row)); err != nil {
					return nil, c.bindings[i].explain(c.table, fmt.Errorf("cannot be compared: %w", err))
				}
			}
		}
		stored.Rows = len(kept)
		return stored, nil
	}
}

// Write implements [sink.Sink].
func (c *Comparison) Write(b *column.Batch) error { return c.add(inSource, b) }

// Commit implements [sink.Sink]. There is nothing to commit.
func (c *Comparison) Commit() error { return nil }

// Abort implements [sink.Sink].
func (c *Comparison) Abort() { _ = c.aggregation.Close() } // its files are already unlinked

// addTable adds the table's rows, and returns their number.
func (c *Comparison) addTable(ctx context.Context) (rows int64, err error) {
	columns := make([]connector.Column, len(c.bindings))
	for i, b := range c.bindings {
		columns[i] = *b.to
	}
	err = ReadTable(ctx, c.client, columns, c.part, func(_ []string, b *column.Batch) error {
		rows += int64(b.Rows)
		return c.add(inTable, b)
	})
	return rows, err
}

func (c *Comparison) add(side int, b *column.Batch) error {
	if b.Rows == 0 {
		return nil
	}
	c.input.Rows, c.input.Columns = b.Rows, c.input.Columns[:0]
	for _, i := range c.keys {
		c.input.Columns = append(c.input.Columns, b.Columns[i])
	}
	for at := range c.scratch[0] {
		v := &c.scratch[0][at]
		v.Reset(column.Type{Kind: column.Bool})
		for range b.Rows {
			v.AppendWord(column.BoolWord(at == side))
		}
		c.input.Columns = append(c.input.Columns, v)
	}
	for n, i := range c.values {
		var pair [2]*column.Vector
		scratch := &c.scratch[1+n]
		if pair[side] = b.Columns[i]; aggregateOf[c.merges[i]] == 0 {
			pair[side] = c.ranked(&scratch[side], b, i)
		}
		absent := &scratch[1-side]
		absent.Reset(pair[side].Type)
		for range b.Rows {
			absent.AppendNull()
		}
		pair[1-side] = absent
		c.input.Columns = append(c.input.Columns, pair[:]...)
	}
	c.added += int64(b.Rows)
	return c.collector.Add(&c.input)
}

// ranked makes out the text of each value in column i, after its row's rank and a byte
// that is 1. A NULL is the rank alone, if NULLs replace other values.
func (c *Comparison) ranked(out *column.Vector, b *column.Batch, i int) *column.Vector {
	out.Reset(column.Type{Kind: column.Binary})
	for row := range b.Rows {
		switch data, v := c.appendRank(out.Data, b, row), b.Columns[i]; {
		case !v.IsNull(row):
			out.EndBytes(v.AppendText(append(data, 1), row))
		case c.merges[i] != replaceNotNull:
			out.EndBytes(data)
		default:
			out.AppendNull()
		}
	}
	return out
}

// appendRank appends bytes that sort as Doris chooses between the rows of a key: by the
// sequence column, in which NULL is least, and then by their order.
func (c *Comparison) appendRank(dst []byte, b *column.Batch, row int) []byte {
	if c.sequence >= 0 {
		var n column.Int128
		switch v := b.Columns[c.sequence]; {
		case v.IsNull(row):
			n.Hi = math.MinInt64
		case v.Type.Kind == column.Decimal:
			n = v.Unscaled(row)
		default:
			n = column.Int128Of(v.Words[row])
		}
		n.Hi ^= math.MinInt64 // so that negative numbers sort first
		dst = n.Append(dst)
	}
	return binary.BigEndian.AppendUint64(dst, uint64(c.added)+uint64(row))
}

func (c *Comparison) rankBytes() int {
	if c.sequence >= 0 {
		return column.Int128Size + 8
	}
	return 8
}
