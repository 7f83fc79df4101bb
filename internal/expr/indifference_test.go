package expr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

func TestIndifference(t *testing.T) {
	input := table{}.with("ts DATETIME(6)", "2026-03-01 08:00:00", "2026-03-01 20:00:00").with("id INT", "1", "2").withLists("tags INT", "1", "2")
	for _, c := range []struct {
		columns, where string
		nulls, want    bool
	}{
		{columns: "to_date(ts), to_bitmap(id), count(*)", where: "id > 1", want: true},
		{columns: "date_format(ts, '%Y-%m'), explode(tags)", where: "ts >= '2026-03-01' AND id > 1", want: true},
		{columns: "dict_id('d', concat(to_date(ts), id))", want: true},
		{columns: "count(ts)", want: true},
		{columns: "count(ts)", nulls: true},
		{columns: "to_date(ts)", nulls: true},
		{columns: "to_date(ts), max(ts)"},
		{columns: "date_trunc(ts, 'hour')"},
		{columns: "id", where: "ts < '2026-03-01 12:00:00'"},
		{columns: "id", where: "dict_id('d', concat(ts)) = 1"},
		{columns: "if(id = 1, to_date(ts), ts)"},
		{columns: "if(dict_id('d', id) = 1, ts, NULL)"},
	} {
		plan := must(input.plan(c.columns, c.where, Options{}))
		if got := plan.Indifference().Holds(0, column.Range{Bounds: input.columns[0], NoNulls: !c.nulls}); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestIndifferenceAgreesWithEvaluation(t *testing.T) {
	random, options, held := rand.New(rand.NewPCG(11, 12)), newYork(), 0
	for range rounds() {
		columns, where := "x="+randomExpression(random, pick(random, "N", "T", "D", "C"), 3), pick(random, "", randomExpression(random, "C", 2))
		plan, err := awkward.plan(columns, where, options)
		if err != nil {
			continue
		}
		indifference := plan.Indifference()
		for _, i := range plan.Inputs() {
			input, ranges := sample(random, 8, 3)
			if ranges[i].Bounds == nil || ranges[i].OnlyNulls || !indifference.Holds(i, ranges[i]) {
				continue
			}
			held++
			other := table{input.names, slices.Clone(input.columns)}
			other.columns[i] = new(column.Vector)
			other.columns[i].Select(ranges[i].Bounds, zeros[:8])
			want, wantErr := evaluate(t, plan.OnRows(nil), input.batch())
			got, gotErr := evaluate(t, plan.OnRows(nil), other.batch())
			if !slices.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%s where %s minds %s in %s", columns, where, input.names[i], input.outcome(t, strings.Join(input.names, ","), "", options))
			}
		}
	}
	if held < rounds()/2 {
		t.Errorf("it held only %d times", held)
	}
}
