package doris_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/loaders"
)

// trial is a site in a test.
type trial struct {
	*site
	t *testing.T
}

func newTrial(t *testing.T, model model, layout layout, options ...doristest.Options) *trial {
	t.Helper()
	chosen := append(options, doristest.Options{})[0]
	chosen.InProcess = true
	s, err := newSite(t.TempDir(), chosen, model, layout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Close()
		if violations := s.Violations(); len(violations) > 0 {
			t.Errorf("a real cluster would have mishandled: %q", violations)
		}
	})
	return &trial{s, t}
}

// edit changes the usual job.
type edit = func(*configs.Job)

func byMySQL(j *configs.Job)      { j.Doris.Via, j.Doris.BatchSize = "mysql", 150 }
func overHTTP(j *configs.Job)     { j.Doris.MySQL = nil }
func reloading(j *configs.Job)    { j.Targets[0].Reload = true }
func elsewhere(j *configs.Job)    { j.StateDir += "-elsewhere" }
func named(name string) edit      { return func(j *configs.Job) { j.Name = name } }
func from(paths ...string) edit   { return func(j *configs.Job) { j.Source.Paths = paths } }
func where(filter string) edit    { return func(j *configs.Job) { j.Where = filter } }
func replacing(scope string) edit { return func(j *configs.Job) { j.Targets[0].Overwrite = scope } }

func (s *trial) edited(edits ...edit) *configs.Job {
	job := s.job()
	for _, edit := range edits {
		edit(job)
	}
	return job
}

func (s *trial) run(edits ...edit) (*loaders.Summary, error) {
	return loaders.Run(s.t.Context(), s.edited(edits...))
}

// loads runs the job, which must succeed and read so many files.
func (s *trial) loads(files int, edits ...edit) loaders.TargetSummary {
	s.t.Helper()
	summary, err := s.run(edits...)
	if err != nil || summary.Files != files {
		s.t.Fatalf("got %+v, %v; want %d files read", summary, err, files)
	}
	return summary.Targets[0]
}

// fails runs the job, whose error must be of a kind, if that is not nil, and have a text in it.
func (s *trial) fails(kind error, text string, edits ...edit) {
	s.t.Helper()
	if _, err := s.run(edits...); err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("got %v\nwant %v with %q", err, kind, text)
	}
}

func (s *trial) isExact() {
	s.t.Helper()
	if err := s.check(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *trial) exec(sql string) {
	s.t.Helper()
	if err := s.Exec(sql); err != nil {
		s.t.Fatal(err)
	}
}

func (s *trial) shows(sql, want string) {
	s.t.Helper()
	result, err := s.Query(sql)
	if err != nil {
		s.t.Fatal(err)
	}
	var cells []string
	for _, row := range result.Rows {
		cells = append(cells, row[0].(string))
	}
	if got := strings.Join(cells, " "); got != want {
		s.t.Fatalf("%s gives %q, want %q", sql, got, want)
	}
}

// cutOff has the cluster answer nothing from an event on, until the returned function is called.
func (s *trial) cutOff(when func(doristest.Event) bool) (restore func()) {
	var down atomic.Bool
	s.SetHook(func(e doristest.Event) *doristest.Fault {
		if down.Load() || when(e) {
			down.Store(true)
			return &doristest.Fault{}
		}
		return nil
	})
	return func() { s.SetHook(nil) }
}

func atBatch(point doristest.Point, suffix string) func(doristest.Event) bool {
	return func(e doristest.Event) bool {
		return e.At == point && strings.HasPrefix(e.Label, "etl_t_") && strings.HasSuffix(e.Label, suffix)
	}
}

// stopHalfway leaves a run open after its first statement.
func (s *trial) stopHalfway(edits ...edit) {
	s.t.Helper()
	s.SetHook(func(e doristest.Event) *doristest.Fault {
		if atBatch(doristest.BeforeBegin, "_2")(e) {
			return &doristest.Fault{Message: "LOAD command denied"}
		}
		return nil
	})
	s.fails(nil, "rows are in db.t, and the same command loads the rest", append(edits, byMySQL)...)
	s.SetHook(nil)
}

var undivided, automatic, ranged, listed = layouts[0], layouts[1], layouts[2], layouts[3]

func TestEachFileOnce(t *testing.T) {
	for name, way := range map[string]edit{"stream": func(*configs.Job) {}, "mysql": byMySQL, "http alone": overHTTP} {
		t.Run(name, func(t *testing.T) {
			s := newTrial(t, sums, ranged)
			first := s.add(days[0])
			s.loads(1, way)
			s.add(days[0])
			s.add(days[1])
			s.Advance(96 * time.Hour)
			if got := s.loads(2, way); got.LoadedFiles != 2 || got.KnownFiles != 1 {
				t.Errorf("got %+v", got)
			}
			must(os.Chtimes(first, time.Time{}, time.Now().Add(time.Hour)))
			before := len(s.Loads())
			s.loads(0, way, func(j *configs.Job) {
				j.Targets[0].Columns = strings.ToUpper(strings.ReplaceAll(sums.columns, " ", ""))
			})
			if after := len(s.Loads()); after != before {
				t.Errorf("a run with nothing new made %d transactions", after-before)
			}
			s.isExact()
		})
	}
}

func TestLostReplyKeepsItsLabel(t *testing.T) {
	for _, way := range []edit{byMySQL, overHTTP} {
		for _, fault := range []doristest.Fault{{}, {Message: "failed to call frontend service"}} {
			s := newTrial(t, duplicate, undivided)
			s.add(days[0])
			var committed, decided atomic.Bool
			s.SetHook(func(e doristest.Event) *doristest.Fault {
				if atBatch(doristest.AfterCommit, "_1")(e) && !committed.Swap(true) || e.At == doristest.AfterDecision && committed.Load() && !decided.Swap(true) {
					return &fault
				}
				return nil
			})
			if s.loads(1, way); !committed.Load() {
				t.Error("no reply was lost")
			}
			s.isExact()
			for _, load := range s.Loads() {
				if load.Table == "t" && (!strings.Contains(load.Label, "_g0_") || load.TwoPhase != (load.Transport == doristest.StreamLoad)) {
					t.Errorf("got %+v", load)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		change func(s *trial, loaded string) edit
		want   string
	}{
		"changed file": {func(_ *trial, loaded string) edit {
			must(os.WriteFile(loaded, contentOf(50), 0o666))
			return nil
		}, "part-1.parquet has changed since run 1"},
		"rewritten folder": {func(s *trial, _ string) edit {
			s.remove(days[0])
			s.add(days[0])
			return nil
		}, "part-1.parquet is gone since run 1"},
		"rewritten into a subfolder": {func(s *trial, loaded string) edit {
			must(os.Mkdir(filepath.Join(s.folder(days[0]), "v2"), 0o777))
			must(os.Rename(loaded, filepath.Join(s.folder(days[0]), "v2", "all.parquet")))
			return nil
		}, "all.parquet is new, as after a rerun or a compaction"},
		"moved folder": {func(s *trial, _ string) edit {
			must(os.Rename(s.input, s.input+"2"))
			return from(s.input + "2")
		}, "which has moved to"},
		"columns": {func(*trial, string) edit {
			return func(j *configs.Job) { j.Targets[0].Columns = strings.Replace(sums.columns, "count(*)", "sum(id)", 1) }
		}, "other columns"},
		"filter":    {func(*trial, string) edit { return where("k > 1") }, "another filter"},
		"time zone": {func(*trial, string) edit { return func(j *configs.Job) { j.Timezone = "Asia/Tokyo" } }, "another time zone"},
		"truncated": {func(s *trial, _ string) edit {
			s.exec("TRUNCATE TABLE db.t")
			s.add(days[2])
			return from(s.folder(days[2]))
		}, "it has been emptied or recreated since run 1"},
		"recreated and filled": {func(s *trial, _ string) edit {
			s.exec("CREATE TABLE db.u LIKE db.t; DROP TABLE db.t; CREATE TABLE db.t LIKE db.u; INSERT INTO db.t (dt, k, pv) VALUES ('2026-03-03', 1, 1)")
			return nil
		}, "its partition p1 has been emptied or recreated"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTrial(t, sums, ranged)
			loaded := s.add(days[0])
			s.loads(1)
			change := c.change(s, loaded)
			if change == nil {
				change = func(*configs.Job) {}
			}
			before := len(s.Loads())
			s.fails(loaders.ErrRefused, c.want, change)
			s.fails(loaders.ErrRefused, c.want, change, elsewhere)
			if len(s.Loads()) != before {
				t.Error("a refused run made a transaction")
			}
			s.loads(1, change, reloading)
			s.loads(0, change)
		})
	}
}

func TestWhatIsNoRewrite(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.loads(1, from(s.add(days[0])))
	s.loads(1, from(s.add(days[0]))) // the first is not named, but is still there

	must(os.RemoveAll(s.folder(days[0]))) // an old day expires
	inbox := s.add(days[1])
	s.loads(1)

	must(os.Remove(inbox))
	s.add(days[1])
	s.loads(1, func(j *configs.Job) { j.Source.RemovedOnceLoaded = true })
	s.isExact()

	s.exec("ALTER TABLE db.t DROP PARTITION p1") // and so does its partition
	s.loads(0)
}

func TestReloadIsOnPurposeAndOnce(t *testing.T) {
	s := newTrial(t, duplicate, undivided)
	s.add(days[0]) // 4 rows
	s.add(days[1]) // 5 rows
	s.loads(2)
	s.loads(2, reloading)
	s.shows("SELECT count(*) FROM db.t", "18")
	s.stopHalfway(reloading)
	s.loads(2, reloading)
	s.shows("SELECT count(*) FROM db.t", "27")
}

func TestOpenRunIsFinishedAsItBegan(t *testing.T) {
	s := newTrial(t, duplicate, undivided)
	s.add(days[0])
	second := s.add(days[1])
	s.stopHalfway()
	s.Advance(96 * time.Hour)
	s.fails(loaders.ErrRefused, `is that of job ""`, named("other"))

	must(os.Rename(second, second+"~"))
	s.fails(loaders.ErrRefused, "part-2.parquet has changed or is gone")
	must(os.Rename(second+"~", second))

	// Another machine, transport, filter and input: the open run is finished, and the new one refused.
	s.fails(loaders.ErrRefused, "another filter", elsewhere, where("k < 0"), from(s.add(days[2])))
	s.loads(1)
	s.isExact()
}

func TestOpenRunIsNotFinishedIntoAnEmptiedTable(t *testing.T) {
	s := newTrial(t, duplicate, undivided)
	s.add(days[0])
	s.add(days[1])
	s.stopHalfway()
	s.exec("TRUNCATE TABLE db.t")
	s.fails(loaders.ErrRefused, "it has been emptied")
	s.loads(2, reloading)
	s.isExact()
}

func TestRowsThatAreSlowToShowAreNotLost(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.add(days[0])
	s.Inject(doristest.Fault{At: doristest.BeforeCommit, Match: "INTO `db`.`t` ", PublishDelay: 15 * time.Minute})
	s.loads(1, func(j *configs.Job) { j.Doris.Via = "mysql" })
	s.shows("SELECT count(*) FROM db.t", "0")
	s.loads(0)
	s.isExact()
}

func TestDoubtIsSettledByTheOperator(t *testing.T) {
	for word, point := range map[string]doristest.Point{"loaded": doristest.AfterCommit, "absent": doristest.BeforeBegin, "abandon": doristest.AfterCommit} {
		t.Run(word, func(t *testing.T) {
			s := newTrial(t, sums, ranged)
			s.add(days[0])
			s.add(days[1])
			restore := s.cutOff(atBatch(point, "_2"))
			s.fails(loaders.ErrInDoubt, "The same command settles it", byMySQL)
			restore()
			s.ForgetLabels("db")
			s.fails(loaders.ErrInDoubt, "--settle loaded|absent|abandon")
			s.fails(loaders.ErrInDoubt, "--settle loaded|absent|abandon", replacing("all"))
			if _, err := loaders.Settle(t.Context(), s.edited(elsewhere), table, word); err != nil {
				t.Fatal(err)
			}
			if word == "abandon" {
				s.fails(loaders.ErrRefused, "was abandoned with a part of")
				s.loads(2, replacing("all"))
			} else {
				s.loads(2)
			}
			s.loads(0)
			s.isExact()
		})
	}
}

func TestWitnessProvesThatBatchNeverCame(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.add(days[0])
	restore := s.cutOff(atBatch(doristest.BeforeBegin, "_1"))
	s.fails(loaders.ErrInDoubt, "may or may not", byMySQL)
	restore()
	s.loads(1, elsewhere)
	s.isExact()
}

func TestWhereTheLedgerIs(t *testing.T) {
	byDefault := func(j *configs.Job) { j.StateDir = "" }
	t.Run("a table that a repeat would corrupt needs a lasting one", func(t *testing.T) {
		t.Setenv("XDG_STATE_HOME", t.TempDir())
		s := newTrial(t, sums, ranged)
		s.add(days[0])
		s.fails(configs.ErrInvalid, "Add --mysql to keep it in Doris too, or name a folder that lasts with --state-dir", byDefault, overHTTP)
		s.loads(1, byDefault)
		s.fails(loaders.ErrRefused, "its ledger is kept in Doris", byDefault, overHTTP)
	})
	t.Run("any other is loaded again", func(t *testing.T) {
		s := newTrial(t, unions, ranged)
		s.add(days[0])
		s.loads(1, overHTTP)
		s.exec("TRUNCATE TABLE db.t")
		s.loads(1, overHTTP, elsewhere)
		s.isExact()
	})
	t.Run("it goes to Doris when it can, and again if it is dropped", func(t *testing.T) {
		s := newTrial(t, sums, ranged)
		s.add(days[0])
		s.loads(1, overHTTP)
		s.fails(loaders.ErrRefused, "none of those addresses is given now", func(j *configs.Job) { j.Doris.HTTP = nil })
		s.loads(0)
		s.exec("DROP TABLE db." + ledger.TableName)
		s.loads(0)
		s.loads(0, elsewhere)
		s.isExact()
	})
	t.Run("two histories are not mixed", func(t *testing.T) {
		s := newTrial(t, sums, ranged)
		s.loads(1, overHTTP, from(s.add(days[0])))
		s.loads(1, elsewhere, from(s.add(days[1])))
		s.fails(loaders.ErrRefused, "tell different histories")
	})
	t.Run("a user who cannot create it", func(t *testing.T) {
		t.Setenv("XDG_STATE_HOME", t.TempDir())
		s := newTrial(t, sums, ranged, doristest.Options{Privileges: []string{"SELECT", "LOAD"}})
		s.add(days[0])
		s.fails(configs.ErrInvalid, "Let the user create, read and load db.doris_etl_ledger", byDefault, byMySQL)
		s.loads(1, byMySQL)
		s.loads(0, byMySQL)
		s.isExact()
	})
}

func TestInterruptAbortsWhatIsOpen(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.add(days[0])
	ctx, cancel := context.WithCancel(t.Context())
	s.SetHook(func(e doristest.Event) *doristest.Fault {
		if atBatch(doristest.AfterCommit, "_1")(e) {
			cancel()
			return &doristest.Fault{Stall: true}
		}
		return nil
	})
	if _, err := loaders.Run(ctx, s.job()); !errors.Is(err, context.Canceled) || errors.Is(err, loaders.ErrInDoubt) {
		t.Fatalf("got %v", err)
	}
	s.SetHook(nil)
	if slices.ContainsFunc(s.Loads(), func(l doristest.Load) bool { return l.Table == "t" && l.State != doristest.Aborted }) {
		t.Errorf("got %+v", s.Loads())
	}
	s.loads(1)
	s.isExact()
}

func TestOthersGoOnDuringRun(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.exec("CREATE TABLE db.u LIKE db.t")
	s.add(days[0])
	var same, other, reading error
	var seen []*ledger.History
	var running bool
	s.SetHook(func(e doristest.Event) *doristest.Fault {
		if atBatch(doristest.BeforeCommit, "_1")(e) {
			seen, reading = ledger.ReadAll(s.state)
			running = len(seen) == 1 && seen[0].Running() && seen[0].Last().State == ledger.Open
			_, same = s.run()
			_, other = s.run(func(j *configs.Job) { j.Targets[0].Table = "db.u" })
		}
		return nil
	})
	s.loads(1)
	if !errors.Is(same, loaders.ErrLocked) || other != nil || reading != nil || !running || seen[0].Running() {
		t.Errorf("the same table: %v; another: %v; the ledger: %v, running %t", same, other, reading, running)
	}
	s.isExact()
}

func TestTargetsSucceedOnTheirOwn(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.exec(`CREATE TABLE db.ids (id TINYINT) DUPLICATE KEY(id) DISTRIBUTED BY HASH(id) BUCKETS 1 PROPERTIES ("replication_num" = "1")`)
	three := func(j *configs.Job) {
		j.Targets[0].Where = "k < 4"
		j.Targets = append(j.Targets, configs.Target{Table: "db.ids", Columns: "id"}, configs.Target{Name: "rest", Table: table, Columns: sums.columns, Where: "k >= 4"})
	}
	s.add(days[0]) // its 4 ids fit a TINYINT
	s.loads(1, three)
	s.add(days[1])
	s.fails(nil, `target db.ids: column "id" of db.ids is TINYINT`, three)
	s.isExact()
	s.shows("SELECT count(*) FROM db.ids", "4")

	s.exec(`DROP TABLE db.ids; CREATE TABLE db.ids (id INT) DUPLICATE KEY(id) DISTRIBUTED BY HASH(id) BUCKETS 1 PROPERTIES ("replication_num" = "1")`)
	s.add(days[2])
	summary, err := s.run(three, func(j *configs.Job) { j.Targets = j.Targets[:2]; j.Targets[1].Reload = true })
	if err != nil || summary.RowsRead != 4+5+6 || summary.Targets[0].LoadedFiles != 1 || summary.Targets[1].Rows != 4+5+6 {
		t.Fatalf("got %+v, %v", summary, err)
	}
	s.loads(1, three)
	s.isExact()
}

// period runs a job that differs from day to day, and returns how many files it read.
func (s *trial) period(day string, job func(day string) []edit) int {
	s.t.Helper()
	summary, err := loaders.Run(s.t.Context(), s.edited(job(day)...), loaders.WithPeriod(day, s.edited(job("1970-01-01")...)))
	if err != nil {
		s.t.Fatal(err)
	}
	return summary.Files
}

func TestPeriodInTheDefinitionIsNoEdit(t *testing.T) {
	s := newTrial(t, duplicate, ranged)
	snapshot := func(day string) []edit {
		return []edit{func(j *configs.Job) { j.Targets[0].Columns = "dt=to_date('" + day + "'), k, id" }}
	}
	s.add(days[0]) // 4 rows
	read := []int{s.period(days[0], snapshot), s.period(days[1], snapshot), s.period(days[0], snapshot)}
	s.add(days[0]) // 5 rows
	if read = append(read, s.period(days[0], snapshot)); !slices.Equal(read, []int{1, 1, 0, 1}) {
		t.Errorf("read %v files", read)
	}
	s.shows("SELECT count(*) FROM db.t GROUP BY dt ORDER BY dt", "9 4")
}

func TestPeriodsShareFilesIfTheDefinitionIsTheSame(t *testing.T) {
	s := newTrial(t, sums, ranged)
	for _, day := range days {
		s.add(day)
		if read := s.period(day, func(string) []edit { return nil }); read != 1 {
			t.Errorf("%s read %d files", day, read)
		}
	}
	s.isExact()
}

func TestManyRunsLeaveNothingOpen(t *testing.T) {
	s := newTrial(t, sums, ranged)
	open := func() (int, int) {
		files, _ := os.ReadDir("/proc/self/fd")
		return len(files), runtime.NumGoroutine()
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // finalizers would close files
	s.loads(1, from(s.add(days[0])))
	files, goroutines := open()
	for range 40 {
		s.loads(1, from(s.add(days[0])))
	}
	if nowFiles, nowGoroutines := open(); nowFiles > files || nowGoroutines > goroutines+20 {
		t.Errorf("%d files and %d goroutines became %d and %d", files, goroutines, nowFiles, nowGoroutines)
	}
}
