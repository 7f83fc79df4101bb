package source

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

func TestSparingTimesChangesNoResult(t *testing.T) {
	type row struct {
		TS *time.Time `parquet:"ts,timestamp(microsecond),optional"`
		N  int64      `parquet:"n"`
	}
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	// Groups of ten hours from New York's midnight. The third and the fifth have two dates, and
	// the last a NULL. The second file is one group that is large enough for workers to share.
	start, rows := time.Date(2026, 10, 31, 0, 0, 0, 0, zone), make([]row, 60+300_000)
	var dates, pairs []byte
	for i := range rows {
		date := "NULL"
		if rows[i].N = int64(i); i != 55 {
			rows[i].TS = new(start.Add(time.Duration(min(i, 60))*time.Hour + time.Duration(i)*time.Microsecond))
			date = rows[i].TS.Format(time.DateOnly)
		}
		dates, pairs = fmt.Appendf(dates, "%s,\n", date), fmt.Appendf(pairs, "%s,%d,\n", date, i)
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "0"), encodeParquet(t, rows[:60], parquet.MaxRowsPerRowGroup(10)))
	writeFile(t, filepath.Join(dir, "1"), encodeParquet(t, rows[60:]))

	for _, c := range []struct {
		columns []string // of each plan; the first is evaluated
		want    []byte
		spared  int64
	}{
		{[]string{"to_date(ts), n"}, pairs, 300_030},
		{[]string{"to_date(ts)", "n"}, dates, 300_030},
		{[]string{"to_date(ts), n", "max(ts)"}, pairs, 0},
	} {
		options := optionsFor(dir)
		options.Zone, options.Workers = zone, 2
		d := survey(t, options)
		var plans []*expr.Plan
		for _, text := range c.columns {
			columns, err := expr.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			plan, err := columns.Plan(d.Column, expr.Options{Zone: zone})
			if err != nil {
				t.Fatal(err)
			}
			plans = append(plans, plan)
		}
		d.Spare(plans...)
		d.Divide(true)
		var spared atomic.Int64
		parts, err := readParts(t.Context(), d, func(dst []byte, b *column.Batch) ([]byte, error) {
			if ts := b.Columns[0]; ts.Dict != nil && ts.Dict.Len() == 1 {
				spared.Add(int64(b.Rows))
			}
			err := plans[0].OnRows(nil)(b, func(b *column.Batch) (err error) {
				dst, err = appendRows(dst, b)
				return err
			})
			return dst, err
		})
		if err != nil || !bytes.Equal(slices.Concat(parts...), c.want) || spared.Load() != c.spared || len(parts) <= 7 {
			t.Errorf("%q: %d parts, with %d rows spared: %v", c.columns, len(parts), spared.Load(), err)
		}
	}
}
