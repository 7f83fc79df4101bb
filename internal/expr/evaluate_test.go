package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

func TestFiltersAndLists(t *testing.T) {
	input := table{}.
		with("id INT", "1", "-2", "NULL", "-4", "5").
		with("kind STRING", "num", "text", "NULL", "num", "num").
		with("v STRING", "10", "x", "y", "40", "z").
		withLists("tags STRING", "a b", "", "b", "c NULL 7", "")
	for _, c := range []struct{ columns, where, want, rows string }{
		{"id", "", "1 -2 NULL -4 5", "5+0"},
		{"id", "id < 0", "-2 -4", "2+3"},
		{"id", "NOT id < 0", "1 5", "2+3"},
		{"id", "FALSE", "", "0+5"},
		{"one=1", "id > 0", "1 1", "2+3"},
		{"to_bitmap(id)", "id >= 0", "1 5", "2+3"},
		{"to_bitmap(id)", "kind = 'num'", "row 3: id is -4", ""},
		{"to_bitmap(id), sum(v + 1)", "id IS NULL OR id = -4", `row 2: v is "y"`, ""},
		{"id", "v > 20 AND kind = 'num' AND id < 5", "-4", "1+4"},
		{"id", "v > 20 AND kind = 'num'", `row 4: v is "z"`, ""},
		{"id, explode(tags)", "", "1|a 1|b NULL|b -4|c -4|NULL -4|7", "5+0"},
		{"id, upper(explode(tags))", "kind = 'num'", "1|A 1|B -4|C -4|NULL -4|7", "3+2"},
		{"explode(tags), to_bitmap(id)", "kind = 'num'", "row 3: id is -4", ""},
		{"id, explode(tags)", "explode(tags) <= 'b'", "1|a 1|b NULL|b -4|7", "3+2"},
		{"explode(tags), to_bitmap(id)", "explode(tags) = '7' AND kind = 'num'", "row 3: id is -4", ""},
		{"explode(tags)", "id < 0 AND explode(tags) > 5", `row 3: explode(tags) is "c"`, ""},
	} {
		got := input.outcome(t, c.columns, c.where, Options{})
		if got != c.want && (c.rows != "" || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s where %s: got %s, want %s", c.columns, c.where, got, c.want)
		}
		plan := must(input.plan(c.columns, c.where, Options{}))
		if _, err := evaluate(t, plan.OnRows(nil), input.batch()); err == nil {
			if used, filtered := plan.Rows(); fmt.Sprintf("%d+%d", used, filtered) != c.rows {
				t.Errorf("%s where %s: used %d and filtered %d, want %s", c.columns, c.where, used, filtered, c.rows)
			}
		}
	}
}

func TestLongListsComeInSeveralBatches(t *testing.T) {
	long := strings.Repeat("1 ", 2*column.BatchRows+1)
	input := table{}.with("id INT", "1", "2", "3").withLists("n INT", long, long, "-1")
	plan := must(input.plan("id, explode(n)", "explode(n) > 0", Options{}))
	lines := must(evaluate(t, plan.OnRows(nil), input.batch()))
	used, filtered := plan.Rows()
	if len(lines) != 4*column.BatchRows+2 || slices.Index(lines, "2|1") != len(lines)/2 || used != 2 || filtered != 1 {
		t.Errorf("%d lines, from %d rows used and %d filtered", len(lines), used, filtered)
	}
	if got := input.outcome(t, "to_bitmap(explode(n))", "", Options{}); !strings.HasPrefix(got, "row 2: ") {
		t.Error(got)
	}
}

func TestSkippedIDsAreCountedByColumn(t *testing.T) {
	input := table{}.with("id INT", "-1", "2", "-3").with("s STRING", "x", "NULL", "3")
	for _, coded := range []bool{false, true} {
		plan := must(input.plan("a=to_bitmap(id), b=bitmap_count(bitmap_and(to_bitmap(id), to_bitmap(id))), "+
			"c=bitmap_or(to_bitmap(id), to_bitmap(s)), d=count(*)", "id > -3", Options{SkipBadIDs: true}))
		evaluator := plan.OnRows(nil)
		for range 2 {
			lines := must(evaluate(t, evaluator, input.rows([]uint32{0, 0, 1, 2}, func(int) bool { return coded })))
			if got := strings.Join(lines, " "); got != "NULL|NULL NULL|NULL 2|NULL" {
				t.Errorf("the aggregates get %s", got)
			}
		}
		for i, want := range []int64{4, 4, 8, 0} {
			if got := plan.Outputs[i].SkippedIDs(); got != want {
				t.Errorf("%s skipped %d, want %d", plan.Outputs[i].Name, got, want)
			}
		}
	}
}

func TestGroups(t *testing.T) {
	input := table{}.with("ts DATETIME(0)").with("id INT").with("ID STRING")
	plan := must(input.plan("n=count(*), day=to_date(ts), label=concat(TO_DATE(ts), ':', sum(id) DIV count(*)), id, top=bitmap_union(to_bitmap(id))", "", Options{}))
	var got []string
	for _, o := range plan.Outputs {
		got = append(got, fmt.Sprint(o.Type, " ", o.Aggregated, " ", o.Func))
	}
	want := []string{fmt.Sprint("BIGINT true ", Count), "DATE false 0", "STRING true 0", "INT false 0", fmt.Sprint("BITMAP true ", BitmapUnion)}
	if !slices.Equal(got, want) || len(plan.Keys) != 2 || len(plan.Aggregates) != 3 || plan.Aggregates[0].HasArg() {
		t.Fatalf("outputs %q, keys %v, aggregates %v", got, plan.Keys, plan.Aggregates)
	}
	groups := table{}.with("day DATE", "2026-03-01").with("id INT", "7").with("n BIGINT", "2").with("sum BIGINT", "14").with("top BITMAP", "00")
	if lines := must(evaluate(t, plan.OnGroups(), groups.batch())); lines[0] != "2|2026-03-01|2026-03-01:7|7|00" {
		t.Error(lines)
	}
	if got := input.outcome(t, "id, x=concat(ID, count(*))", "", Options{}); !strings.Contains(got, "ID is beside an aggregate") {
		t.Errorf("a key whose name differs in case: %s", got)
	}
}

func TestValuesAreHashedAsDorisWritesThem(t *testing.T) {
	for _, c := range [][3]string{
		{"BOOLEAN", "1", "1"}, {"INT", "-7", "-7"}, {"UNSIGNED", "18446744073709551615", "18446744073709551615"},
		{"DECIMAL(5,2)", "1.5", "1.50"}, {"DECIMAL(30,2)", "-0.05", "-0.05"}, {"DATE", "2026-03-01", "2026-03-01"},
		{"DATETIME(0)", "2026-03-01 04:05:06", "2026-03-01 04:05:06"}, {"DATETIME(3)", "2026-03-01 04:05:06", "2026-03-01 04:05:06.000"},
		{"STRING", "007", "007"}, {"STRING", "", ""}, {"BINARY", "ff00", "\xff\x00"},
	} {
		text := []byte(c[2])
		want := fmt.Sprintf("%d|%d|%d NULL|NULL|NULL", dorisformat.BitmapHash(text), dorisformat.BitmapHash64(text), dorisformat.HLLHash(text))
		if got := (table{}).with("x "+c[0], c[1], "NULL").outcome(t, "bitmap_hash(x), bitmap_hash64(x), hll_hash(x)", "", Options{}); got != want {
			t.Errorf("%s %s: got %s, want the hashes of %q", c[0], c[1], got, text)
		}
	}
}

func TestDictionariesAreComputedOnce(t *testing.T) {
	input := table{}.with("s STRING", "A", "B", "x").with("folder STRING", "7", "7", "7")
	evaluator := must(input.plan("if(s = 'x', folder, concat(lower(s), '/', s, folder + 1))", "", Options{})).OnRows(nil)
	folder := input.rows([]uint32{0, 0}, func(int) bool { return true }).Columns[1]
	var dicts []*column.Vector
	for _, rows := range [][]uint32{{0, 1}, {2, 0}} {
		in := input.rows(rows, func(int) bool { return true })
		in.Columns[1] = folder
		if err := evaluator(in, func(out *column.Batch) error { dicts = append(dicts, out.Columns[0].Dict); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	if dicts[0] == nil || dicts[0] != dicts[1] || string(dicts[0].Bytes(1)) != "b/B8" {
		t.Errorf("the dictionaries are %v", dicts)
	}
}

func TestTimeKeysGetSmallDictionaries(t *testing.T) {
	input := table{}.with("ts DATETIME(0)")
	evaluator := must(input.plan("date_trunc(ts, 'hour'), count(*)", "", Options{})).OnRows(nil)
	random := rand.New(rand.NewPCG(1, 2))
	for batch := range int64(300) {
		hours := int64(3) // in order, apart from one batch that is all over the place
		if batch == 200 {
			hours = 100_000
		}
		ts := &column.Vector{Type: input.columns[0].Type}
		for range column.BatchRows - 1 {
			ts.AppendWord(batch*microsPerHour + random.Int64N(hours*microsPerHour))
		}
		ts.AppendNull()
		err := evaluator(&column.Batch{Rows: ts.Len(), Columns: []*column.Vector{ts}}, func(out *column.Batch) error {
			key := out.Columns[0]
			if resting := 200 <= batch && batch <= 200+restBatches; !resting && (key.Dict == nil || key.Dict.Len() > keptEntries) {
				return errors.New("no small dictionary")
			}
			key = key.Flat(new(column.Vector))
			for row, w := range ts.Words {
				if key.Words[row] != w-w%microsPerHour || key.IsNull(row) != ts.IsNull(row) {
					return fmt.Errorf("row %d is %d, from %d", row, key.Words[row], w)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatalf("batch %d: %v", batch, err)
		}
	}
}

func TestBatchesAllocateNothing(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("with the race detector, append(s, make(...)...) allocates")
	}
	rows := make([]uint32, 1000)
	for i := range rows {
		rows[i] = uint32(i % 3)
	}
	input := table{}.with("n BIGINT", "1772953200", "-2", "NULL").with("s STRING", "12", "Éx ", "NULL").
		with("d DECIMAL(30,2)", "1.5", "NULL", "-3").with("ts DATETIME(6)", "2026-03-01 04:05:06", "NULL", "2026-04-01 00:00:00")
	for _, coded := range []bool{false, true} {
		evaluator := must(input.plan(`to_date(ts), date_trunc(ts, 'month'), date_format(ts, '%Y%m'), concat(lower(s), n), substring(trim(s), 2),
			CASE WHEN s LIKE '_2%' THEN 'a' ELSE 'b' END, to_bitmap(if(n > 0, n, NULL)), sum(d * n / 7), hll_hash(d),
			max(if(s = '12', s + 1, 0)), max(if(n > 0, from_unixtime(n), s)), min(try_cast(s AS DATE))`,
			"n IN (1772953200, -2) OR d > 0", Options{})).OnRows(nil)
		in, emit := input.rows(rows, func(int) bool { return coded }), func(*column.Batch) error { return nil }
		if allocations := testing.AllocsPerRun(3, func() {
			if err := evaluator(in, emit); err != nil {
				t.Fatal(err)
			}
		}); allocations > 0 {
			t.Errorf("coded %t: %v allocations for each batch", coded, allocations)
		}
	}
}

func TestChangeOfCaseFollowsUnicode(t *testing.T) {
	var letters []string
	for r := range rune(0x1F000) {
		if unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt, unicode.M, unicode.Nl, unicode.So) {
			letters = append(letters, "a"+string(r))
		}
	}
	for chunk := range slices.Chunk(letters, column.BatchRows) {
		input := table{}.with("s STRING", chunk...)
		for i, got := range must(evaluate(t, must(input.plan("lower(s), upper(s)", "", Options{})).OnRows(nil), input.batch())) {
			if want := cases.Lower(language.Und).String(chunk[i]) + "|" + cases.Upper(language.Und).String(chunk[i]); got != want {
				t.Errorf("%+q gives %+q, want %+q", chunk[i], got, want)
			}
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := [][2]string{{"a", "a"}, {"b", "b"}, {"中", "中"}, {`\%`, "%"}, {`\\`, `\\`}, {"%", ".*"}, {"%", ".*"}, {"_", "."}, {"_", "."}}
	matches := 0
	for range 2000 {
		var source, expression string
		for range random.IntN(7) {
			piece := pieces[random.IntN(len(pieces))]
			source, expression = source+piece[0], expression+piece[1]
		}
		var p pattern
		if err := p.compile([]byte(source), '\\'); err != nil {
			t.Fatal(err)
		}
		reference := regexp.MustCompile("^" + expression + "$")
		for range 20 {
			var text []byte
			for range random.IntN(7) {
				text = append(text, pick(random, "a", "a", "b", "中", "%", `\`)...)
			}
			if got := p.matches(text); got != reference.Match(text) {
				t.Fatalf("%q LIKE %q is %t", text, source, got)
			} else if got {
				matches++
			}
		}
	}
	if matches < 2000 {
		t.Errorf("only %d texts matched", matches)
	}
}
