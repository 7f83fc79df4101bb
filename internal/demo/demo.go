// Package demo runs the main job from end to end on events that it makes up.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/loaders"
)

const (
	columns     = "dt, page, users=to_bitmap(user_id), uv=hll_hash(device), pv=count(*)"
	createTable = `CREATE TABLE %s (dt DATE, page VARCHAR(256),
    users BITMAP BITMAP_UNION, uv HLL HLL_UNION, pv BIGINT SUM)
  AGGREGATE KEY(dt, page) DISTRIBUTED BY HASH(page) BUCKETS 8
  PROPERTIES ("replication_num" = "1")`
)

// Run tells w what it does. It works in the folder keep or, if that is
// empty, in a temporary one that it removes.
func Run(ctx context.Context, w io.Writer, keep string) (err error) {
	dir := keep
	if keep == "" {
		dir, err = os.MkdirTemp("", "doris-etl-demo-")
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	} else {
		err = os.MkdirAll(keep, 0o777)
	}
	if err != nil {
		return err
	}
	cluster, err := doristest.Start(doristest.Options{})
	if err != nil {
		return err
	}
	defer cluster.Close()
	d := &demo{w: w, cluster: cluster, events: filepath.Join(dir, "events"), result: filepath.Join(dir, "uv.parquet")}
	if _, err := os.Lstat(d.result); err == nil {
		return fmt.Errorf("%s exists; name a new folder", d.result)
	}
	for _, step := range []func(context.Context) error{d.build, d.load, d.query} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	d.conclude(keep != "")
	return nil
}

type demo struct {
	w              io.Writer
	cluster        *doristest.Cluster
	events, result string

	week []day
	sent loaders.TargetSummary
}

func (d *demo) build(ctx context.Context) (err error) {
	fmt.Fprintln(d.w, "1. Making a week of page views, as Parquet.")
	if d.week, err = writeEvents(ctx, d.events); err != nil {
		return err
	}
	fmt.Fprintf(d.w, "2. Building: %s\n", columns)
	s, err := loaders.Run(ctx, &configs.Job{
		Source:  configs.Source{Paths: []string{d.events}},
		Targets: []configs.Target{{Columns: columns, Output: d.result}},
	})
	if err == nil {
		fmt.Fprintf(d.w, "   %s events became %d rows in %.2f s.\n", humanize.Comma(s.RowsRead), s.Targets[0].Rows, s.Seconds)
	}
	return err
}

var transports = []struct{ via, name, table string }{
	{"mysql", "the MySQL protocol", "demo.by_mysql"},
	{"stream", "Stream Load", "demo.by_stream_load"},
}

func (d *demo) load(ctx context.Context) (err error) {
	state, err := os.MkdirTemp("", "doris-etl-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(state)) }()
	fmt.Fprintln(d.w, "3. Loading them into a stand-in for Doris that runs in this process. It is not a real Doris.")
	if err := d.cluster.Exec("CREATE DATABASE demo"); err != nil {
		return err
	}
	for _, t := range transports {
		if err := d.cluster.Exec(fmt.Sprintf(createTable, t.table)); err != nil {
			return err
		}
		s, err := loaders.Run(ctx, &configs.Job{
			Source:   configs.Source{Paths: []string{d.result}},
			Targets:  []configs.Target{{Table: t.table}},
			Doris:    configs.Doris{HTTP: []string{d.cluster.URL()}, MySQL: []string{d.cluster.MySQLAddr()}, Via: t.via},
			StateDir: state,
		})
		if err != nil {
			return err
		}
		d.sent = s.Targets[0]
		fmt.Fprintf(d.w, "   By %s: %d rows in %.2f s.\n", t.name, d.sent.Rows, s.Seconds)
	}
	return nil
}

func (d *demo) query(context.Context) error {
	fmt.Fprint(d.w, "4. Asking it for daily UV, and for next-day retention from bitmap intersections.\n\n")
	table := tabwriter.NewWriter(d.w, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "day\tviews\tUV (bitmap)\tUV (HLL)\tback the next day\t")
	for number := range d.week {
		var f figures
		for _, t := range transports {
			var err error
			if f, err = d.figures(t.table, number); err != nil {
				return err
			}
		}
		retention := "-"
		if number+1 < days {
			retention = fmt.Sprintf("%s (%.1f%%)", humanize.Comma(f.retained), 100*float64(f.retained)/float64(f.users))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t\n", dateOf(number), humanize.Comma(f.views), humanize.Comma(f.users), humanize.Comma(f.estimate), retention)
	}
	return table.Flush()
}

type figures struct{ views, users, estimate, retained int64 }

// figures queries one day, and checks the exact figures against the generator's.
func (d *demo) figures(table string, number int) (f figures, err error) {
	today, tomorrow := dateOf(number), dateOf(number+1)
	err = errors.Join(
		d.scan(fmt.Sprintf("SELECT sum(pv), bitmap_union_count(users), hll_union_agg(uv) FROM %s WHERE dt = '%s'", table, today),
			&f.views, &f.users, &f.estimate),
		d.scan(fmt.Sprintf("SELECT intersect_count(users, dt, '%s', '%s') FROM %s", today, tomorrow, table), &f.retained))
	day := d.week[number]
	want := figures{views: day.events, users: usersIn(day, day), estimate: f.estimate}
	if number+1 < days {
		want.retained = usersIn(day, d.week[number+1])
	}
	if err == nil && f != want {
		err = fmt.Errorf("%s has %+v for %s, but the events have %+v", table, f, today, want)
	}
	return f, err
}

func (d *demo) scan(query string, into ...*int64) error {
	result, err := d.cluster.Query(query)
	for i := 0; err == nil && i < len(into); i++ {
		*into[i], err = strconv.ParseInt(fmt.Sprint(result.Rows[0][i]), 10, 64)
	}
	return err
}

func (d *demo) conclude(kept bool) {
	var rows, bytes int64
	for _, day := range d.week {
		rows, bytes = rows+day.events, bytes+day.csvBytes
	}
	fmt.Fprintf(d.w, `
In both tables, views, bitmap UV and retention equal a direct count of the events.
Doris got %d rows (%s) in place of %s raw ones (%s as CSV):
%s rows and %s saved.

To do this with your own files and your own Doris:

  DORIS_PASSWORD=... doris-etl load events/ --table dw.page_uv --create-table --http http://fe:8030 --mysql fe:9030 --user etl \
    --columns '%s'
`, d.sent.Rows, humanize.IBytes(uint64(d.sent.Bytes)), humanize.Comma(rows), humanize.IBytes(uint64(bytes)),
		humanize.Comma(rows-d.sent.Rows), humanize.IBytes(uint64(bytes-d.sent.Bytes)), columns)
	if kept {
		fmt.Fprintf(d.w, "\nThe events are in %s, and the result in %s.\n", d.events, d.result)
	}
}
