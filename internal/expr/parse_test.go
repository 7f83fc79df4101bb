package expr

import (
	"fmt"
	"strings"
	"testing"
)

func TestErrorsPointAtThePlace(t *testing.T) {
	input := table{}.with("a INT").with("s STRING").with("ts DATETIME(0)").withLists("tags STRING").withLists("ids INT")
	for _, c := range []struct{ columns, where, want string }{
		{"a, n=to_bitmp(a)", "", `there is no function "to_bitmp"; did you mean "to_bitmap"?
    a, n=to_bitmp(a)
         ^^^^^^^^^^^`},
		{"a,\r\n  `名字`=1 + (ts) * 2,\r\n  s", "", "ts is DATETIME(0), but (ts) * 2 needs a number\n" +
			"      `名字`=1 + (ts) * 2,\n" +
			"                  ^^"},
		{"a", "a > 1 AND ts < '2026-02-30'", `the value is "2026-02-30", which is not a valid date or time
    a > 1 AND ts < '2026-02-30'
                   ^^^^^^^^^^^^`},
		{"a", "a > ", `expected a column, a value or a function, but the text ends
    a > 
        ^`},
		{"a", "s = 'x", "this ' is never closed"},
		{"a", "s = ‘x’", `expected a column, a value or a function, found "‘"`},
		{"a", "a = 1, s = 'x'", `expected AND, OR or the end, found ","`},
		{"a", "a NOT NULL", "expected IN, BETWEEN or LIKE"},
		{"a", "a IS 1", "expected NULL, TRUE or FALSE"},
		{"a", " ", "expected a column"},
		{"a", "s", "s is STRING, but a condition is needed here"},
		{"a", "count(*) > 1", "the filter tests rows before they are grouped"},
		{"dt=to_date(ts)", "dt = '2026-03-01'", "expressions do not see the columns of the result, so write to_date(ts)"},
		{"dt=to_date(dt)", "", "no column \"dt\"\n"},
		{"a", "explode(tags) = 'x'", "the filter can explode only the list that a column explodes"},
		{"count(*) AS n", "", "a column is named in front: name=count(*)"},
		{"a s", "", `expected a comma, found "s"`},
		{"a, , s", "", `found ","`},
		{"2026=a", "", "a column's name is a word"},
		{"``=a", "", "a column's name is a word"},
		{"a, A=s", "", `two columns are named "A"`},
		{"x=(a", "", "expected a closing parenthesis"},
		{"a.", "", "expected the name of a struct's member"},
		{"tags", "", "explode(tags) gives a row for each element"},
		{"explode(a)", "", "explode takes a list, but a is INT"},
		{"explode(lower(s))", "", "explode takes a column that is a list"},
		{"explode(tags), explode(ids)", "", "only one list can be exploded"},
		{"bitmap_from_base64(s), count(*)", "", "a BITMAP cannot be a key"},
	} {
		if got := input.outcome(t, c.columns, c.where, Options{}); !strings.HasPrefix(got, "refused: ") || !strings.Contains(got, c.want) {
			t.Errorf("%q where %q:\n%s\nwant\n%s", c.columns, c.where, got, c.want)
		}
	}
}

func TestNames(t *testing.T) {
	input := table{}.with("end INT").with("date INT").with("7d INT").with("a.b INT").with("and INT").with("名 INT")
	plan := must(input.plan("\uFEFFend, date, -- a comment\n 7d, a.b, `and`, (名), `x``y`=end = 1, end  + 1,", "", Options{}))
	var names []string
	for _, output := range plan.Outputs {
		names = append(names, output.Name+":"+output.Source)
	}
	if got, want := strings.Join(names, ","), "end:end,date:date,7d:7d,a.b:a.b,and:`and`,名:名,x`y:end = 1,end  + 1:end  + 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func canonicalOf(columns string, where ...string) string {
	return must(Parse(columns)).Canonical() + must(ParseFilter(where...)).Canonical()
}

// A ledger compares this text with what an earlier release wrote.
func TestCanonicalNeverChanges(t *testing.T) {
	got := canonicalOf("Dt, é=cast(a.b AS decimal(9,2)), count(*), c=CASE a WHEN -1.50 THEN 'É' END", "a NOT IN (1, 2) AND b IS NULL", "-c <> DATE '2026-03-01'")
	const want = `"dt"=["dt"],"\u00e9"=cast(["a" "b"] AS DECIMAL(9,2)),""=count(),"c"=CASE OF(["a"],-1.50,"\u00c9",NULL()),` +
		`AND(NOT(IN(["a"],1,2)),IS NULL(["b"]),!=(NEGATIVE(["c"]),DATE("2026-03-01")))`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCanonicalSeesEveryEditAndNoLayout(t *testing.T) {
	groups := [][]string{
		{canonicalOf("a, count(*)"), canonicalOf(" A=(`a`) ,\nCOUNT( * ), -- all", "")},
		{canonicalOf("a, n=count(*)")},
		{canonicalOf("a", "a = 1 AND b != -2 AND c"), canonicalOf("a", "(A==(1))", "(b <> -(2) && (C))"), canonicalOf("a", "a=1 and (b!=-2)", "c")},
		{canonicalOf("a", "a = 1 OR b != -2 AND c")},
		{canonicalOf("a", "a = 1 OR b != -2", "c"), canonicalOf("a", "(a = 1 OR b != -2) AND c")},
		{canonicalOf("a", "a = 'x'"), canonicalOf("a", `a = "x"`)},
		{canonicalOf("a", "a = 'X'")},
		{canonicalOf("a", "a = x")},
		{canonicalOf("a", "a = 1")},
		{canonicalOf("a", "a = '1'")},
		{canonicalOf("a", "a = 1.0")},
		{canonicalOf("x=a - b - c"), canonicalOf("x=(a - b) - c")},
		{canonicalOf("x=a - (b - c)")},
		{canonicalOf("x=a.b")},
		{canonicalOf("x=`a.b`")},
		{canonicalOf("x=cast(a AS INT)"), canonicalOf("x=CAST(a as integer)")},
		{canonicalOf("x=cast(a AS BIGINT)")},
	}
	seen := map[string]bool{}
	for _, group := range groups {
		for _, text := range group {
			if text != group[0] || seen[text] {
				t.Errorf("%s, in the group of %s", text, group[0])
			}
		}
		seen[group[0]] = true
	}
}

func TestLimits(t *testing.T) {
	input := table{}.with("a INT", "3").with("s STRING", strings.Repeat("a", 10_000))
	numbered := func(format, between string, n int) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, between)
	}
	for _, c := range []struct{ source, want string }{
		{strings.Repeat("(", 200) + "a" + strings.Repeat(")", 200), "3"},
		{strings.Repeat("(", 100_000), "deeper than the limit of 200"},
		{strings.Repeat("NOT ", 100_000), "deeper than the limit of 200"},
		{strings.Repeat("-", 100_000) + "a", "deeper than the limit of 200"},
		{strings.Repeat("CASE ", 100_000), "deeper than the limit of 200"},
		{"a" + strings.Repeat("+1", 200), "203"},
		{"a" + strings.Repeat("+1", 100_000), "deeper than the limit of 200"},
		{strings.Repeat("nullif(", 199) + "a" + strings.Repeat(", 0)", 199), "3"},
		{strings.Repeat("(", 199) + "a" + strings.Repeat(" BETWEEN 1 AND 5) ", 199), "1"},
		{numbered("a=%d", " OR ", 2_000), "1"},
		{numbered("a=%d", " OR ", 10_001), "more operations than the limit of 10000"},
		{"a IN (" + numbered("%d", ",", 100_000) + ")", "1"},
		{"a IN (" + numbered("%d", ",", 100_001) + ")", "more than the limit of 100000"},
		{"s LIKE '" + strings.Repeat("%a", 2_000) + "%b'", "0"},
		{"s LIKE '" + strings.Repeat("_", 4_097) + "'", "longer than the limit of 4096"},
		{"s LIKE s", "row 0: a pattern of LIKE is longer than the limit of 4096"},
		{strings.Repeat(" ", 1<<20), "longer than the limit of 1 MiB"},
	} {
		got := input.outcome(t, "x="+c.source, "", Options{})
		if got != c.want && (len(c.want) < 5 || !strings.Contains(got, c.want)) || len(got) > 500 {
			t.Errorf("%.40s: got %.500s, want %s", c.source, got, c.want)
		}
	}
}
