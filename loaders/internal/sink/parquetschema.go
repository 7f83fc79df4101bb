package sink

import (
	"encoding/json"
	"reflect"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
)

// fileMetaData is what we write of [meta.FileMetaData].
type fileMetaData struct {
	Version          int32                `thrift:"1,required"`
	Schema           []meta.SchemaElement `thrift:"2,required"`
	NumRows          int64                `thrift:"3,required"`
	RowGroups        []encodedStruct      `thrift:"4,required"`
	KeyValueMetadata []meta.KeyValue      `thrift:"5,optional"`
	CreatedBy        string               `thrift:"6,optional"`
	ColumnOrders     []meta.ColumnOrder   `thrift:"7,optional"`
}

// encodedStruct is a [thrift.Value] that is already in the compact protocol. A row group
// takes ten times the memory as a struct.
type encodedStruct []byte

func (encodedStruct) Type() thrift.Type                                   { return thrift.STRUCT }
func (encodedStruct) DecodeFunc(thrift.DecodeFuncCache) thrift.DecodeFunc { return nil }
func (encodedStruct) NullFunc() thrift.NullFunc                           { return nil }

func (encodedStruct) EncodeFunc(thrift.EncodeFuncCache) thrift.EncodeFunc {
	return func(w thrift.Writer, v reflect.Value, _ thrift.Flags) error {
		_, err := w.Writer().Write(v.Bytes())
		return err
	}
}

// parquetFooter returns the footer of a file that has no rows yet.
func parquetFooter(columns []Column) fileMetaData {
	footer := fileMetaData{
		Version:          2,
		CreatedBy:        "doris-etl", // no version, so that the same rows always make the same file
		Schema:           []meta.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}},
		RowGroups:        []encodedStruct{},
		KeyValueMetadata: []meta.KeyValue{{Key: column.SketchesProperty, Value: sketchesProperty(columns)}},
	}
	for _, c := range columns {
		footer.Schema = append(footer.Schema, parquetElement(c))
		footer.ColumnOrders = append(footer.ColumnOrders, meta.ColumnOrder{Value: new(meta.TypeDefinedOrder)})
	}
	return footer
}

func parquetElement(c Column) meta.SchemaElement {
	t := parquetType(c.Type)
	e := meta.SchemaElement{Name: c.Name, Type: thrift.New(*t.PhysicalType()), RepetitionType: thrift.New(meta.Optional)}
	if logical := t.LogicalType(); logical != nil {
		e.LogicalType = *logical
	}
	if converted := t.ConvertedType(); converted != nil {
		e.ConvertedType.Set(*converted)
	}
	if c.Type.Kind == column.Decimal {
		e.Scale.Set(int32(c.Type.Scale))
		e.Precision.Set(int32(c.Type.Precision))
	}
	if t.Kind() == parquet.FixedLenByteArray {
		e.TypeLength.Set(int32(t.Length()))
	}
	return e
}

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

func recordNumberings(footer *fileMetaData, columns []Column) {
	numberings := map[string]*column.Numbering{}
	for _, c := range columns {
		if c.Numbering != nil {
			numberings[c.Name] = c.Numbering
		}
	}
	if len(numberings) > 0 {
		encoded, _ := json.Marshal(numberings) // cannot fail on strings
		footer.KeyValueMetadata = append(footer.KeyValueMetadata, meta.KeyValue{Key: column.NumberingsProperty, Value: string(encoded)})
	}
}

// inMillis keeps a timestamp's scale, which is part of the text that gets hashed.
func inMillis(t column.Type) bool { return t.Kind == column.DateTime && t.Scale <= 3 }

func parquetType(t column.Type) parquet.Type {
	switch t.Kind {
	case column.Null:
		return parquet.NullType
	case column.Bool:
		return parquet.BooleanType
	case column.Int8, column.Int16, column.Int32, column.Int64:
		return parquet.Int(8 << (t.Kind - column.Int8)).Type()
	case column.Uint64:
		return parquet.Uint(64).Type()
	case column.Float32:
		return parquet.FloatType
	case column.Float64:
		return parquet.DoubleType
	case column.Decimal:
		storage := parquet.Int32Type
		if t.IsBytes() {
			storage = parquet.FixedLenByteArrayType(column.Int128Size)
		} else if t.Precision > 9 {
			storage = parquet.Int64Type
		}
		return parquet.Decimal(int(t.Scale), int(t.Precision), storage).Type()
	case column.Date:
		return parquet.Date().Type()
	case column.DateTime:
		if inMillis(t) {
			return parquet.TimestampAdjusted(parquet.Millisecond, false).Type()
		}
		return parquet.TimestampAdjusted(parquet.Microsecond, false).Type()
	case column.String:
		return parquet.String().Type()
	}
	return parquet.ByteArrayType
}
