package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

// table is an input whose values the standard library has read, not this package.
type table struct {
	names   []string
	columns []*column.Vector
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// with adds a column, given its name and type, as in "price DECIMAL(9,2)". Bytes are in hex.
func (t table) with(heading string, values ...string) table {
	name, typeName, _ := strings.Cut(heading, " ")
	v := &column.Vector{Type: typeNamed(typeName)}
	for _, value := range values {
		appendValue(v, value)
	}
	return table{append(slices.Clip(t.names), name), append(slices.Clip(t.columns), v)}
}

// withLists adds a column of lists of words.
func (t table) withLists(heading string, lists ...string) table {
	var elements []string
	var ends []uint32
	for _, list := range lists {
		elements = append(elements, strings.Fields(list)...)
		ends = append(ends, uint32(len(elements)))
	}
	t = t.with(heading, elements...)
	last := &t.columns[len(t.columns)-1]
	*last = &column.Vector{Type: (*last).Type, Elements: *last, Ends: ends}
	return t
}

func typeNamed(name string) (t column.Type) {
	if _, err := fmt.Sscanf(name, "DECIMAL(%d,%d)", &t.Precision, &t.Scale); err != nil {
		_, _ = fmt.Sscanf(name, "DATETIME(%d)", &t.Scale)
	}
	for t.String() != name && (name != "UNSIGNED" || t.Kind != column.Uint64) {
		t.Kind++
	}
	return t
}

func appendValue(v *column.Vector, text string) {
	switch kind := v.Type.Kind; {
	case text == "NULL":
		v.AppendNull()
	case kind == column.String:
		v.AppendBytes([]byte(text))
	case kind > column.String:
		v.AppendBytes(must(hex.DecodeString(text)))
	case v.Type.IsFloat():
		v.AppendWord(int64(math.Float64bits(must(strconv.ParseFloat(text, 32<<(kind-column.Float32))))))
	case kind == column.Date:
		v.AppendWord(must(time.Parse(time.DateOnly, text)).Unix() / 86400)
	case kind == column.DateTime:
		v.AppendWord(must(time.Parse(time.DateTime, text)).UnixMicro())
	default:
		exact, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", text, v.Type.Scale))
		bits := new(big.Int).Mod(exact.Num(), new(big.Int).Lsh(big.NewInt(1), 128)).FillBytes(make([]byte, 16))
		if v.Type.IsBytes() {
			v.AppendBytes(bits)
		} else {
			v.AppendWord(int64(column.ReadInt128(bits).Lo))
		}
	}
}

func (t table) schema(path []string) (int, column.Field, error) {
	i := slices.Index(t.names, strings.Join(path, "."))
	if i < 0 {
		return 0, column.Field{}, fmt.Errorf("no column %q", strings.Join(path, "."))
	}
	return i, column.Field{Path: path, Type: t.columns[i].Type, List: t.columns[i].Elements != nil}, nil
}

func (t table) batch() *column.Batch {
	b := &column.Batch{Rows: 1, Columns: t.columns}
	if len(t.columns) > 0 {
		b.Rows = t.columns[0].Len()
	}
	return b
}

// rows returns some rows as a batch. The columns that coded picks get a dictionary,
// which has all of the table's values or, if the rows have one value, only that.
func (t table) rows(rows []uint32, coded func(column int) bool) *column.Batch {
	b := &column.Batch{Rows: len(rows)}
	for i, from := range t.columns {
		v := new(column.Vector)
		switch v.Select(from, rows); {
		case !coded(i):
		case len(slices.Compact(slices.Clone(rows))) == 1:
			v.Select(from, rows[:1])
			v = &column.Vector{Type: from.Type, Dict: v, Codes: make([]uint32, len(rows))}
		default:
			v = &column.Vector{Type: from.Type, Dict: from, Codes: slices.Clone(rows)}
		}
		b.Columns = append(b.Columns, v)
	}
	return b
}

func (t table) plan(columns, where string, options Options) (*Plan, error) {
	list, err := Parse(columns)
	if err != nil {
		return nil, err
	}
	if options.Where, err = ParseFilter(where); err != nil {
		return nil, err
	}
	return list.Plan(t.schema, options)
}

// evaluate returns the rows that come of a batch, with | between their values.
func evaluate(t testing.TB, evaluator Evaluator, in *column.Batch) (lines []string, err error) {
	t.Helper()
	err = evaluator(in, func(out *column.Batch) error {
		if out.Rows == 0 || out.Rows > column.BatchRows {
			t.Fatalf("a batch of %d rows", out.Rows)
		}
		rows := make([][]string, out.Rows)
		for _, v := range out.Columns {
			if v == nil {
				continue // count(*)
			}
			if v = v.Flat(new(column.Vector)); v.Len() != out.Rows || len(v.Nulls) != 0 && len(v.Nulls) != out.Rows {
				t.Fatalf("a column of %d rows and %d marks in a batch of %d", v.Len(), len(v.Nulls), out.Rows)
			}
			for row := range rows {
				rows[row] = append(rows[row], cell(t, v, row))
			}
		}
		for _, row := range rows {
			lines = append(lines, strings.Join(row, "|"))
		}
		return nil
	})
	return lines, err
}

func cell(t testing.TB, v *column.Vector, row int) string {
	switch {
	case !v.IsNull(row) && v.Type.Kind > column.String:
		return hex.EncodeToString(v.Bytes(row))
	case !v.IsNull(row):
		return string(v.AppendText(nil, row))
	case v.Type.IsBytes() && len(v.Bytes(row)) > 0 || !v.Type.IsBytes() && v.Words[row] != 0:
		t.Fatal("a NULL row holds a value")
	}
	return "NULL"
}

// outcome is the rows of a job on the whole table, with a space between them, or its error.
func (t table) outcome(tb testing.TB, columns, where string, options Options) string {
	tb.Helper()
	plan, err := t.plan(columns, where, options)
	if err != nil {
		return "refused: " + err.Error()
	}
	lines, err := evaluate(tb, plan.OnRows(nil), t.batch())
	if fault, ok := errors.AsType[*RowError](err); ok {
		return fmt.Sprintf("row %d: %v", fault.Row, err)
	} else if err != nil {
		return "failed: " + err.Error()
	}
	return strings.Join(lines, " ")
}
