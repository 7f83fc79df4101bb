package schedule

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/loaders"
)

const (
	day     = 24 * time.Hour
	nightly = "schedule: 0 2 * * *\nsource: {paths: '../events/{date}', wait_for: _SUCCESS}\n"
	toTable = "targets: {table: db.t, create_table: true, columns: \"dt='{date}', pv=count(*)\"}\n"
	toFile  = "targets: {output: '../out/{date}.csv', columns: 'pv=count(*)'}\n"
	totalOf = "SELECT dt, pv FROM db.t"
)

// publish writes a day of March, and its marker.
func (s *site) publish(day int, ids ...int64) {
	s.events(fmt.Sprintf("events/2200-03-%02d/%d.parquet", day, ids[0]), ids...)
	s.write(fmt.Sprintf("events/2200-03-%02d/_SUCCESS", day), "")
}

func TestAMarkerIsWaitedForUpToTheTimeoutAndStillTakenLater(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toTable+"wait_timeout: 2h")
		s.events("events/2200-03-09/half.parquet", 1)
		s.start()
		s.pass(119 * time.Minute)
		s.wantStatus("a 2200-03-09..2200-03-09 waiting")
		s.wantMetrics(`periods_waiting{job_name="a"} 1`, fmt.Sprint(`lag_seconds{job_name="a"} `, 12*3600+119*60))
		s.wantAlerts()

		s.pass(time.Hour)
		s.wantStatus("a 2200-03-09..2200-03-09 failed")
		s.wantMetrics(`periods_failed{job_name="a"} 1`, `last_success_timestamp_seconds{job_name="a"} 0`)
		s.publish(9, 2, 3)
		s.pass(time.Hour)
		s.wantRows(totalOf, "2200-03-09 3")
		s.wantAlerts("a 2200-03-09: failed")
		s.wantMetrics(`periods_failed{job_name="a"} 0`, `rows_read_total{job_name="a"} 3`, `rows_total{job_name="a"} 1`)
	})
}

func TestLookingBackEndsAndAsksDorisNothingUnlessFilesChange(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toTable+"look_back: 2")
		s.job("b", nightly+toFile+"look_back: 2")
		for day := 9; day < 14; day++ {
			s.publish(day, 1)
		}
		s.start()
		s.pass(3 * day) // the 12th is done, and the 10th has had its last look
		s.publish(10, 2)
		s.publish(11, 2)
		s.stop()
		s.pass(day) // downtime costs the 11th no look
		s.start()
		s.wantRows(totalOf, "2200-03-09 1", "2200-03-10 1", "2200-03-11 2", "2200-03-12 1", "2200-03-13 1")
		s.wantFile("out/2200-03-10.csv", "pv", "1")
		s.wantFile("out/2200-03-11.csv", "pv", "2")

		var requests atomic.Int64
		s.SetHook(func(doristest.Event) *doristest.Fault { requests.Add(1); return nil })
		s.check(os.RemoveAll(s.path("events/2200-03-12"))) // expired
		s.pass(15 * time.Hour)
		s.wantStatus("a 2200-03-09..2200-03-13 done", "a 2200-03-14..2200-03-14 waiting", "b 2200-03-09..2200-03-13 done", "b 2200-03-14..2200-03-14 waiting")
		if requests.Load() > 0 {
			t.Errorf("Doris got %d requests", requests.Load())
		}
	})
}

func TestRetriesBackOffAndABrokenPeriodHoldsUpNoOther(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toFile+"retries: 8\nstart: 2200-03-08")
		for day := 8; day < 20; day++ {
			s.publish(day, 1)
		}
		s.write("events/2200-03-08/broken.parquet", "not Parquet")
		s.start()
		s.pass(13 * time.Hour)
		var minutes []string
		for _, line := range s.logged("msg=failed") {
			at, err := time.Parse(time.RFC3339, strings.TrimPrefix(strings.Fields(line)[0], "time="))
			s.check(err)
			minutes = append(minutes, fmt.Sprint(at.Sub(future).Minutes()))
		}
		s.want("attempts", minutes, "0", "1", "3", "7", "15", "31", "63", "123", "183")
		s.wantMetrics(`retries_total{job_name="a"} 8`, `failures_total{job_name="a"} 9`)

		s.pass(8 * day)
		s.wantStatus("a 2200-03-08..2200-03-08 failed", "a 2200-03-09..2200-03-17 done")
		s.wantAlerts("a 2200-03-08: failed")
		s.check(os.Remove(s.path("events/2200-03-08/broken.parquet")))
		s.pass(day)
		s.wantStatus("a 2200-03-08..2200-03-08 failed", "a 2200-03-09..2200-03-18 done") // it was given up
		s.hangUp()
		s.wantStatus("a 2200-03-08..2200-03-18 done")
	})
}

func TestARewrittenDayIsReplacedByAnOverwriteAndRefusedByAnAppend(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+`targets:
  - {table: db.t, create_table: true, columns: "dt='{date}', pv=count(*)"}
  - {table: db.o, create_table: true, columns: "dt=to_date('{date}'), pv=count(*)", overwrite: "{date}"}`)
		s.publish(9, 1)
		s.publish(10, 1)
		s.start()
		s.check(os.RemoveAll(s.path("events/2200-03-09")))
		s.publish(9, 2, 3)
		s.pass(day)
		s.wantRows(totalOf, "2200-03-09 1", "2200-03-10 1")
		s.wantRows("SELECT dt, pv FROM db.o", "2200-03-09 2", "2200-03-10 1")
		s.wantAlerts("a 2200-03-09: failed")
		s.wantMetrics(`retries_total{job_name="a"} 0`)
	})
}

func TestALateFileDoesNotBringAnOlderSnapshotBack(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+`targets:
  - {table: db.t, create_table: true, columns: "dt='{date}', pv=count(*)", overwrite: all}
  - {output: ../latest.csv, columns: "dt='{date}', pv=count(*)"}`)
		for day := 9; day < 11; day++ {
			s.publish(day, 1)
		}
		s.start()
		s.pass(day)
		s.publish(9, 2)
		s.pass(day)
		s.wantRows(totalOf, "2200-03-10 1")
		s.wantFile("latest.csv", "dt,pv", "2200-03-10,1")
	})
}

func TestEachHourOfADaysFolderIsLoaded(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", `schedule: "@hourly"
start: 2200-03-10
source: {paths: "../events/{date}"}
where: id % 24 = {hour}
targets: {table: db.t, create_table: true, columns: "id, pv=count(*)"}`)
		s.publish(10, 24, 1, 11, 12)
		s.start()
		s.wantRows("SELECT id, pv FROM db.t", "24 1", "1 1", "11 1")
	})
}

func TestAJobWithoutPeriodsRunsAtEachTimeAndNotAtARestart(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", `schedule: "*/10 * * * *"
source: {paths: ../inbox, removed_once_loaded: true}
targets: {table: db.t, create_table: true, columns: "dt='all', pv=count(*)"}`)
		s.events("inbox/1.parquet", 1)
		s.start()
		s.events("inbox/2.parquet", 2)
		s.pass(time.Minute)
		s.stop()
		s.start()
		s.wantRows(totalOf, "all 1")
		s.pass(9 * time.Minute)
		s.wantRows(totalOf, "all 2")
		s.check(errors.Join(os.Remove(s.path("inbox/1.parquet")), os.Remove(s.path("inbox/2.parquet"))))
		s.pass(7 * time.Hour)
		s.wantStatus("a .. done")
		s.wantMetrics(fmt.Sprint(`last_success_timestamp_seconds{job_name="a"} `, time.Now().Unix()))
	})
}

func TestReloadKeepsTheOldJobOfAnInvalidFile(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toTable)
		s.job("gone", nightly+toFile)
		s.job("broken", "schedule: never")
		s.publish(9, 1)
		s.publish(10, 1)
		s.start()
		s.wantMetrics("invalid_job_files 1")

		s.job("a", nightly+"targets: {tabel: db.t}")
		s.job("broken", nightly+"targets: {output: '../mended-{date}.csv'}")
		s.write("jobs/0-copy.yaml", "name: a\n"+nightly+toFile)
		s.check(os.Remove(s.path("jobs/gone.yaml")))
		s.hangUp()
		s.pass(day)
		s.wantMetrics("invalid_job_files 2", `rows_total{job_name="a"} 2`)
		s.wantRows(totalOf, "2200-03-09 1", "2200-03-10 1")
		s.wantStatus("a 2200-03-09..2200-03-10 done", "broken 2200-03-09..2200-03-10 done", "gone 2200-03-09..2200-03-09 done", "gone 2200-03-10..2200-03-10 waiting")
		if len(s.logged(`did you mean \"table\"?`)) != 1 || len(s.logged("is also the name of")) != 1 {
			t.Error(s.logged("level=ERROR"))
		}
	})
}

func TestWithoutAValidJobTheDaemonDoesNotStart(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", "source: {paths: events}\n"+toFile)
		if err := s.newDaemon().Run(s.t.Context(), nil); !errors.Is(err, configs.ErrInvalid) || !strings.Contains(err.Error(), "has no schedule") {
			t.Error(err)
		}
	})
}

func TestTwoDaemonsAndARunByHandTakeTurns(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toTable)
		s.publish(9, 1)
		s.publish(10, 1)
		file, err := s.read(s.path("jobs/a.yaml"))
		s.check(err)
		byHand, err := Lock(s.t.Context(), file)
		s.check(err)
		ctx, cancel := context.WithCancel(s.t.Context())
		second := make(chan error)
		go func() { second <- s.newDaemon().Run(ctx, nil) }()
		s.start()
		s.pass(time.Hour)
		s.wantStatus()
		byHand.Unlock()

		// While one of them is held up in a load, nobody else gets in.
		held, release := make(chan bool), make(chan bool)
		var loads atomic.Int64
		s.SetHook(func(e doristest.Event) *doristest.Fault {
			if e.At == doristest.BeforeRedirect && loads.Add(1) == 1 {
				held <- true
				<-release
			}
			return nil
		})
		<-held
		if _, err := Lock(s.t.Context(), file); !errors.Is(err, loaders.ErrLocked) {
			t.Errorf("a run by hand got %v", err)
		}
		s.wantStatus("a 2200-03-09..2200-03-09 running")
		close(release)
		s.pass(day)
		cancel()
		s.check(<-second)
		s.wantRows(totalOf, "2200-03-09 1", "2200-03-10 1")
		s.wantAlerts()
	})
}

func TestALoadInDoubtIsShownAndToldAtOnce(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toTable)
		s.publish(9, 1)
		var lost atomic.Bool
		s.SetHook(func(e doristest.Event) *doristest.Fault {
			if e.At == doristest.AfterDecision || lost.Load() {
				lost.Store(true)
				return &doristest.Fault{}
			}
			return nil
		})
		s.start()
		for len(s.logged("level=ERROR")) == 0 {
			s.pass(time.Second)
		}
		s.wantStatus("a 2200-03-09..2200-03-09 in doubt")
		s.wantMetrics(`periods_in_doubt{job_name="a"} 1`)
		s.wantAlerts("a 2200-03-09: in doubt")
		s.SetHook(nil)
		s.pass(2 * time.Minute)
		s.wantStatus("a 2200-03-09..2200-03-09 done")
		s.wantRows(totalOf, "2200-03-09 1")
	})
}

func TestRunsShareOneBudget(t *testing.T) {
	turns := newTurns(256<<20, 4)
	first, releaseFirst, _ := turns.take(t.Context())
	second, releaseSecond, _ := turns.take(t.Context())
	if first != second || len(turns.slots) != cap(turns.slots) {
		t.Errorf("the budgets are %v and %v, and %d runs fit", first, second, cap(turns.slots))
	}
	releaseFirst()
	releaseSecond()
	if turns.budget != (loaders.Budget{}) {
		t.Error("an idle daemon keeps its buffers")
	}
}

func TestAJobThatIsLockedAtFirstOwesThePeriodsSince(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toFile)
		for day := 9; day < 12; day++ {
			s.publish(day, 1)
		}
		file, err := s.read(s.path("jobs/a.yaml"))
		s.check(err)
		backfill, err := Lock(s.t.Context(), file)
		s.check(err)
		s.start()
		s.pass(day)
		s.hangUp()
		s.stop()
		s.start()
		s.pass(day)
		backfill.Unlock()
		s.pass(2 * time.Minute)
		s.wantStatus("a 2200-03-09..2200-03-11 done")
	})
}

func TestAnOldPeriodIsRetriedAfterDowntimeAndLagsUntilItIsDone(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toFile+"retries: 2")
		s.start() // the 9th waits
		s.stop()
		for day := 9; day < 28; day++ {
			s.publish(day, 1)
		}
		s.write("events/2200-03-09/broken.parquet", "not Parquet")
		s.pass(8 * day)
		s.start()
		s.pass(time.Hour)
		s.wantMetrics(`retries_total{job_name="a"} 2`)

		s.pass(8*day - time.Hour)
		s.wantMetrics(`periods_failed{job_name="a"} 1`, fmt.Sprint(`lag_seconds{job_name="a"} `, (16*24+12)*3600))
		s.want("given up", []string{fmt.Sprint(len(s.logged("given up")))}, "1")
		s.check(os.Remove(s.path("events/2200-03-09/broken.parquet")))
		s.runByHand("2200-03-09")
		s.pass(day)
		s.wantMetrics(`periods_failed{job_name="a"} 0`, `lag_seconds{job_name="a"} 0`)
	})
}

func TestAPanicFailsOnlyItsOwnRun(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.job("a", nightly+toTable+"doris: {via: mysql}")
		s.job("b", nightly+toFile)
		s.publish(9, 1, 2)
		var broken atomic.Bool
		broken.Store(true)
		s.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := s.Dial(ctx, network, address)
			return panicky{conn, &broken}, err
		}
		s.start()
		s.pass(time.Second)
		s.wantStatus("a 2200-03-09..2200-03-09 failed", "b 2200-03-09..2200-03-09 done")
		s.want("stacks", []string{fmt.Sprint(len(s.logged("panicky.Write")))}, "1")
		broken.Store(false)
		s.pass(5 * time.Minute)
		s.wantRows(totalOf, "2200-03-09 2")
	})
}

// panicky is a connection that panics at the rows of a load, on the goroutine that sends them.
type panicky struct {
	net.Conn
	broken *atomic.Bool
}

func (p panicky) Write(data []byte) (int, error) {
	if p.broken.Load() && strings.Contains(string(data), "INSERT INTO `db`.`t`") {
		panic("out of range")
	}
	return p.Conn.Write(data)
}

func TestAMalformedAddressIsBadUsage(t *testing.T) {
	if _, err := new(Daemon).Listen("x"); !errors.Is(err, configs.ErrInvalid) {
		t.Error(err)
	}
}
