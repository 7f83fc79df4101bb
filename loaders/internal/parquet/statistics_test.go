package parquet

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func TestWhichStatisticsAreTrusted(t *testing.T) {
	const oldMR, newMR, other = "parquet-mr version 1.6.0", "parquet-mr version 1.10.1 (build a89df8f)", "some writer"
	type text = thrift.Null[string]
	count := func(n int64) thrift.Null[int64] { return thrift.Null[int64]{V: n, Valid: true} }
	signed := func(least, greatest string) statistics {
		return statistics{SignedMin: text{V: least, Valid: true}, SignedMax: text{V: greatest, Valid: true}}
	}
	modern := func(least, greatest string) statistics {
		return statistics{Min: text{V: least, Valid: true}, Max: text{V: greatest, Valid: true}}
	}
	noNaN := func(s statistics) statistics { s.NaNs = count(0); return s }
	i32 := func(n int32) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }
	f32 := func(f float64) string { return i32(int32(math.Float32bits(float32(f)))) }
	of := func(physical format.Type, logical format.LogicalTypeValue) *leaf {
		l := &leaf{valueLevel: 1, element: &format.SchemaElement{Type: thrift.Null[format.Type]{V: physical, Valid: true}}}
		l.Path, l.element.LogicalType.Value = []string{"c"}, logical
		if err := l.resolveType(calendars{julianDates: true}); err != nil {
			t.Fatal(err)
		}
		return l
	}
	integer, unsigned := of(format.Int32, nil), of(format.Int32, &format.IntType{BitWidth: 32})
	str, float, date := of(format.ByteArray, &format.StringType{}), of(format.Float, nil), of(format.Int32, &format.DateType{})
	price, member := of(format.ByteArray, &format.DecimalType{Precision: 9, Scale: 2}), of(format.Int32, nil)
	member.Path = []string{"s", "c"}
	for _, c := range []struct {
		name    string
		leaf    *leaf
		writer  string
		ordered bool
		statistics
		want string
	}{
		{"integers", integer, other, true, modern(i32(-3), i32(4)), "-3 to 4"},
		{"no column order", integer, other, false, modern(i32(-3), i32(4)), ""},
		{"out of order", integer, other, true, modern(i32(4), i32(-3)), ""},
		{"cut short", integer, other, true, modern("\x01", i32(4)), ""},
		{"booleans", of(format.Boolean, nil), other, true, modern("\x00", "\x01"), "0 to 1"},
		{"signed integers", integer, oldMR, false, signed(i32(-3), i32(4)), "-3 to 4"},
		{"signed, from an unknown writer", integer, other, false, signed(i32(-3), i32(4)), ""},
		{"unsigned", unsigned, other, true, modern(i32(4), i32(-1)), "4 to 4294967295"},
		{"unsigned, compared as signed", unsigned, newMR, false, signed(i32(-2), i32(-1)), ""},
		{"strings", str, other, true, modern("", "é"), " to é"},
		{"strings, compared as signed", str, newMR, false, signed("a", "b"), ""},
		{"one string", str, newMR, false, signed("é", "é"), "é to é"},
		{"one string in a reused buffer", str, oldMR, false, signed("é", "é"), ""},
		{"floats that may be NaN", float, other, true, modern(f32(1), f32(2)), ""},
		{"floats", float, other, true, noNaN(modern(f32(0), f32(2))), "-0 to 2"},
		{"a bound of NaN", float, other, true, noNaN(modern(f32(1), f32(math.NaN()))), ""},
		{"INT96", of(format.Int96, nil), newMR, true, modern(i32(0)+i32(0)+i32(2_440_588), i32(0)+i32(0)+i32(2_440_589)), ""},
		{"decimals", price, newMR, true, modern("\xff", "\x01\x00"), "-0.01 to 2.56"},
		{"decimals, perhaps compared as bytes", price, "parquet-cpp version 1.5.1-SNAPSHOT", true, modern("\x01", "\x02"), ""},
		{"new Julian dates", date, newMR, true, modern(i32(0), i32(1)), "1970-01-01 to 1970-01-02"},
		{"old Julian dates", date, newMR, true, modern(i32(-719164), i32(1)), ""},
		{"no NULLs", integer, other, true, statistics{Nulls: count(0)}, "no NULLs"},
		{"only NULLs", integer, other, true, statistics{Nulls: count(10)}, "only NULLs"},
		{"NULLs, from an old writer", integer, oldMR, false, statistics{Nulls: count(0)}, ""},
		{"NULLs in a struct", member, other, true, statistics{Nulls: count(0)}, ""},
	} {
		got, r := "", c.rangeOf(c.leaf, 10, c.ordered, c.writer)
		if r.Bounds != nil {
			got = string(r.Bounds.AppendText(nil, 0)) + " to " + string(r.Bounds.AppendText(nil, 1))
		}
		if r.NoNulls {
			got += "no NULLs"
		}
		if r.OnlyNulls {
			got += "only NULLs"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
