package doris_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/loaders"
)

// rewrite gives a day another file in place of those it had.
func (s *trial) rewrite(day string) edit {
	s.remove(day)
	s.add(day)
	return func(j *configs.Job) { j.Source.Paths, j.Targets[0].Overwrite = []string{s.folder(day)}, day }
}

func (s *trial) hasNoStaging() {
	s.t.Helper()
	s.shows("SHOW TEMPORARY PARTITIONS FROM db.t", "")
	s.shows("SHOW TABLES FROM db", "doris_etl_ledger t")
}

func TestOverwriteOfOneDay(t *testing.T) {
	const first = "PARTITION p1 VALUES [('2026-03-01'), ('2026-03-02'))"
	for _, layout := range []layout{
		automatic, ranged, listed,
		{"range without the day", "PARTITION BY RANGE (dt) (" + first + ")"},
		{"list without the day", "PARTITION BY LIST (dt) (PARTITION p20260302 VALUES IN ('2026-03-01'))"},
		{"automatic list", "AUTO PARTITION BY LIST (dt) ()"},
	} {
		for _, way := range []edit{byMySQL, func(*configs.Job) {}} {
			t.Run(layout.name, func(t *testing.T) {
				s := newTrial(t, sums, layout)
				s.add(days[0])
				s.loads(1)
				for range 2 {
					day := s.rewrite(days[1])
					if got := s.loads(1, day, way); len(got.Replaced) != 1 {
						t.Errorf("got %+v", got)
					}
					s.isExact()
					s.loads(0, day, way)
				}
				s.add(days[1])
				s.loads(1) // an append goes on from there
				s.isExact()
				s.hasNoStaging()
			})
		}
	}
}

func TestOverwriteOfDynamicPartitions(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	s := newTrial(t, sums, undivided, doristest.Options{Now: func() time.Time { return now }})
	s.exec("DROP TABLE db.t; CREATE TABLE db.t " + sums.definition + ` PARTITION BY RANGE (dt) () DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES (
		"replication_num" = "1", "dynamic_partition.enable" = "true", "dynamic_partition.time_unit" = "DAY",
		"dynamic_partition.end" = "1", "dynamic_partition.prefix" = "p", "dynamic_partition.buckets" = "1")`)
	s.add(days[0])
	s.loads(1)
	s.loads(1, s.rewrite(days[1]))
	s.isExact()
	s.loads(2, replacing("all"))
	s.isExact()
	s.fails(configs.ErrInvalid, "there is no partition for 2026-03-03, and Doris lets nobody add one", s.rewrite(days[2]))
}

func TestScopes(t *testing.T) {
	const months = "PARTITION BY RANGE (dt) (PARTITION feb VALUES LESS THAN ('2026-03-01'), PARTITION mar VALUES LESS THAN ('2026-04-01'))"
	const monthly = "AUTO PARTITION BY RANGE (date_trunc(dt, 'month')) ()"
	for _, c := range []struct{ clause, scope, replaced, failure string }{
		{ranged.clause, "2026-03-01..2026-03-02", "p1 p2", ""},
		{ranged.clause, "20260228..20260302", "p1 p2 p20260228", ""},
		{ranged.clause, "p2, P1,p2", "p2 p1", ""},
		{listed.clause, "p1,p2", "p1 p2", ""},
		{months, "2026-03-01..2026-03-31", "mar", ""},
		{months, "mar", "mar", ""},
		{monthly, "2026-03-01..2026-04-30", "p20260301000000 p20260401000000", ""},
		{"", "ALL", "", ""},
		{automatic.clause, "all", "", ""},

		{months, "2026-03-01..2026-03-02", "", "partition mar is wider than that"},
		{monthly, "2026-03-01..2026-03-02", "", "a partition for each month, which is wider"},
		{"PARTITION BY LIST (dt) (PARTITION two VALUES IN ('2026-03-01', '2026-03-02'))", "2026-03-01", "", "partition two is wider"},
		{"", "2026-03-01", "", "only --overwrite all"},
		{ranged.clause, "2026-03-01T05", "", "wider than an hour"},
		{ranged.clause, "2026-03-02..2026-03-01", "", "ends before it starts"},
		{ranged.clause, "2026-03-01..", "", "a range is two dates"},
		{ranged.clause, "2026-02-30", "", "neither a date"},
		{ranged.clause, "2026-03-01..2046-03-01", "", "more than 2000 partitions"},
		{"PARTITION BY LIST (dt, k) (PARTITION one VALUES IN (('2026-03-01', 1)))", "2026-03-01", "", "several columns"},
		{ranged.clause, "p1", "", `dt = '2026-03-02' is outside the overwrite's scope, p1. To drop such rows, add --where "to_date(dt) >= '2026-03-01' AND to_date(dt) < '2026-03-02'"`},
		{listed.clause, "p2,p3", "", `add --where "to_date(dt) = '2026-03-02' OR to_date(dt) = '2026-03-03'"`},
		{automatic.clause, "2026-03-02", "", "dt = '2026-03-01' is outside"},
	} {
		t.Run(c.scope, func(t *testing.T) {
			s := newTrial(t, duplicate, layout{clause: c.clause})
			s.add(days[0])
			s.add(days[1])
			if c.failure != "" {
				s.fails(nil, c.failure, replacing(c.scope))
				s.shows("SELECT count(*) FROM db.t", "0")
			} else if got := strings.Join(s.loads(2, replacing(c.scope)).Replaced, " "); got != c.replaced {
				t.Errorf("replaced %q, want %q", got, c.replaced)
			} else {
				s.isExact()
			}
			s.hasNoStaging()
		})
	}
}

func TestScopesOfOtherKeys(t *testing.T) {
	for _, c := range []struct{ column, clause, inside, outside, scope string }{
		{"DATETIME(3)", "AUTO PARTITION BY RANGE (date_trunc(dt, 'hour')) ()", "cast('2026-03-01 10:59:59.999' AS DATETIME(3))", "cast('2026-03-01 11:00:00' AS DATETIME(3))", "2026-03-01T10"},
		{"DATETIME", "AUTO PARTITION BY RANGE (date_trunc(dt, 'day')) ()", "to_date('2026-03-10')", "to_date('2026-03-01')", "2026-03-10"},
		{"INT", "PARTITION BY RANGE (dt) (PARTITION p VALUES [('20260331'), ('20260401')))", "20260331", "20260401", "2026-03-31"},
		{"INT", "PARTITION BY RANGE (dt) (PARTITION p VALUES [('-20'), ('100')))", "-3", "-100", "p"},
		{"INT", "PARTITION BY RANGE (dt) (PARTITION p VALUES [('9'), ('100')))", "10", "100", "p"},
		{"VARCHAR(10)", "PARTITION BY LIST (dt) (PARTITION p VALUES IN ('20260228'))", "'20260301'", "'2026030'", "20260301"},
		{"VARCHAR(10)", "PARTITION BY LIST (dt) (PARTITION p VALUES IN ('New York', 'Oslo'))", "'Oslo'", "'oslo'", "p"},
	} {
		t.Run(c.column+" "+c.scope, func(t *testing.T) {
			s := newTrial(t, model{definition: "(dt " + c.column + " NOT NULL, k BIGINT) DUPLICATE KEY(dt, k)"}, layout{clause: c.clause})
			s.add(days[0])
			with := func(key string) edit { return func(j *configs.Job) { j.Targets[0].Columns = "dt=" + key + ", k" } }
			s.loads(1, with(c.inside), replacing(c.scope))
			s.fails(nil, "is outside the overwrite's scope", with(c.outside), replacing(c.scope))
			s.shows("SELECT count(*) FROM db.t", "4")
		})
	}
}

func TestOverwriteWithNoRowsFails(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.add(days[0])
	s.loads(1)
	for _, filter := range []string{"id % 1000 = 999", "dt = '1999-01-01'"} {
		s.fails(nil, "there are no rows to overwrite db.t with", replacing(days[0]), where(filter))
	}
	s.isExact()
}

func TestOverwriteTakesFinishedValues(t *testing.T) {
	s := newTrial(t, model{definition: "(k BIGINT, uv BIGINT) UNIQUE KEY(k)", columns: "k=1, uv=bitmap_count(to_bitmap(id))"}, undivided)
	s.add(days[0])
	s.fails(nil, "UNIQUE KEY table")
	s.loads(1, replacing("all"))
	s.shows("SELECT uv FROM db.t", "4")
}

// Whichever request is the last to get through, readers see all the old rows or all
// the new ones, and the next run mends the rest.
func TestOverwriteCutOffAtEachStep(t *testing.T) {
	for _, scope := range []string{days[1], "all"} {
		for cut, wasCut := int64(1), true; wasCut; cut++ {
			s := newTrial(t, sums, automatic)
			s.add(days[0])
			s.add(days[1])
			s.loads(2)
			old, edit := s.want(), s.rewrite(days[1])
			if scope == "all" {
				edit = replacing(scope)
			}
			var events atomic.Int64
			restore := s.cutOff(func(e doristest.Event) bool {
				changes := e.Label != "" || slices.Contains([]string{"ALTER", "CREAT"}, fmt.Sprintf("%.5s", e.Request))
				return changes && events.Add(1) == cut
			})
			_, err := s.run(edit)
			restore()
			if got, _ := s.got(); got != s.want() && (got != old || err == nil) {
				t.Fatalf("cut at event %d, with the error %v, the table has\n%s", cut, err, got)
			}
			s.ForgetLabels("db")
			if _, err := s.run(edit, elsewhere); err != nil {
				t.Fatalf("cut at event %d: %v", cut, err)
			}
			s.isExact()
			s.hasNoStaging()
			wasCut = events.Load() >= cut
		}
	}
}

func TestFailedSwapChangesNothing(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.add(days[0])
	s.loads(1)
	s.Inject(doristest.Fault{Match: "REPLACE PARTITION", Message: "ALTER command denied"})
	s.fails(nil, "Nothing in db.t was replaced", replacing(days[0]), where("k > 1"))
	s.isExact()
	s.hasNoStaging()
}

func TestStagingThatIsMadeAgainIsNotSwappedIn(t *testing.T) {
	s := newTrial(t, sums, undivided)
	s.add(days[0])
	var create string
	restore := s.cutOff(func(e doristest.Event) bool {
		if strings.Contains(e.Request, " LIKE ") {
			create = e.Request
		}
		return e.At == doristest.AfterStatement && strings.Contains(e.Request, "REPLACE WITH")
	})
	s.fails(loaders.ErrInDoubt, "all of its old rows or all of the new ones", replacing("all"))
	restore()
	s.exec(create)
	s.loads(0, replacing("all"))
	s.isExact()
}

func TestLateStatementsEmptyNothing(t *testing.T) {
	for scope, statements := range map[string][2]string{"all": {" LIKE ", "REPLACE WITH"}, days[0]: {"ADD TEMPORARY", "REPLACE PARTITION"}} {
		s := newTrial(t, sums, ranged)
		s.add(days[0])
		for _, statement := range statements {
			s.Inject(doristest.Fault{At: doristest.BeforeStatement, Match: statement, Delay: time.Minute})
		}
		s.fails(nil, "Nothing in db.t was replaced", replacing(scope))
		s.loads(1, replacing(scope))
		s.Advance(time.Hour)
		s.isExact()
	}
}

func TestStagingIsVerified(t *testing.T) {
	s := newTrial(t, duplicate, ranged)
	s.add(days[0])
	s.SetHook(func(e doristest.Event) *doristest.Fault {
		if atBatch(doristest.BeforeBegin, "_1")(e) {
			must(s.Exec("INSERT INTO db.t TEMPORARY PARTITION (etl_stage_1_0) VALUES ('2026-03-01', 1, 1)"))
		}
		return nil
	})
	s.fails(nil, "4 rows were sent to the staging of db.t, but it shows 5", replacing(days[0]))
	s.shows("SELECT count(*) FROM db.t", "0")
}

func TestOverwriteIsRedoneIfTheTableHasChanged(t *testing.T) {
	s := newTrial(t, duplicate, ranged)
	day := s.rewrite(days[0])
	s.loads(1, day)
	s.exec("INSERT INTO db.t VALUES ('2026-03-01', 1, 1)")
	s.loads(1, day)
	s.loads(1, day, reloading)
	s.isExact()
}

func TestPeriodsAreRedoneOnlyForTheirOwnSake(t *testing.T) {
	s := newTrial(t, sums, ranged)
	daily := func(day string) []edit { return []edit{where("dt = '" + day + "'"), replacing(day)} }
	look := func(want ...int) {
		t.Helper()
		if read := []int{s.period(days[0], daily), s.period(days[1], daily)}; !slices.Equal(read, want) {
			t.Fatalf("read %v files, want %v", read, want)
		}
	}
	s.add(days[0])
	s.add(days[1])
	look(1, 1)
	look(0, 0)
	s.add(days[0]) // late
	look(2, 0)
	s.rewrite(days[1])
	look(0, 1)
	s.exec("TRUNCATE TABLE db.t")
	look(2, 1)
	s.isExact()

	late := s.add(days[1])
	s.loads(1, named("late"), from(late))
	must(os.Remove(late))
	look(0, 0) // which would take the other job's rows away
	s.isExact()
}

func TestHourlyAppendUnderNightlyOverwrite(t *testing.T) {
	s := newTrial(t, sums, ranged)
	hourly, nightly := named("hourly"), named("nightly")
	s.add(days[0])
	s.loads(1, hourly)
	s.add(days[0]) // which the nightly job sees first
	s.loads(2, nightly, replacing(days[0]))
	s.add(days[1])
	s.loads(1, hourly)
	s.isExact()

	// One job's overwrite is also the remedy for another's refusal.
	repair := s.rewrite(days[0])
	s.fails(loaders.ErrRefused, "is gone since", hourly)
	s.loads(1, repair)
	s.loads(0, hourly)
	s.isExact()

	// With a filter of its own, it may have taken only some of a new file's rows.
	repair = s.rewrite(days[0])
	s.loads(1, repair, where("k >= 0"))
	s.fails(loaders.ErrRefused, "some of that file's rows may be there and some not", hourly)
	s.loads(1, repair)
	s.loads(0, hourly)
	s.isExact()
}

func TestOverwriteOfAllStartsAfresh(t *testing.T) {
	s := newTrial(t, sums, undivided)
	mine, theirs := s.add(days[0]), s.add(days[1])
	s.loads(1, from(mine))
	s.loads(1, from(theirs), named("other"))
	s.loads(1, from(s.add(days[2])), replacing("all"))
	s.loads(1, from(mine))
	s.fails(loaders.ErrRefused, "overwrote all of it after run 2", from(theirs), named("other"))
	s.loads(1, from(theirs), named("other"), reloading)
	s.isExact()
}
