package group

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

func TestSumsAtTheirLimits(t *testing.T) {
	unsigned := column.Type{Kind: column.Uint64}
	decimal := column.Type{Kind: column.Decimal, Precision: column.MaxDigits}
	wide := func(hi int64, lo uint64) string { return string(column.Int128{Hi: hi, Lo: lo}.Append(nil)) }
	nines := wide(0x4b3b4ca85a86c47a, 0x098a223fffffffff) // 10^38 - 1
	inf := math.Inf(1)
	for _, c := range []struct {
		typ    column.Type
		values []any
		want   any // or, if it overflows, nil
	}{
		{bigint, []any{int64(math.MaxInt64), int64(5), int64(-6)}, int64(math.MaxInt64 - 1)},
		{bigint, []any{int64(math.MaxInt64), int64(1)}, nil},
		{bigint, []any{int64(math.MinInt64), int64(-1)}, nil},
		{unsigned, []any{int64(math.MinInt64), int64(math.MaxInt64)}, int64(-1)},
		{unsigned, []any{int64(-1), int64(1)}, nil},
		{decimal, []any{nines, wide(0, 1), wide(-1, math.MaxUint64)}, nines},
		{decimal, []any{nines, wide(0, 1)}, nil},
		{decimal, []any{nines, nines, nines}, nil}, // wraps to a number in range in 128 bits
		{double, []any{1e20, 1.0, -1e20}, 1.0},
		{double, []any{math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64}, math.MaxFloat64},
		{double, []any{math.MaxFloat64, math.MaxFloat64}, nil},
		{double, []any{5e-324, 5e-324, math.Copysign(0, -1)}, 1e-323},
		{double, []any{-2.5, 2.5}, 0.0},
		{double, []any{inf, 1.0}, inf},
		{double, []any{-inf, 1.0}, -inf},
		{double, []any{inf, -inf}, math.NaN()},
		{double, []any{math.NaN(), 1.0}, math.NaN()},
	} {
		var rows []row
		for _, value := range c.values {
			rows = append(rows, row{value})
		}
		got, _, err := aggregate(t, nil, []expr.Aggregate{{Func: expr.Sum, Arg: c.typ, Result: c.typ}}, rows, roomy)
		if c.want == nil {
			if err == nil || !strings.Contains(err.Error(), "overflows "+c.typ.String()) {
				t.Errorf("sum of %v: got %v and error %v, want an overflow", c.values, got, err)
			}
		} else if err != nil || fmt.Sprint(got[0][0]) != fmt.Sprint(c.want) {
			t.Errorf("sum of %v: got %v and error %v, want %v", c.values, got, err, c.want)
		}
	}
}

func TestFloatSumsIgnoreOrderAtAnyMagnitude(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		values, least, spread := make([]float64, 1+random.IntN(30)), random.IntN(1700)-1074, 1+random.IntN(300)
		var forwards, odd, even floatSum
		largest := 0.0
		for i := range values {
			values[i] = math.Ldexp(random.NormFloat64(), least+random.IntN(spread))
			forwards.add(int64(math.Float64bits(values[i])))
			largest = max(largest, math.Abs(values[i]))
		}
		for n, i := range random.Perm(len(values)) {
			[]*floatSum{&even, &odd}[n%2].add(int64(math.Float64bits(values[i])))
		}
		if shuffled := odd.Plus(even); shuffled != forwards {
			t.Fatalf("%v: %v in one order, %v in another", values, forwards, shuffled)
		}
		if got, want := forwards.total(), exactTotal(values); math.Abs(got-want) > math.Ldexp(largest, -70) {
			t.Fatalf("%v: got %v, want %v", values, got, want)
		}
	}
}
