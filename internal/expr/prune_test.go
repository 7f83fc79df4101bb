package expr

import (
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

func TestPrunerRulesOut(t *testing.T) {
	bounds := table{}.
		with("ts DATETIME(6)", "2026-03-01 08:00:00", "2026-03-02 20:00:00").
		with("secs BIGINT", "1772352000", "1772481600").  // the same, in UTC
		with("night BIGINT", "1793511000", "1793514600"). // 01:30 in New York, before and after the clocks go back
		with("id INT", "10", "20").
		with("page STRING", "/b", "/d").
		with("dt STRING", "20260301", "20260301").
		with("hour STRING", "x", "x").
		with("gone INT", "0", "0")
	var ranges []column.Range
	for i, v := range bounds.columns {
		ranges = append(ranges, column.Range{Bounds: v, NoNulls: bounds.names[i] != "id" && bounds.names[i] != "gone", OnlyNulls: bounds.names[i] == "gone"})
	}
	for where, want := range map[string]bool{
		"":                                        true,
		"id > 20":                                 false,
		"id >= 20":                                true,
		"id = 15":                                 true,
		"id NOT BETWEEN 10 AND 20":                false,
		"id IN (5, 9, 21)":                        false,
		"id IN (5, 15, 21)":                       true,
		"id IS NULL":                              true,
		"ifnull(id, 0) < 0":                       false,
		"ifnull(id, 0) < 5":                       true,
		"100 - id * 2 < 60":                       false,
		"id DIV 10 = 3 OR id / 4 > 5":             false,
		"id % 7 = 9":                              true,
		"cast(id AS DOUBLE) < 9.5":                false,
		"page = '/a' OR page LIKE '/e%'":          false,
		"page LIKE '/d_'":                         true,
		"page IS NULL":                            false,
		"gone = 0 OR gone IS NOT NULL":            false,
		"to_date(ts) = '2026-03-03'":              false,
		"to_date(ts) = '2026-03-02'":              true,
		"date_trunc(ts, 'month') != '20260301'":   false,
		"date_format(ts, '%Y-%m') = '2026-04'":    false,
		"to_date(ts) < dt":                        false,
		"to_date(from_unixtime(secs)) > 20260302": false,
		"from_unixtime(secs) < '2026-03-01'":      false,
		"from_unixtime(night) LIKE '% 01:59:%'":   true,
		"dt = DATE '2026-03-02'":                  false,
		"substring(dt, 5, 2) = '04'":              false,
		"hour < 10":                               true, // reading the rows reports the error
		"hour < 10 AND id > 20":                   false,
		"unknown = 1 AND dt = '20260302'":         false,
		"NOT (unknown OR dt = '20260301')":        false,
		"unknown = 1 OR dt = '20260302'":          true,
		"dict_id('a', page) = 1 AND id < 0":       false,
		"explode(tags) = 'a' AND id < 0":          false,
		"unknown":                                 true,
	} {
		if got := must(ParseFilter(where)).Pruner(bounds.schema, newYork().Zone).MayPass(ranges); got != want {
			t.Errorf("%s: may pass is %t", where, got)
		}
	}
}

func TestPrunerAsksForEveryColumn(t *testing.T) {
	var asked []string
	pruner := must(ParseFilter("if(a > b, lowr(c), i) = 1 OR NOT (e AND n > 0)")).Pruner(func(path []string) (int, column.Field, error) {
		asked = append(asked, path[0])
		return awkward.schema(path)
	}, nil)
	if !slices.Equal(asked, []string{"a", "b", "c", "i", "e", "n"}) || !slices.Equal(pruner.program.inputs(), []int{1}) {
		t.Errorf("it asked for %q, and looks at %v", asked, pruner.program.inputs())
	}
}
