package doris

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
)

// vector holds integers, floats, times, strings and nils as a column of type t.
func vector(t column.Type, values ...any) *column.Vector {
	v := &column.Vector{Type: t}
	for _, value := range values {
		switch value := value.(type) {
		case nil:
			v.AppendNull()
		case int:
			v.AppendWord(int64(value))
		case float64:
			v.AppendWord(int64(math.Float64bits(value)))
		case time.Time:
			if t.Kind == column.Date {
				v.AppendWord(value.Unix() / column.SecondsPerDay)
			} else {
				v.AppendWord(value.UnixMicro())
			}
		case string:
			v.AppendBytes([]byte(value))
		}
	}
	return v
}

func kind(k column.Kind) column.Type { return column.Type{Kind: k} }

func day(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func TestConversions(t *testing.T) {
	named := func(name string) connector.Type { return connector.Type{Name: name} }
	datetime := func(scale int) connector.Type { return connector.Type{Name: "DATETIME", Scale: scale} }
	micros := column.Type{Kind: column.DateTime, Scale: 6}
	const set = "\x05\x01\x09\x00\x00\x00\x00\x00\x00\x00" // 9, with a flag that not all of Doris reads
	for _, test := range []struct {
		from      column.Type
		value     any
		to        connector.Type
		want, err string
	}{
		{kind(column.Bool), 1, named("BOOLEAN"), "1", ""},
		{kind(column.Int8), 2, named("BOOLEAN"), "", "out of range"},
		{kind(column.Int8), -1, named("BOOLEAN"), "", "out of range"},
		{kind(column.Int64), math.MinInt64, named("BIGINT"), "-9223372036854775808", ""},
		{kind(column.Uint64), math.MinInt64, named("BIGINT"), "", "out of range"},
		{kind(column.Uint64), -1, named("LARGEINT"), "18446744073709551615", ""},
		{kind(column.Int64), 1 << 53, named("DOUBLE"), "9007199254740992", ""},
		{kind(column.Int64), -(1<<53 + 1), named("DOUBLE"), "", "rounded"},
		{kind(column.Int64), 0, named("FLOAT"), "0", ""},
		{kind(column.Int32), 1<<24 + 1, named("FLOAT"), "", "rounded"},
		{kind(column.Float32), float64(float32(0.1)), named("DOUBLE"), "0.10000000149011612", ""},
		{kind(column.Float64), 0.1, named("FLOAT"), "", "rounded"},
		{kind(column.Float64), 0.5, named("FLOAT"), "0.5", ""},
		{kind(column.Float64), math.NaN(), named("DOUBLE"), "", "not a finite"},
		{kind(column.Float64), math.Inf(-1), named("FLOAT"), "", "not a finite"},
		{kind(column.Date), day(0, 1, 1), named("DATE"), "0000-01-01", ""},
		{kind(column.Date), day(-1, 12, 31), named("DATE"), "", "outside the years"},
		{kind(column.Date), day(9999, 12, 31), datetime(0), "9999-12-31", ""},
		{kind(column.Date), day(10000, 1, 1), named("DATE"), "", "outside the years"},
		{micros, day(10000, 1, 1).Add(-time.Microsecond), datetime(6), "9999-12-31 23:59:59.999999", ""},
		{micros, day(10000, 1, 1), datetime(6), "", "outside the years"},
		{micros, day(0, 1, 1).Add(-time.Microsecond), datetime(6), "", "outside the years"},
		{micros, day(1969, 1, 1).Add(time.Millisecond), datetime(3), "1969-01-01 00:00:00.001000", ""},
		{micros, day(1969, 1, 1).Add(time.Millisecond), datetime(2), "", "rounded"},
		{micros, day(2026, 1, 1).Add(time.Millisecond), datetime(connector.Unknown), "", "add --mysql"},
		{micros, day(2026, 1, 1), datetime(connector.Unknown), "2026-01-01 00:00:00.000000", ""},
		{kind(column.String), "øø", connector.Type{Name: "VARCHAR", Size: 4}, "øø", ""},
		{kind(column.String), "øø", connector.Type{Name: "VARCHAR", Size: 3}, "", "takes 4 bytes"},
		{kind(column.Int32), -100, connector.Type{Name: "VARCHAR", Size: 3}, "", "takes 4 bytes"},
		{kind(column.Binary), "a\x00", connector.Type{Name: "CHAR", Size: 3}, "", "zero byte"},
		{kind(column.Binary), "\x03\x09\x00\x00\x00\x00\x00\x00\x00", named("BITMAP"), "\x01\x09\x00\x00\x00", ""},
		{kind(column.Binary), set, named("BITMAP"), "\x01\x09\x00\x00\x00", ""},
		{kind(column.Binary), set[:9], named("BITMAP"), "", "is not one"},
		{kind(column.Binary), "", named("BITMAP"), "", "is not one"},
		{kind(column.Binary), "\x03\x00", named("HLL"), "", "is not one"},
		{kind(column.String), "AQcAAAA=", named("BITMAP"), "\x01\x07\x00\x00\x00", ""},
		{kind(column.String), "AA==", named("HLL"), "\x00", ""},
		{kind(column.String), "AA", named("HLL"), "", "base64"},
	} {
		got, err := conversionOf(test.from, test.to)(new(buffers), vector(test.from, test.value), 0)
		if string(got) != test.want || (err != nil) != (test.err != "") || err != nil && !strings.Contains(err.Error(), test.err) {
			t.Errorf("%s %#v to %s: got %q, %v; want %q, %s", test.from, test.value, test.to, got, err, test.want, test.err)
		}
	}
}

// A decimal is taken exactly when rational arithmetic says that it fits.
func TestNumbersAgainstRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	power := func(base int64, exponent int) *big.Int {
		return new(big.Int).Exp(big.NewInt(base), big.NewInt(int64(exponent)), nil)
	}
	integers := []string{"TINYINT", "SMALLINT", "INT", "BIGINT", "LARGEINT"}
	taken := 0
	for range 50_000 {
		var to connector.Type
		var low, high *big.Int // of the unscaled value, exclusive
		if i := random.IntN(2 * len(integers)); i < len(integers) {
			to, high = connector.Type{Name: integers[i]}, power(2, 8<<i-1)
			low = new(big.Int).Not(high)
		} else {
			to = connector.Type{Name: "DECIMAL", Size: 1 + random.IntN(20)}
			to.Scale, high = random.IntN(to.Size+1), power(10, to.Size)
			low = new(big.Int).Neg(high)
		}

		// Values lie at a limit or at zero, give or take a power of ten.
		from := column.Type{Kind: column.Decimal, Precision: column.MaxDigits, Scale: uint8(random.IntN(8))}
		x := new(big.Int).Set([]*big.Int{low, high, new(big.Int)}[random.IntN(3)])
		x.Quo(x.Mul(x, power(10, int(from.Scale))), power(10, to.Scale))
		x.Add(x, new(big.Int).Mul(big.NewInt(random.Int64N(5)-2), power(10, random.IntN(8))))
		if x.CmpAbs(power(10, column.MaxDigits)) >= 0 {
			continue
		}
		stored := new(big.Int).Mod(x, power(2, 128)).FillBytes(make([]byte, column.Int128Size))

		value := new(big.Rat).SetFrac(x, power(10, int(from.Scale)))
		unscaled := new(big.Rat).Mul(value, new(big.Rat).SetInt(power(10, to.Scale)))
		fits := unscaled.IsInt() && unscaled.Num().Cmp(low) > 0 && unscaled.Num().Cmp(high) < 0
		text, err := conversionOf(from, to)(new(buffers), vector(from, string(stored)), 0)
		if fits != (err == nil) {
			t.Fatalf("%s to %s: %v", value.FloatString(8), to, err)
		}
		if fits {
			taken++
			sent, ok := new(big.Rat).SetString(string(text))
			if !ok || sent.Cmp(value) != 0 || to.Scale == 0 && bytes.Contains(text, []byte(".")) {
				t.Fatalf("%s to %s is sent as %s", value.FloatString(8), to, text)
			}
		}
	}
	if taken < 5000 {
		t.Errorf("only %d values fitted", taken)
	}
}
