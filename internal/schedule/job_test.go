package schedule

import (
	"errors"
	"os"
	"testing"

	"github.com/doris-etl/doris-etl/configs"
)

func (s *site) runByHand(date string) {
	s.t.Helper()
	file, err := s.read(s.path("jobs/a.yaml"))
	s.check(err)
	period, _, err := file.Calendar.Parse(date)
	s.check(err)
	job, err := Lock(s.t.Context(), file)
	s.check(err)
	defer job.Unlock()
	_, err = job.Run(s.t.Context(), period, false)
	s.check(err)
}

func TestAnOutputHasTheIDsOfATableThatHasNothingToLoad(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+`targets:
  - {table: db.t, create_table: true, columns: "dt='{date}', users=to_bitmap(dict_id('Users', id))"}
  - {output: "../{date}.csv", columns: "id, dense=dict_id('users', id)"}`)
		s.publish(8, 80)
		s.publish(9, 90)
		for _, date := range []string{"2200-03-08", "2200-03-09", "2200-03-09"} {
			s.check(os.RemoveAll(s.path("state")))
			s.runByHand(date)
		}
		s.wantRows("SELECT dict_key, id FROM db.doris_etl_dict_users", "80 0", "90 1")
		s.wantFile("2200-03-09.csv", "id,dense", "90,1")
	})
}

func TestAnOlderPeriodLeavesAFileWhoseNameHasComeRound(t *testing.T) {
	for _, c := range []struct{ name, older, newer, file string }{
		{"{hour}", "2200-03-08T07", "2200-03-09T07", "07"},
		{"{date:%d}", "2200-01-31", "2200-03-31", "31"},
		{"{date:%m-%d}", "2199-03-09", "2200-03-09", "03-09"},
	} {
		simulate(t, future, func(s *site) {
			s.job("a", "source: {paths: ../events}\ntargets: {output: '../"+c.name+".csv', columns: \"dt='{date}'\"}")
			s.events("events/1.parquet", 1)
			s.runByHand(c.newer)
			s.runByHand(c.older)
			s.wantFile(c.file+".csv", "dt", c.newer[:len("2200-03-09")])
		})
	}
}

func TestScopesThatOverlapAreRefused(t *testing.T) {
	simulate(t, future, func(s *site) {
		for scope, refused := range map[string]bool{
			"{date-6}..{date}":                true,
			"{date:%Y-%m}-01..{date}":         true,
			"{date}T00..{date}T{hour}":        true,
			"p{date-7:%Y%m%d},p{date:%Y%m%d}": true,
			"{date}T00..{date}T11":            false,
			"2200-01-01..2200-12-31":          false,
			"a{date:%Y%m%d},b{date:%Y%m%d}":   false,
		} {
			s.job("a", nightly+"targets: {table: db.t, overwrite: '"+scope+"'}")
			file, err := s.read(s.path("jobs/a.yaml"))
			s.check(err)
			job, err := Lock(s.t.Context(), file)
			if err == nil {
				job.Unlock()
			}
			if files, _ := s.newDaemon().readAll(); errors.Is(err, configs.ErrInvalid) != refused || (len(files) == 0) != refused {
				t.Errorf("%s: the daemon has %d jobs, and a run got %v", scope, len(files), err)
			}
		}
	})
}
