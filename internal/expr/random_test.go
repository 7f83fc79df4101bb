package expr

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

// awkward has columns of values near the edges of things, each in ascending order after its NULL.
var awkward = table{}.
	with("i TINYINT", "NULL", "-128", "-3", "-1", "0", "1", "2", "127").
	with("n BIGINT", "NULL", "-9223372036854775808", "-5", "0", "2", "7", "20260301", "9223372036854775807").
	with("u UNSIGNED", "NULL", "0", "1", "2", "7", "9223372036854775807", "9223372036854775808", "18446744073709551615").
	with("d DECIMAL(9,2)", "NULL", "-9999999.99", "-1.5", "0", "0.5", "1.49", "2", "7").
	with("w DECIMAL(38,4)", "NULL", "-9999999999999999999999999999999999", "-2", "-0.0001", "0", "1.5", "7", "1000000000000000000000").
	with("f DOUBLE", "NULL", "-Inf", "-1e308", "-0", "0", "0.5", "7", "Inf").
	with("secs BIGINT", "NULL", "-1", "1793505599", "1793509200", "1793512799", "1793512800", "1793514600", "1793700000").
	with("s STRING", "NULL", "", " Ab ", "007", "10", "2026-03-01", "ab", "é_%").
	with("day DATE", "NULL", "0000-01-01", "1969-12-31", "2026-02-28", "2026-03-01", "2026-03-02", "2026-11-01", "9999-12-31").
	with("ts DATETIME(6)", "NULL", "1969-12-31 23:59:59.5", "2026-02-28 23:59:59.999999", "2026-03-01 00:00:00", "2026-03-01 12:30:00",
		"2026-03-02 00:00:00", "2026-11-01 01:30:00", "9999-12-31 23:59:59.999999").
	with("b BOOLEAN", "NULL", "0", "0", "0", "1", "1", "1", "1")

// forms has the leaves, and then the other forms, of a Number, a Text, a Date and a Condition.
var forms = map[string][2][]string{
	"N": {
		{"i", "n", "u", "d", "w", "f", "secs", "i", "n", "d", "0", "1", "-1", "2", "7", "1.5", "NULL"},
		{"N + N", "N - N", "N * N", "N / N", "N % N", "N DIV N", "-N", "if(C, N, N)", "coalesce(N, N)", "nullif(N, N)", "cast(N AS INT)",
			"cast(N AS UNSIGNED)", "cast(N AS DECIMAL(5,1))", "cast(N AS FLOAT)", "try_cast(N AS TINYINT)", "cast(T AS INT)", "try_cast(T AS DOUBLE)",
			"cast(D AS BIGINT)", "CASE N WHEN N THEN N WHEN N THEN N END"},
	},
	"T": {
		{"s", "s", "s", "'ab'", "'007'", "''", "'2026-11-01 01:45'"},
		{"lower(T)", "trim(T)", "concat(T, N)", "substring(T, i, 2)", "cast(D AS STRING)", "if(C, T, T)", "if(C, 'a', 'b')", "ifnull(T, T)",
			"from_unixtime(secs)", "from_unixtime(secs, '%Y-%m-%d')", "date_format(D, '%d')", "date_format(D, '%Y-%m')"},
	},
	"D": {
		{"day", "ts", "day", "ts", "DATE '2026-03-01'", "TIMESTAMP '2026-11-01 01:45:00'"},
		{"to_date(D)", "to_date(T)", "date_trunc(D, 'month')", "date_trunc(D, 'week')", "date_trunc(D, 'hour')", "cast(D AS DATETIME)",
			"try_cast(T AS DATE)", "if(C, D, D)", "cast(from_unixtime(secs) AS DATETIME)"},
	},
	"C": {
		{"b", "i > 0", "n = 2", "s = 'ab'", "day < '2026-03-01'", "f >= 0"},
		{"N = N", "N < N", "N >= N", "N != N", "N <=> N", "N > 1", "T = T", "T <= T", "T > N", "D = D", "D > D", "D <= '2026-03-01'", "N BETWEEN N AND N",
			"N IN (0, 7)", "N NOT IN (2, NULL)", "N IN (1, N)", "T IN ('10', 'ab')", "T LIKE 'a%'", "T NOT LIKE '0_7'", "T LIKE T", "N IS NULL", "T IS NOT NULL",
			"C AND C", "C AND C", "C OR C", "C OR C AND C", "NOT C", "NOT C", "C IS FALSE", "if(C, C, C)", "cast(N AS BOOLEAN)"},
	},
}

var formPart = regexp.MustCompile(`\b[NTDC]\b`)

func randomExpression(random *rand.Rand, kind string, depth int) string {
	if depth == 0 {
		return "(" + pick(random, forms[kind][0]...) + ")"
	}
	return "(" + formPart.ReplaceAllStringFunc(pick(random, forms[kind][1]...), func(kind string) string {
		return randomExpression(random, kind, random.IntN(depth))
	}) + ")"
}

// sample returns a table of some rows, in which each column's values are a run of awkward's.
func sample(random *rand.Rand, rows, longestRun int) (table, []column.Range) {
	t := table{names: awkward.names}
	var ranges []column.Range
	for _, from := range awkward.columns {
		first := 1 + random.IntN(from.Len()-1)
		last := min(first+random.IntN(longestRun), from.Len()-1)
		r := column.Range{Bounds: new(column.Vector), NoNulls: random.IntN(3) > 0}
		r.Bounds.Select(from, []uint32{uint32(first), uint32(last)})
		r.OnlyNulls = !r.NoNulls && (longestRun == 1 || random.IntN(4) == 0)
		picked := make([]uint32, rows)
		for i := range picked {
			if !r.OnlyNulls && (r.NoNulls || random.IntN(4) > 0) {
				picked[i] = uint32(first + random.IntN(last-first+1))
			}
		}
		if longestRun > 1 && random.IntN(8) == 0 {
			r.Bounds = nil
		}
		v := new(column.Vector)
		v.Select(from, picked)
		t.columns, ranges = append(t.columns, v), append(ranges, r)
	}
	return t, ranges
}

func rounds() int {
	if testing.Short() {
		return 300
	}
	return 1500
}

func newYork() Options { return Options{Zone: must(time.LoadLocation("America/New_York"))} }

// What a row gives must not depend on its neighbours, its form, or what an evaluator saw before.
func TestBatchesAgreeWithSingleRows(t *testing.T) {
	random, options := rand.New(rand.NewPCG(5, 6)), newYork()
	var values, failures int
	for range rounds() {
		columns := "x=" + randomExpression(random, pick(random, "N", "T", "D", "C"), 3) + pick(random, "", ", count(*)")
		where := pick(random, "", randomExpression(random, "C", 2))
		plan, err := awkward.plan(columns, where, options)
		if err != nil {
			continue // a constant has failed
		}
		input, _ := sample(random, 12, 7)
		lines, errs := make([][]string, 12), make([]error, 12)
		for row := range lines {
			lines[row], errs[row] = evaluate(t, plan.OnRows(nil), input.rows([]uint32{uint32(row)}, func(int) bool { return false }))
		}
		evaluator := plan.OnRows(nil)
		for range 8 {
			rows, form := make([]uint32, 1+random.IntN(6)), pick(random, 0, -1, -1, random.Int())
			var want []string
			for i := range rows {
				rows[i] = random.Uint32N(12)
				want = append(want, lines[rows[i]]...)
			}
			got, err := evaluate(t, evaluator, input.rows(rows, func(i int) bool { return form>>i&1 == 1 }))
			if fault, ok := errors.AsType[*RowError](err); ok && errs[rows[fault.Row]] != nil && errs[rows[fault.Row]].Error() == err.Error() {
				failures++
			} else if values++; err != nil || !slices.Equal(got, want) || slices.ContainsFunc(rows, func(row uint32) bool { return errs[row] != nil }) {
				t.Fatalf("%s where %s, rows %v:\n got %q, %v\nwant %q, %v", columns, where, rows, got, err, want, errs)
			}
		}
	}
	if values < 4*rounds() || failures < rounds()/2 {
		t.Errorf("only %d batches had values and %d failed", values, failures)
	}
}

// needed reports whether reading some rows gives anything: a row, or an error.
func needed(t *testing.T, plan *Plan, input table) bool {
	lines, err := evaluate(t, plan.OnRows(nil), input.batch())
	return err != nil || len(lines) > 0
}

func TestPruningAgreesWithEvaluation(t *testing.T) {
	random, options := rand.New(rand.NewPCG(7, 8)), newYork()
	var pruned, prunedInPart int
	for range rounds() {
		where := randomExpression(random, "C", 1+random.IntN(4))
		plan, err := awkward.plan("i", where, options)
		if err != nil {
			continue
		}
		filter, hidden := must(ParseFilter(where)), pick(random, awkward.names...)
		pruner := filter.Pruner(awkward.schema, options.Zone)
		partial := filter.Pruner(func(path []string) (int, column.Field, error) {
			return awkward.schema([]string{strings.TrimPrefix(path[0], hidden)})
		}, options.Zone)
		for range 4 {
			if input, ranges := sample(random, 1, 1); pruner.MayPass(ranges) != needed(t, plan, input) {
				t.Fatalf("%s is not exact for %s", where, input.outcome(t, strings.Join(input.names, ","), "", options))
			}
			input, ranges := sample(random, 40, 4)
			whole, part := pruner.MayPass(ranges), partial.MayPass(ranges[:random.IntN(len(ranges)+1)])
			if (!whole || !part) && needed(t, plan, input) {
				t.Fatalf("%s rules out %s", where, input.outcome(t, strings.Join(input.names, ","), "", options))
			}
			pruned, prunedInPart = pruned+int(column.BoolWord(!whole)), prunedInPart+int(column.BoolWord(!part))
		}
	}
	if pruned < rounds()/2 || prunedInPart < rounds()/4 {
		t.Errorf("only %d and %d samples were ruled out", pruned, prunedInPart)
	}
}

func FuzzPlan(f *testing.F) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 20 {
		f.Add("x="+randomExpression(random, pick(random, "N", "T", "D"), 3), randomExpression(random, "C", 2))
	}
	f.Add("`s`, -- key\n uv=bitmap_count(bitmap_or(to_bitmap(n), bitmap_hash(s))), h=hll_union(hll_hash(d)), sum(w) / count(*)", `s LIKE "a\%" ESCAPE '!'`)
	f.Add("cast(s AS VARCHAR(3)), bitmap_to_string(bitmap_from_base64('AQcAAAA='))", "ts > '2026-03-01T04:05:06.7+08:00'")
	options := newYork()
	f.Fuzz(func(t *testing.T, columns, where string) {
		filter, _ := ParseFilter(where)
		mayPass := filter.Pruner(awkward.schema, options.Zone).MayPass(nil)
		plan, err := awkward.plan(columns, where, options)
		if err != nil {
			_ = err.Error()
			return
		}
		if !mayPass && needed(t, plan, awkward) {
			t.Error("rows are ruled out that are needed")
		}
		all := []uint32{0, 1, 2, 3, 4, 5, 6, 7}
		flat, flatErr := evaluate(t, plan.OnRows(nil), awkward.batch())
		coded, codedErr := evaluate(t, plan.OnRows(nil), awkward.rows(all, func(int) bool { return true }))
		if !slices.Equal(flat, coded) || (flatErr == nil) != (codedErr == nil) {
			t.Errorf("flat gives %q, %v, but coded %q, %v", flat, flatErr, coded, codedErr)
		}
	})
}
