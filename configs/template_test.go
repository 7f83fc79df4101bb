package configs

import (
	"strings"
	"testing"
)

func TestTemplates(t *testing.T) {
	t.Setenv("ODD", `it's {date} ${ODD} \`)
	t.Setenv("EMPTY", "")
	period, _, _ := Calendar{Hour, zone(t, "America/New_York")}.Parse("2026-03-08T03") // 02 is skipped
	for _, c := range []struct {
		syntax            syntax
		text, want, fault string
	}{
		{inputPath, "dt={date}/h={hour}", "dt=2026-03-08/h=03", ""},
		{inputPath, "{date-8:%Y%m%d} { date + 1 } {date:y=%y/m=%c/d=%e} {hour:%k}", "20260228 2026-03-09 y=26/m=3/d=8 3", ""},
		{inputPath, "a/{date-2..date:%m/%d}/b", "a/03/06/b|a/03/07/b|a/03/08/b", ""},
		{inputPath, "{date-10..date:%Y-%m}", "2026-02|2026-03", ""},
		{inputPath, "{hour-3..hour:%d/%H}", "07/23|08/00|08/01|08/03", ""},
		{inputPath, "{web,app}/{date,time}/{{date},x}/*.{orc,parquet}", "{web,app}/{date,time}/{2026-03-08,x}/*.{orc,parquet}", ""},
		{inputPath, `C:\logs\{date}`, `C:\logs\2026-03-08`, ""},
		{inputPath, "${ODD}/${EMPTY:-x}/$${ODD:-,}/$ODD", `it's {date} ${ODD} \/x/${ODD:-,}/$ODD`, ""},
		{plainText, "{date-6}..{date}", "2026-03-02..2026-03-08", ""},
		{sqlText, "dt = '{date}' AND n = {date:%Y%m%d} AND h = {hour}", "dt = '2026-03-08' AND n = 20260308 AND h = 03", ""},
		{sqlText, `a = '${ODD}' OR b = "${ODD}"`, `a = 'it''s {date} ${ODD} \\' OR b = "it's {date} ${ODD} \\"`, ""},
		{sqlText, `j = '{"date": 1}' OR p = '/u/\{id}' OR q = 'it\'s {date}'`, `j = '{"date": 1}' OR p = '/u/\{id}' OR q = 'it\'s 2026-03-08'`, ""},
		{sqlText, "a -- isn't {this} ${UNSET}\n= '{date}'", "a -- isn't {this} ${UNSET}\n= '2026-03-08'", ""},

		{sqlText, "dt = {date:%Y/%m/%d}", "", "goes in quotes"},
		{sqlText, "p = '/u/{id}'", "", `a plain brace is written \{`},
		{sqlText, "dt IN ('{date-6..date}')", "", "only an input path"},
		{sqlText, "dt = '{{ ds }}'", "", "is not a placeholder"},
		{inputPath, "{{date}}", "", "braces too many"},
		{inputPath, "{dat}", "", `did you mean "date"?`},
		{inputPath, "${date}", "", "without $"},
		{inputPath, "{date:yyyyMMdd}", "", "as in {date:%Y%m%d}"},
		{inputPath, "{date:%Y%M}", "", "a format has the codes"},
		{inputPath, "{date:%Y*}", "", "a format has the codes"},
		{inputPath, "{date:%d%H}", "", "write {hour:%d%H}"},
		{inputPath, "{date}/{hour-1}", "", "put the date in its format"},
		{inputPath, "{date..date-1}", "", "ends before it starts"},
		{inputPath, "{date-1..date}/{date-1..date}", "", "one range"},
		{inputPath, "{date-99999999999999999999..date}", "", "at most 10000"},
		{inputPath, "${UNSET_BY_ALL}/x", "", "is not set"},
		{inputPath, "${EMPTY}/x", "", "is empty"},
	} {
		template, err := parseTemplate(c.text, c.syntax)
		switch {
		case err != nil && (c.fault == "" || !strings.Contains(err.Error(), c.fault)):
			t.Errorf("%s: %v", c.text, err)
		case err == nil && strings.Join(template.fill(period), "|") != c.want:
			t.Errorf("%s: got %q", c.text, template.fill(period))
		}
	}
}
