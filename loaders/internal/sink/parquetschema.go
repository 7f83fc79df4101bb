package sink

import (
	"encoding/json"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/column"
)

func parquetSchema(columns []Column) *parquet.Schema {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		leaf := parquet.Optional(parquetLeaf(c.Type))
		if !c.Type.IsSketch() { // sketches are about as dense as Snappy would make them
			leaf = parquet.Compressed(leaf, &parquet.Snappy)
		}
		root.Group[c.Name] = leaf
		root.fields = append(root.fields, parquet.Group{c.Name: leaf}.Fields()...)
	}
	return parquet.NewSchema("schema", root)
}

// orderedGroup keeps its fields in our order. A plain Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// GoType is not needed to write columns, and a Group's panics on some names.
func (orderedGroup) GoType() reflect.Type { return reflect.TypeFor[map[string]any]() }

func sketchesProperty(columns []Column) string {
	kinds := map[string]string{}
	for _, c := range columns {
		if c.Type.IsSketch() {
			kinds[c.Name] = c.Type.String()
		}
	}
	encoded, _ := json.Marshal(kinds) // cannot fail on strings
	return string(encoded)
}

// inMillis keeps a timestamp's scale, which is part of the text that gets hashed.
func inMillis(t column.Type) bool { return t.Kind == column.DateTime && t.Scale <= 3 }

func parquetLeaf(t column.Type) parquet.Node {
	switch t.Kind {
	case column.Null:
		return parquet.Leaf(parquet.NullType)
	case column.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case column.Int8, column.Int16, column.Int32, column.Int64:
		return parquet.Int(8 << (t.Kind - column.Int8))
	case column.Uint64:
		return parquet.Uint(64)
	case column.Float32:
		return parquet.Leaf(parquet.FloatType)
	case column.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case column.Decimal:
		storage := parquet.Int32Type
		if t.IsBytes() {
			storage = parquet.FixedLenByteArrayType(column.Int128Size)
		} else if t.Precision > 9 {
			storage = parquet.Int64Type
		}
		return parquet.Decimal(int(t.Scale), int(t.Precision), storage)
	case column.Date:
		return parquet.Date()
	case column.DateTime:
		if inMillis(t) {
			return parquet.TimestampAdjusted(parquet.Millisecond, false)
		}
		return parquet.TimestampAdjusted(parquet.Microsecond, false)
	case column.String:
		return parquet.Leaf(shortBoundsType{parquet.String().Type()})
	}
	return parquet.Leaf(shortBoundsType{parquet.ByteArrayType})
}

// shortBoundsType keeps a column's statistics small. The library would put two
// whole bitmaps in the footer for each row group. Its option to skip statistics
// writes a page index of empty bounds, by which other readers would skip rows.
type (
	shortBoundsType   struct{ parquet.Type }
	shortBoundsBuffer struct{ parquet.ColumnBuffer }
	shortBoundsPage   struct{ parquet.Page }
)

func (t shortBoundsType) NewColumnBuffer(column, values int) parquet.ColumnBuffer {
	return shortBoundsBuffer{t.Type.NewColumnBuffer(column, values)}
}

func (b shortBoundsBuffer) Page() parquet.Page { return shortBoundsPage{b.ColumnBuffer.Page()} }

func (p shortBoundsPage) Bounds() (least, greatest parquet.Value, ok bool) {
	const longest = 64
	if least, greatest, ok = p.Page.Bounds(); !ok {
		return least, greatest, false
	}
	// Both bounds stay UTF-8 if they were.
	if low := least.ByteArray(); len(low) > longest {
		end := longest
		for end > 0 && !utf8.RuneStart(low[end]) {
			end--
		}
		least = parquet.ByteArrayValue(low[:end])
	}
	if high := greatest.ByteArray(); len(high) > longest {
		for i, c := range slices.Backward(high[:longest]) {
			if c < utf8.RuneSelf-1 {
				return least, parquet.ByteArrayValue(append(high[:i:i], c+1)), true
			}
		}
	}
	return least, greatest, true
}
