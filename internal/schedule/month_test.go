package schedule

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

// tally is what a table should say of some events.
type tally map[string][]int64

func (t tally) rows() (rows []string) {
	for key, ids := range t {
		users := map[int64]bool{}
		for _, id := range ids {
			users[id] = true
		}
		rows = append(rows, fmt.Sprint(key, " ", len(users), " ", len(ids)))
	}
	return rows
}

// In September 2010 Cairo had both changes: the clocks skipped the hour after midnight
// on the 10th, and repeated the hour before midnight on the 30th.
func TestAMonth(t *testing.T) {
	if testing.Short() {
		t.Skip("runs 750 periods")
	}
	cairo, err := time.LoadLocation("Africa/Cairo")
	if err != nil {
		t.Fatal(err)
	}
	start, end := time.Date(2010, 9, 2, 0, 0, 0, 0, cairo), time.Date(2010, 10, 2, 0, 0, 0, 0, cairo)
	simulate(t, start, func(s *site) {
		s.job("daily", `
timezone: Africa/Cairo
schedule: 30 0 * * *
start: 2010-09-02
source: {paths: "../events/{date}", wait_for: _SUCCESS}
targets:
  - {table: db.daily, create_table: true, overwrite: "{date}", columns: "dt=to_date('{date}'), users=to_bitmap(id), pv=count(*)"}
  - {output: "../out/{date}.csv", columns: "pv=count(*)"}`)
		// Its ledger is only in the folder, as the stand-in would scan its own copy at every step.
		s.check(s.Exec(`CREATE TABLE db.hourly (h VARCHAR(13), users BITMAP BITMAP_UNION, pv BIGINT SUM) AGGREGATE KEY(h) PROPERTIES ("replication_num" = "1")`))
		const hourly = `
doris: {mysql: []}
timezone: Africa/Cairo
schedule: 5 * * * *
start: 2010-09-02
source: {paths: "../events/{date}/{hour}", wait_for: _SUCCESS}
targets: {table: db.hourly, columns: "h='{date}/{hour}', users=to_bitmap(id), pv=count(*)"}
`
		s.job("hourly", hourly+"look_back: 1")

		// The writer knows only the clock on its wall.
		days, hours, files := tally{}, tally{}, int64(0)
		folderAt := func(t time.Time) string { return t.In(cairo).Format("2006-01-02/15") }
		arrive := func(folder string) string {
			files++
			ids, name := []int64{files, files + 1, files % 7}, fmt.Sprintf("events/%s/%d.parquet", folder, files)
			day, _, _ := strings.Cut(folder, "/")
			days[day], hours[folder] = append(days[day], ids...), append(hours[folder], ids...)
			s.events(name, ids...)
			return name
		}
		// crashAt ends the daemon when a load gets that far, and lets nothing more through.
		var crashed atomic.Bool
		crashes := 0
		crashAt := func(point doristest.Point, request string) {
			s.SetHook(func(e doristest.Event) *doristest.Fault {
				if e.At == point && strings.Contains(e.Label+e.Request, request) && !crashed.Swap(true) {
					s.cancel()
				}
				if crashed.Load() {
					return &doristest.Fault{}
				}
				return nil
			})
		}
		incidents := map[string]func(){
			"2010-09-04/07": s.stop,
			"2010-09-06/19": s.start,
			"2010-09-08/10": func() { arrive("2010-09-08/08") }, // late for its hour
			"2010-09-09/06": func() { s.job("hourly", hourly+"look_back: 0"); s.hangUp() },
			"2010-09-12/09": s.Frontend(0).Stop,
			"2010-09-13/15": s.Frontend(0).Start,
			"2010-09-16/11": func() { crashAt(doristest.BeforeCommit, "etl_hourly") },
			"2010-09-18/11": func() { crashAt(doristest.AfterCommit, "etl_hourly") },
			"2010-09-20/00": func() { crashAt(doristest.AfterStatement, "REPLACE PARTITION") },
			"2010-09-25/12": func() { // late for its day, and in no hour's folder
				s.events("events/2010-09-23/late.parquet", 5000, 5001)
				days["2010-09-23"] = append(days["2010-09-23"], 5000, 5001)
			},
		}

		s.start()
		for now := time.Now(); now.Before(end); now = time.Now() {
			if incident := incidents[folderAt(now)]; incident != nil {
				incident()
			}
			s.pass(50 * time.Minute)
			arrive(folderAt(now))
			if s.pass(10 * time.Minute); crashed.Load() {
				s.stop()
				s.SetHook(nil)
				crashed.Store(false)
				crashes++
				s.start()
			}
			// It marks each folder whose time is up, even the one whose time comes again.
			if s.write("events/"+folderAt(now)+"/_SUCCESS", ""); time.Now().In(cairo).Day() != now.In(cairo).Day() {
				s.write("events/"+now.In(cairo).Format(time.DateOnly)+"/_SUCCESS", "")
			}
		}
		s.pass(45 * time.Minute)

		if _, skipped := hours["2010-09-10/00"]; skipped || len(hours["2010-09-30/23"]) != 6 || len(hours) != 30*24-1 || crashes != 3 {
			t.Fatalf("the month had %d hours and %d crashes, and the repeated hour %v", len(hours), crashes, hours["2010-09-30/23"])
		}
		s.wantRows("SELECT dt, bitmap_count(users), pv FROM db.daily", days.rows()...)
		s.wantRows("SELECT h, bitmap_count(users), pv FROM db.hourly", hours.rows()...)
		for day, ids := range days {
			s.wantFile("out/"+day+".csv", "pv", fmt.Sprint(len(ids)))
		}
		s.wantStatus("daily 2010-09-02..2010-10-01 done", "hourly 2010-09-02T00..2010-10-01T23 done")
		s.wantMetrics(`lag_seconds{job_name="hourly"} 0`, `periods_failed{job_name="hourly"} 0`, `periods_waiting{job_name="daily"} 0`)
		// Only the day with the late file was done again.
		s.want("reloads", []string{fmt.Sprint(len(s.logged("msg=done job=daily period=2010-09-23")), len(s.logged("msg=done job=daily period=2010-09-24")))}, "2 1")
		if entries, _ := os.ReadDir(s.path("out")); len(entries) != 30 || len(s.alerts) == 0 {
			t.Errorf("there are %d outputs and %d alerts", len(entries), len(s.alerts))
		}
	})
}
