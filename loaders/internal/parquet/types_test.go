package parquet_test

import (
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func values[T any](field node, stored ...T) *draft {
	return single(field, len(stored), plainPage(len(stored), littleEndian(stored...)))
}

func arrays(field node, stored ...string) *draft {
	body := prefixed(stored...)
	if field[0].TypeLength.Valid {
		body = []byte(strings.Join(stored, ""))
	}
	return single(field, len(stored), plainPage(len(stored), body))
}

type int96 struct {
	Nanos     int64
	JulianDay int32
}

func decimal(precision, scale int32) *format.DecimalType {
	return &format.DecimalType{Precision: precision, Scale: scale}
}

func timestamp(utc bool, unit format.TimeUnitValue) node {
	return scalar(format.Int64).logical(&format.TimestampType{IsAdjustedToUTC: utc, Unit: format.TimeUnit{Value: unit}})
}

func typeExamples() []example {
	i32 := func(t deprecated.ConvertedType) node { return scalar(format.Int32).converted(t) }
	i64 := func(t deprecated.ConvertedType) node { return scalar(format.Int64).converted(t) }
	binary := func(t format.LogicalTypeValue) node { return scalar(format.ByteArray).logical(t) }
	oldDecimal := i32(deprecated.Decimal)
	oldDecimal[0].Precision, oldDecimal[0].Scale = thrift.New[int32](4), thrift.New[int32](2)
	const nines38 = "\x4b\x3b\x4c\xa8\x5a\x86\xc4\x7a\x09\x8a\x22\x3f\xff\xff\xff\xff"

	return []example{
		{"int8", values[int32](i32(deprecated.Int8), -128, 127), "TINYINT: -128, 127"},
		{"int8 overflow", values[int32](i32(deprecated.Int8), 128), "the value 128 is outside its type's range, -128 to 127"},
		{"int16", values[int32](i32(deprecated.Int16), -32768), "SMALLINT: -32768"},
		{"uint8", values[int32](i32(deprecated.Uint8), 255), "SMALLINT: 255"},
		{"uint16", values[int32](i32(deprecated.Uint16), 65535), "v INT: 65535"},
		{"uint16 negative", values[int32](i32(deprecated.Uint16), -1), "0 to 65535"},
		{"uint32", values[uint32](i32(deprecated.Uint32), 1<<31, 1<<32-1), "BIGINT: 2147483648, 4294967295"},
		{"uint64", values[uint64](i64(deprecated.Uint64), 1<<63), "BIGINT UNSIGNED: 9223372036854775808"},
		{"uint64 in 32 bits", values[int32](i32(deprecated.Uint64), 1), "its type, INT32 INT(64,false), has no counterpart in Doris"},
		{
			"float16", values[uint16](fixed(2).logical(&format.Float16Type{}), 0x3c00, 0xc100, 0x7bff, 0x0200, 0x8000, 0xfc00, 0x7e00),
			"FLOAT: 1, -2.5, 65504, 0.000030517578, -0, -Infinity, NaN",
		},

		{"old decimal", values[int32](oldDecimal, -9999, 5), "DECIMAL(4,2): -99.99, 0.05"},
		{"decimal overflow", values[int32](oldDecimal, 10000), "-9999 to 9999"},
		{"decimal in int64", values[int64](scalar(format.Int64).logical(decimal(18, 0)), 1e18-1), "DECIMAL(18,0): 999999999999999999"},
		{"decimal in 3 bytes", arrays(fixed(3).logical(decimal(6, 1)), "\xff\xff\x85", "\x01\x00\x00"), "DECIMAL(6,1): -12.3, 6553.6"},
		{"decimal in 16 bytes", arrays(fixed(16).logical(decimal(38, 0)), nines38), "DECIMAL(38,0): " + strings.Repeat("9", 38)},
		{"padded decimal", arrays(binary(decimal(20, 2)), strings.Repeat("\xff", 20), "\x00\x80"), "DECIMAL(20,2): -0.01, 1.28"},
		{"decimal past a word", arrays(binary(decimal(18, 0)), nines38), "too many digits for DECIMAL(18,0)"},
		{"decimal past 128 bits", arrays(binary(decimal(38, 0)), "\x00"+strings.Repeat("\xff", 16)), "too many digits for DECIMAL(38,0)"},
		{"empty decimal", arrays(binary(decimal(5, 0)), ""), "a decimal has no bytes"},
		{"decimal of 39 digits", arrays(binary(decimal(39, 0)), "1"), "DECIMAL(39,0), has no counterpart in Doris"},

		{"date", values[int32](i32(deprecated.Date), -1, 20454), "DATE: 1969-12-31, 2026-01-01"},
		{"millis", values[int64](i64(deprecated.TimestampMillis), -1), "TIMESTAMP(3): 1969-12-31 23:59:59.999"},
		{"millis overflow", values[int64](i64(deprecated.TimestampMillis), math.MaxInt64/1000+1), "overflows microseconds"},
		{"local micros", values[int64](timestamp(false, &format.MicroSeconds{}), 1), "DATETIME(6): 1970-01-01 00:00:00.000001"},
		{
			"nanos are floored", values[int64](timestamp(true, &format.NanoSeconds{}), -1, -1000, 1999),
			"TIMESTAMP(6): 1969-12-31 23:59:59.999999, 1969-12-31 23:59:59.999999, 1970-01-01 00:00:00.000001",
		},
		{"int96", values(scalar(format.Int96), int96{3600e9 + 1999, 2_451_545}), "TIMESTAMP(6): 2000-01-01 01:00:00.000001"},
		{"int96 overflow", values(scalar(format.Int96), int96{0, math.MaxInt32}), "overflows microseconds"},
		{"time", values[int32](i32(deprecated.TimeMillis), 3_723_004, 86_400_000), "STRING: 01:02:03.004, 24:00:00.000"},
		{"time in micros", values[int64](i64(deprecated.TimeMicros), 86_399_999_999), "STRING: 23:59:59.999999"},
		{"negative time", values[int32](i32(deprecated.TimeMillis), -1), "is outside a day"},

		{"enum", arrays(binary(&format.EnumType{}), "RED"), "STRING: RED"},
		{"json", arrays(binary(&format.JsonType{}), "{}"), "STRING: {}"},
		{"bson", arrays(binary(&format.BsonType{}), "x"), "BINARY: x"},
		{"uuid", arrays(fixed(16).logical(&format.UUIDType{}), nines38), "STRING: 4b3b4ca8-5a86-c47a-098a-223fffffffff"},
		{"interval", arrays(fixed(12).converted(deprecated.Interval), "123456789012"), "INTERVAL, has no counterpart in Doris"},
		{
			"null", single(primitive(optional, "v", format.Int32).logical(&format.NullType{}), 2, plainPage(2, levels(1, 0, 0))),
			"NULL: NULL, NULL",
		},
		{"null with a value", values[int32](scalar(format.Int32).logical(&format.NullType{}), 1), "holds a value"},
	}
}

func TestTypes(t *testing.T) { checkExamples(t, typeExamples()) }

func TestJulianMarks(t *testing.T) {
	// Day -719164 is 0001-01-01 in the Julian calendar, and two days before it in the Gregorian.
	const day, spark = -719164, "org.apache.spark."
	dates := map[byte]string{'J': "0001-01-01", 'G': "0000-12-30"}
	for _, test := range []struct {
		keys string
		want string // the calendars of a date, a timestamp and an INT96
	}{
		{"", "GGG"},
		{spark + "sql.parquet.row.metadata={}", "JJJ"},
		{spark + "version=2.4.8", "JJJ"},
		{spark + "version=3.0.3", "GGJ"},
		{spark + "version=3.1.0", "GGG"},
		{spark + "version=10.0.0", "GGG"},
		{spark + "version=3.5.1 " + spark + "legacyDateTime=", "JJG"},
		{spark + "version=3.5.1 " + spark + "legacyINT96=", "GGJ"},
		{"writer.date.proleptic=false", "JGG"},
		{"writer.date.proleptic=true", "GGG"},
	} {
		for i, file := range []*draft{
			values[int32](scalar(format.Int32).converted(deprecated.Date), day),
			values[int64](timestamp(true, &format.MilliSeconds{}), day*86_400_000),
			values(scalar(format.Int96), int96{0, day + 2_440_588}),
		} {
			file.CreatedBy = "parquet-mr version 1.8.2"
			for pair := range strings.FieldsSeq(test.keys) {
				key, value, _ := strings.Cut(pair, "=")
				file.KeyValueMetadata = append(file.KeyValueMetadata, format.KeyValue{Key: key, Value: value})
			}
			if got, want := contents(t, file.bytes()), dates[test.want[i]]; !strings.Contains(got, want) {
				t.Errorf("with %q: got %s, want %s", test.keys, got, want)
			}
		}
	}
}
