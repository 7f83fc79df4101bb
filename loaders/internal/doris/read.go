package doris

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

// Emit takes the rows that are read from Doris, with the names of their columns.
// It is called at least once, if only with no rows.
type Emit func(names []string, b *column.Batch) error

// ReadTable reads some columns of a part of a table.
func ReadTable(ctx context.Context, client *connector.Client, columns []connector.Column, part connector.Part, emit Emit) error {
	r := &reader{emit: emit}
	r.start(columns)
	if err := client.Select(ctx, columns, part, r.add); err != nil {
		return err
	}
	return r.flush()
}

// ReadQuery reads the result of a statement. Doris does not say which of its text
// columns are sketches, so one that starts with sketches alone is read as BINARY.
func ReadQuery(ctx context.Context, client *connector.Client, statement string, emit Emit) error {
	r, started := new(reader), false
	r.emit = func(names []string, b *column.Batch) error {
		for _, v := range b.Columns {
			if !started && v.Type.Kind == column.String && trimSketches(v) {
				v.Type.Kind = column.Binary
			} else if v.Type.Kind == column.Binary {
				trimSketches(v)
			}
		}
		started = true
		return emit(names, b)
	}
	err := client.Query(ctx, statement, func(columns []connector.Column) error {
		if r.start(columns); len(columns) == 0 {
			return errors.New("the statement has no result")
		}
		return nil
	}, r.add)
	if err != nil {
		return err
	}
	return r.flush()
}

// trimSketches reports whether v has values and all are sketches. Up to the first
// that is not, it drops what Doris left after each HLL.
func trimSketches(v *column.Vector) (all bool) {
	for row := range v.Spans {
		if v.IsNull(row) {
			continue
		}
		if _, err := dorisformat.BitmapCount(v.Bytes(row)); err != nil {
			hll := connector.TrimHLL(v.Bytes(row))
			if _, err := dorisformat.HLLCardinality(hll); err != nil {
				return false
			}
			v.Spans[row].End = v.Spans[row].Start + uint32(len(hll))
		}
		all = true
	}
	return all
}

// reader gathers rows of text into batches.
type reader struct {
	emit    Emit
	names   []string
	batch   column.Batch
	bytes   int
	buffers buffers
}

func (r *reader) start(columns []connector.Column) {
	for _, c := range columns {
		r.names, r.batch.Columns = append(r.names, c.Name), append(r.batch.Columns, &column.Vector{Type: readAs(c.Type)})
	}
}

func (r *reader) add(row [][]byte) error {
	if r.batch.Rows == column.BatchRows || r.bytes >= column.BatchBytes {
		if err := r.flush(); err != nil {
			return err
		}
	}
	for i, v := range r.batch.Columns {
		if row[i] == nil {
			v.AppendNull()
		} else if err := r.buffers.parse(v, row[i]); err != nil {
			return fmt.Errorf("column %q: %w", r.names[i], err)
		}
		r.bytes += len(row[i])
	}
	r.batch.Rows++
	return nil
}

func (r *reader) flush() error {
	err := r.emit(r.names, &r.batch)
	for _, v := range r.batch.Columns {
		v.Reset(v.Type)
	}
	r.batch.Rows, r.bytes = 0, 0
	return err
}

// readAs returns the type that holds the values of a column in Doris. What has no
// counterpart, such as an ARRAY, is read as the text that Doris prints.
func readAs(t connector.Type) column.Type {
	switch {
	case t.Name == "LARGEINT":
		return column.Type{Kind: column.Decimal, Precision: column.MaxDigits}
	case t.Name == "DECIMAL" && t.Size <= column.MaxDigits:
		return column.Type{Kind: column.Decimal, Precision: uint8(t.Size), Scale: uint8(t.Scale)}
	case t.Name == "DATETIME":
		return column.Type{Kind: column.DateTime, Scale: uint8(t.Scale)}
	}
	for kind := column.Bool; kind <= column.HLL; kind++ {
		if same := (column.Type{Kind: kind}); same.String() == t.Name {
			return same
		}
	}
	return column.Type{Kind: column.String}
}

// parse appends a value, given as the connector takes and gives it, to v.
func (b *buffers) parse(v *column.Vector, text []byte) (err error) {
	var word int64
	switch kind := v.Type.Kind; {
	case v.Type.IsSketch():
		if text, err = b.canonical(v.Type.String(), text); err == nil {
			v.AppendBytes(text)
		}
		return err
	case v.Type.IsText():
		v.AppendBytes(text)
		return nil
	case kind == column.Decimal:
		if unscaled, ok := parseDecimal(text, int(v.Type.Scale)); ok && v.AppendUnscaled(unscaled) {
			return nil
		}
		err = strconv.ErrRange
	case v.Type.IsFloat():
		var f float64
		if f, err = strconv.ParseFloat(string(text), 64); kind == column.Float32 {
			f = float64(float32(f))
		}
		word = int64(math.Float64bits(f))
	case kind == column.Date || kind == column.DateTime:
		var t time.Time
		t, err = time.Parse(time.DateTime[:min(max(len(text), len(time.DateOnly)), len(time.DateTime))], string(text))
		if word = t.UnixMicro(); kind == column.Date {
			word /= column.MicrosPerDay
		}
	default:
		word, err = strconv.ParseInt(string(text), 10, 64)
	}
	if err != nil {
		return fmt.Errorf("%.60q cannot be read as %s", text, v.Type)
	}
	v.AppendWord(word)
	return nil
}

// parseDecimal returns a number times ten to the power of scale, if that is whole
// and fits in 128 bits.
func parseDecimal(text []byte, scale int) (column.Int128, bool) {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if fraction = bytes.TrimRight(fraction, "0"); len(fraction) > scale || len(whole) == 0 {
		return column.Int128{}, false
	}
	digits := append(append(make([]byte, 0, 2*column.MaxDigits), whole...), fraction...)
	for range scale - len(fraction) {
		digits = append(digits, '0')
	}
	if small, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
		return column.Int128Of(small), true
	}
	large, ok := new(big.Int).SetString(string(digits), 10)
	if !ok || large.BitLen() > 127 {
		return column.Int128{}, false
	}
	low := new(big.Int).And(large, new(big.Int).SetUint64(math.MaxUint64))
	return column.Int128{Hi: large.Rsh(large, 64).Int64(), Lo: low.Uint64()}, true
}
