package doris_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/loaders"
)

// flat is a table whose input has no folders: the 4 rows of file 1 are of the first
// day, and the 5 of file 2 of the second.
var flat = model{
	definition: duplicate.definition,
	columns:    "dt=to_date(if(id < 200, '2026-03-01', '2026-03-02')), k, id",
}

func (s *trial) write(name string, n int) string {
	path := filepath.Join(s.input, name)
	must(os.MkdirAll(s.input, 0o777))
	must(os.WriteFile(path, contentOf(n), 0o666))
	return path
}

func TestOverwriteOfOneDayRetiresNoOtherDaysFile(t *testing.T) {
	for name, repair := range map[string]func(s *trial){
		"pattern": func(*trial) {},
		"file":    func(s *trial) { s.loads(1, from(filepath.Join(s.input, "0301-b")), replacing(days[0])) },
		"filter":  func(s *trial) { s.loads(2, where("id < 200"), replacing(days[0])) },
		"reload":  func(s *trial) { s.loads(1, from(filepath.Join(s.input, "0301-*")), reloading) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newTrial(t, flat, ranged)
			old := []string{s.write("0301-a", 1), s.write("0302-a", 2)}
			s.loads(2)
			must(errors.Join(os.Remove(old[0]), os.Remove(old[1])))
			s.write("0301-b", 1)
			s.write("0302-b", 2)
			repair(s)
			s.loads(1, from(filepath.Join(s.input, "0301-*")), replacing(days[0]), reloading)
			s.fails(loaders.ErrRefused, "0302-a is gone since run 1")
			s.loads(1, from(filepath.Join(s.input, "0302-*")), replacing(days[1]))
			s.shows("SELECT count(*) FROM db.t GROUP BY dt ORDER BY dt", "4 5")
			s.write("0302-late", 3)
			s.loads(1)
		})
	}
}

func TestOverwriteOfOneDayBearsOnItsHours(t *testing.T) {
	for _, night := range []struct{ period, scope string }{{days[0], days[0]}, {days[0], "p1"}, {days[1], "20260228..20260302"}} {
		s := newTrial(t, duplicate, ranged)
		hourly := func(hour string) []edit { return []edit{named("hourly"), where("dt <= '" + hour[:10] + "'")} }
		nightly := func(day string) []edit {
			return []edit{named("nightly"), where("dt <= '" + day + "' AND k >= 0"), replacing(night.scope)}
		}
		const hour = "2026-03-01T05"
		s.add(days[0])
		s.period(hour, hourly)
		s.add(days[0]) // late
		s.period(night.period, nightly)
		_, err := loaders.Run(t.Context(), s.edited(hourly(hour)...), loaders.WithPeriod(hour, s.edited(hourly("1970-01-01T00")...)))
		if !errors.Is(err, loaders.ErrRefused) {
			t.Errorf("after %v: %v", night, err)
		}
		s.isExact()
	}
}

func TestPeriodsThatGiveOneDefinitionShareFiles(t *testing.T) {
	for _, c := range []struct {
		periods []string
		suffix  string // makes a date of what they share
	}{{days, "-01"}, {[]string{"2026-03-01T05", "2026-03-01T06"}, ""}} {
		s := newTrial(t, duplicate, ranged)
		job := func(period string) []edit {
			date := period[:len(days[0])-len(c.suffix)] + c.suffix
			return []edit{func(j *configs.Job) { j.Targets[0].Columns = "dt=to_date('" + date + "'), k, id" }}
		}
		for _, period := range c.periods {
			s.add(days[0])
			if read := s.period(period, job); read != 1 {
				t.Errorf("%s read %d files", period, read)
			}
		}
		s.isExact()
	}
}

func TestReloadBringsBackOnlyItsOwnRows(t *testing.T) {
	s := newTrial(t, sums, ranged)
	a, b := from(s.add(days[0])), from(s.add(days[0]))
	s.loads(1, a)
	s.loads(1, b, named("b"))
	s.loads(1, from(s.add(days[1])), named("c"))
	s.exec("TRUNCATE TABLE db.t PARTITION (p1)")
	s.loads(1, a, reloading)
	s.loads(0, a)
	s.fails(loaders.ErrRefused, "its partition p1 has been emptied", b, named("b"))
	s.loads(1, b, named("b"), reloading)
	s.loads(0, b, named("b"))
	s.isExact()
}

// wrapping passes each of the job's connections through a function.
func (s *trial) wrapping(wrap func(net.Conn) net.Conn) edit {
	return func(j *configs.Job) {
		usual := j.Doris.Adjust
		j.Doris.Adjust = func(c *connector.Config) {
			usual(c)
			c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := s.Dial(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return wrap(conn), nil
			}
		}
	}
}

func TestOverwriteKeepsFileLoadedSinceItsListing(t *testing.T) {
	s := newTrial(t, sums, ranged)
	s.add(days[0])
	load := sync.OnceFunc(func() {
		s.add(days[0])
		if _, err := s.run(elsewhere); err != nil {
			t.Error(err)
		}
	})
	overtaken := s.wrapping(func(conn net.Conn) net.Conn { // after the listing, and before the ledger is read
		load()
		return conn
	})
	s.fails(loaders.ErrLocked, "part-2.parquet after the input was listed", replacing(days[0]), overtaken)
	s.isExact()
	s.loads(2, replacing(days[0]))
	s.isExact()
}

func TestShardedOverwriteKnowsItsPaths(t *testing.T) {
	s := newTrial(t, duplicate, ranged)
	s.add(days[0])
	s.loads(1)
	s.rewrite(days[0])
	job := s.edited(from(filepath.Join(s.input, "*", "part-*")), replacing(days[0]))
	work := t.TempDir()
	_, err := loaders.PlanShards(t.Context(), job, loaders.Sharding{Folder: work, Shards: 1})
	must(err)
	shards, err := loaders.OpenShards(t.Context(), work, "", job)
	must(err)
	_, err = shards.Run(t.Context(), 0)
	must(err)
	_, err = shards.Finish(t.Context())
	must(err)
	s.add(days[0])
	s.loads(1) // the lost file is no worry now
	s.isExact()
}

// caseBlind makes a cluster take db.T for db.t.
type caseBlind struct{ net.Conn }

func (c caseBlind) Write(p []byte) (int, error) {
	for _, name := range []string{"`T`", "/T/"} {
		p = bytes.ReplaceAll(p, []byte(name), []byte(strings.ToLower(name)))
	}
	return c.Conn.Write(p)
}

func TestTableHasOneSpelling(t *testing.T) {
	upper := func(j *configs.Job) { j.Targets[0].Table = "db.T" }
	for want, way := range map[string]edit{"as Doris lists it: db.t": byMySQL, "db.t has been loaded, and may be the same": overHTTP} {
		s := newTrial(t, sums, ranged)
		s.add(days[0])
		s.loads(1, way)
		s.fails(loaders.ErrRefused, want, way, upper, s.wrapping(func(conn net.Conn) net.Conn { return caseBlind{conn} }))
		s.isExact()
	}

	s := newTrial(t, sums, ranged) // where case counts
	s.exec("CREATE TABLE db.T LIKE db.t")
	s.add(days[0])
	s.loads(1)
	s.loads(1, upper)
	s.isExact()
}

func TestLabelOfLostLedgerProvesNothing(t *testing.T) {
	for _, word := range []string{"reload", "absent", "loaded"} {
		s := newTrial(t, sums, ranged)
		s.add(days[0])
		s.loads(1, overHTTP)
		must(os.RemoveAll(s.state))
		if word != "loaded" {
			s.exec("TRUNCATE TABLE db.t")
		}
		for range 2 {
			s.fails(loaders.ErrInDoubt, "use --reload", overHTTP)
		}
		if word == "reload" {
			s.loads(1, overHTTP, reloading)
		} else if _, err := loaders.Settle(t.Context(), s.edited(overHTTP), table, word); err != nil {
			t.Fatal(err)
		}
		if word == "absent" {
			s.loads(1, overHTTP)
		}
		s.loads(0, overHTTP)
		s.isExact()
	}
}

func TestDorisOverrulesTheOperator(t *testing.T) {
	s := newTrial(t, sums, ranged, doristest.Options{Version: "2.1.5", Privileges: []string{"SELECT", "LOAD", "CREATE"}})
	s.add(days[0])
	restore := s.cutOff(atBatch(doristest.BeforeBegin, "_1"))
	s.fails(loaders.ErrInDoubt, "may or may not", byMySQL)
	restore()
	s.fails(loaders.ErrInDoubt, "with --http it does", func(j *configs.Job) { j.Doris.HTTP = nil })
	if _, err := loaders.Settle(t.Context(), s.job(), table, "loaded"); err == nil || !strings.Contains(err.Error(), "as Doris can now tell") {
		t.Errorf("got %v", err)
	}
	s.loads(1)
	s.isExact()
}
