package schedule

import (
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

type usage struct{ heap, goroutines, files int }

func measure() usage {
	runtime.GC()
	runtime.GC() // pools are emptied by the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	files, _ := os.ReadDir("/dev/fd") // none are seen on Windows
	return usage{int(stats.HeapAlloc), runtime.NumGoroutine(), len(files)}
}

func TestAThousandRunsLeaveNothingBehind(t *testing.T) {
	if testing.Short() {
		t.Skip("makes a thousand runs")
	}
	simulate(t, future, func(s *site) {
		const hourly = "schedule: '@hourly'\nlook_back: 0\nsource: {paths: ../events}\n"
		s.job("table", hourly+`targets: {table: db.t, create_table: true, columns: "k=1, pv=count(*)", where: "{date:%Y%m%d}{hour} > 0"}`)
		s.job("file", hourly+`targets: {output: "../out/{hour}.csv", columns: "users=to_bitmap(id)"}`)
		s.events("events/1.parquet", 1, 2)
		s.start()
		// The stand-in shares the heap and remembers every load, so the daemon gets a new one now and then.
		hundredRuns := func(before int) usage {
			s.pass(50 * time.Hour)
			s.wantRows("SELECT pv FROM db.t", fmt.Sprint(2*(before+50)))
			s.Close()
			s.check(os.RemoveAll(s.path("state/ledger")))
			s.startCluster()
			s.log = nil
			return measure()
		}
		early := hundredRuns(1)
		late := early
		for range 9 {
			late = hundredRuns(0)
		}
		s.wantMetrics(`rows_total{job_name="table"} 501`, `rows_total{job_name="file"} 501`)
		t.Logf("after 100 runs %+v, after 1,000 %+v", early, late)
		if late.goroutines > early.goroutines || late.files > early.files || late.heap > early.heap+128<<10 {
			t.Error("it grows")
		}
	})
}

// An idle tick's cost is counted in allocations and requests, which do not depend on the machine's load.
func TestAnIdleTickIsCheapWithALargeLedger(t *testing.T) {
	simulate(t, future, func(s *site) {
		s.check(s.Exec(`CREATE TABLE db.t (k INT, pv BIGINT SUM) AGGREGATE KEY(k) PROPERTIES ("replication_num" = "1")`))
		s.write("jobs/shared.yaml", fmt.Sprintf("state_dir: ../state\ndoris: {http: %q}", s.URL()))
		const target = "schedule: '* * * * *'\ntargets: {table: db.t, columns: 'k=1, pv=count(*)'}\n"
		s.job("dated", target+"source: {paths: '../events/{date}'}")
		s.job("undated", target+"source: {paths: ../inbox}")
		s.publish(9, 1)
		s.events("inbox/1.parquet", 1)
		s.start()
		s.pass(5 * time.Minute)
		var loads atomic.Int64
		s.SetHook(func(e doristest.Event) *doristest.Fault {
			if e.At == doristest.BeforeRedirect {
				loads.Add(1)
			}
			return nil
		})
		tick := func() float64 { return testing.AllocsPerRun(5, func() { s.pass(time.Minute) }) }
		small := tick()

		histories, err := ledger.ReadAll(s.path("state"))
		s.check(err)
		l, err := ledger.Lock(s.path("state"), "db.t", histories[0].Addresses)
		s.check(err)
		for day := range 100 {
			files := make([]ledger.File, 1000)
			for i := range files {
				files[i] = ledger.File{Path: fmt.Sprintf("%s/old-%d/part-%05d.parquet", s.path("events"), day, i), Size: 1, Fingerprint: uint64(day*1000 + i)}
			}
			run := &ledger.Run{Key: ledger.Key{Job: "dated", Period: fmt.Sprint(day)}, Files: len(files)}
			s.check(l.Begin(s.t.Context(), run, files))
			run.State = ledger.Done
			s.check(l.Record(s.t.Context(), run))
		}
		l.Close()

		large := tick()
		t.Logf("a tick allocates %v times, and %v with 100,000 files in the ledger", small, large)
		if large > small+10_000 || loads.Load() > 0 {
			t.Errorf("that is too much, or there were %d loads", loads.Load())
		}
		s.wantRows("SELECT pv FROM db.t", "2")
		s.wantStatus("dated 2200-03-09..2200-03-09 done", "undated .. done")
	})
}
