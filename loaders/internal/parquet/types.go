package parquet

import (
	"fmt"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
)

var (
	millis = format.TimeUnit{Value: &format.MilliSeconds{}}
	micros = format.TimeUnit{Value: &format.MicroSeconds{}}
)

// convertedTypes gives the logical type that each older annotation stands for.
var convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8:            &format.StringType{},
	deprecated.Map:             &format.MapType{},
	deprecated.MapKeyValue:     &format.MapType{},
	deprecated.List:            &format.ListType{},
	deprecated.Enum:            &format.EnumType{},
	deprecated.Date:            &format.DateType{},
	deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
	deprecated.Json:            &format.JsonType{},
	deprecated.Bson:            &format.BsonType{},
	deprecated.Interval:        &intervalType{},
}

// intervalType is the one older annotation with no logical type. Its number is reserved.
type intervalType struct{}

func (*intervalType) FieldID() int16 { return 9 }
func (*intervalType) String() string { return "INTERVAL" }

// logicalType returns a node's annotation, or nil if it has none that is known.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	}
	return convertedTypes[e.ConvertedType.V]
}

func describeType(e *format.SchemaElement) string {
	name := e.Type.V.String()
	if isGroup(e) {
		name = "group"
	} else if e.Type.V == format.FixedLenByteArray {
		name = fmt.Sprintf("%s(%d)", name, e.TypeLength.V)
	}
	if logical := logicalType(e); logical != nil {
		name += " " + logical.String()
	}
	return name
}

// storage is a physical type.
type storage struct {
	physical format.Type
	size     int // of a value in bytes; 0 for booleans and where it varies
}

func (s storage) isBytes() bool { return s.physical == format.Int96 || s.physical >= format.ByteArray }

// physicalTypes gives each physical type's size and its meaning without an annotation.
var physicalTypes = map[format.Type]struct {
	size int
	kind column.Kind
}{
	format.Boolean:           {0, column.Bool},
	format.Int32:             {4, column.Int32},
	format.Int64:             {8, column.Int64},
	format.Int96:             {12, column.Instant},
	format.Float:             {4, column.Float32},
	format.Double:            {8, column.Float64},
	format.ByteArray:         {0, column.Binary},
	format.FixedLenByteArray: {0, column.Binary},
}

// resolveType sets the leaf's Type and conversion, or says why it has none.
func (l *leaf) resolveType(c calendars) error {
	e := l.element
	base, ok := physicalTypes[e.Type.V]
	l.storage, l.Type.Kind = storage{e.Type.V, base.size}, base.kind
	if l.physical == format.FixedLenByteArray {
		l.size = int(e.TypeLength.V)
		ok = 0 < l.size && l.size <= maxPageBytes
	}
	if !ok || !l.annotate(logicalType(e), c) {
		l.Type = column.Type{}
		return fmt.Errorf("its type, %s, has no counterpart in Doris", describeType(e))
	}
	return nil
}

// annotate applies a logical type and reports whether it suits the physical one.
func (l *leaf) annotate(logical format.LogicalTypeValue, c calendars) bool {
	isArray := l.Type.Kind == column.Binary
	switch t := logical.(type) {
	case nil:
		if l.physical == format.Int96 {
			l.Type.Scale, l.translate, l.julian = 6, translateInt96, c.julianInt96
		}
		return true
	case *format.NullType:
		l.Type.Kind, l.translate = column.Null, refuseValue
		return true
	case *format.StringType, *format.EnumType, *format.JsonType:
		l.Type.Kind = column.String
		return isArray
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		return isArray
	case *format.UUIDType:
		l.Type.Kind, l.translate = column.String, translateUUID
		return isArray && l.size == 16
	case *format.Float16Type:
		l.Type.Kind, l.translate = column.Float32, translateFloat16
		return isArray && l.size == 2
	case *format.IntType:
		return l.annotateInteger(t)
	case *format.DecimalType:
		return (isArray || l.Type.IsInteger()) && l.annotateDecimal(t)
	case *format.DateType:
		l.Type.Kind, l.julian = column.Date, c.julianDates
		return l.physical == format.Int32
	case *format.TimeType:
		if !l.Type.IsInteger() || t.Unit.Value == nil {
			return false
		}
		l.Type.Kind, l.translate = column.String, translateTime(t.Unit.Value.Duration())
		return true
	case *format.TimestampType:
		return l.annotateTimestamp(t, c)
	}
	return false
}

func (l *leaf) annotateInteger(t *format.IntType) bool {
	if l.physical != format.Int32 && l.physical != format.Int64 || (t.BitWidth == 64) != (l.physical == format.Int64) {
		return false
	}
	switch *t {
	case format.IntType{BitWidth: 8, IsSigned: true}:
		l.Type.Kind, l.adjust = column.Int8, within(-1<<7, 1<<7-1)
	case format.IntType{BitWidth: 16, IsSigned: true}:
		l.Type.Kind, l.adjust = column.Int16, within(-1<<15, 1<<15-1)
	case format.IntType{BitWidth: 32, IsSigned: true}, format.IntType{BitWidth: 64, IsSigned: true}:
	case format.IntType{BitWidth: 8}:
		l.Type.Kind, l.adjust = column.Int16, within(0, 1<<8-1)
	case format.IntType{BitWidth: 16}:
		l.Type.Kind, l.adjust = column.Int32, within(0, 1<<16-1)
	case format.IntType{BitWidth: 32}:
		l.Type.Kind, l.adjust = column.Int64, asUint32
	case format.IntType{BitWidth: 64}:
		l.Type.Kind = column.Uint64
	default:
		return false
	}
	return true
}

func (l *leaf) annotateDecimal(t *format.DecimalType) bool {
	if t.Precision < 1 || t.Precision > column.MaxDigits || t.Scale < 0 || t.Scale > t.Precision {
		return false
	}
	l.Type = column.Type{Kind: column.Decimal, Precision: uint8(t.Precision), Scale: uint8(t.Scale)}
	switch {
	case l.isBytes():
		l.translate = translateDecimal
	case l.Type.IsBytes():
		return false
	default:
		most := int64(math.Pow10(int(t.Precision))) - 1
		l.adjust = within(-most, most)
	}
	return true
}

func (l *leaf) annotateTimestamp(t *format.TimestampType, c calendars) bool {
	if l.physical != format.Int64 || t.Unit.Value == nil {
		return false
	}
	l.Type = column.Type{Kind: column.DateTime, Scale: 6}
	if t.IsAdjustedToUTC {
		// Spark never rebases a timestamp without a zone.
		l.Type.Kind, l.julian = column.Instant, c.julianTimestamps
	}
	switch t.Unit.Value.Duration() {
	case time.Millisecond:
		l.Type.Scale, l.adjust = 3, millisToMicros
	case time.Nanosecond:
		l.adjust = nanosToMicros
	}
	return true
}
