package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

func TestLedgerScripts(t *testing.T) {
	runScripts(t, "testdata/ledger", commands{"forget": forgetLabels, "outage": outage, "meanwhile": meanwhile})
}

// forget has the cluster forget the labels of the database dw, and ends any outage.
func forgetLabels(ts *testscript.TestScript, _ bool, _ []string) {
	clusterOf(ts).SetHook(nil)
	clusterOf(ts).ForgetLabels("dw")
}

// outage has the cluster commit the next batch of rows, and then refuse everything.
func outage(ts *testscript.TestScript, _ bool, _ []string) {
	var down atomic.Bool
	clusterOf(ts).SetHook(func(e doristest.Event) *doristest.Fault {
		if down.Load() {
			return &doristest.Fault{Message: "Access denied"} // which no client retries
		}
		if e.At == doristest.AfterCommit && !strings.HasPrefix(e.Label, "etl_claim_") {
			down.Store(true)
			return &doristest.Fault{}
		}
		return nil
	})
}

// meanwhile FILE ARG... runs doris-etl while the next batch of rows waits for its
// commit, and writes what it prints, and its exit code, to a file.
func meanwhile(ts *testscript.TestScript, _ bool, args []string) {
	var done atomic.Bool
	path, cmd := ts.MkAbs(args[0]), exec.Command("doris-etl", args[1:]...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"XDG_STATE_HOME=" + ts.Getenv("XDG_STATE_HOME"), "DORIS_PASSWORD=" + ts.Getenv("DORIS_PASSWORD")}
	clusterOf(ts).SetHook(func(e doristest.Event) *doristest.Fault {
		if e.At == doristest.BeforeCommit && !strings.HasPrefix(e.Label, "etl_claim_") && !done.Swap(true) {
			output, _ := cmd.CombinedOutput()
			_ = os.WriteFile(path, fmt.Appendf(output, "exit %d\n", cmd.ProcessState.ExitCode()), 0o666) // the script reads it
		}
		return nil
	})
}

// visits is a folder that grows, and a table that counts its rows.
type visits struct {
	*testing.T
	*testcluster.Cluster
	dir  string
	rows int64
}

const visitsPerFile = 1500

func newVisits(t *testing.T) *visits {
	return &visits{T: t, dir: t.TempDir(), Cluster: testcluster.New(t,
		"CREATE TABLE visits (k BIGINT, pv BIGINT SUM, ids BIGINT SUM) AGGREGATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1"+testcluster.OneReplica)}
}

// addFile adds the next ids, so that the files together have those from 1 to v.rows.
func (v *visits) addFile() {
	rows := make([]struct{ ID int64 }, visitsPerFile)
	for i := range rows {
		v.rows++
		rows[i].ID = v.rows
	}
	dir := filepath.Join(v.dir, "in")
	if err := errors.Join(os.MkdirAll(dir, 0o777), parquet.WriteFile(filepath.Join(dir, fmt.Sprint(v.rows)), rows)); err != nil {
		v.Fatal(err)
	}
}

// load returns the command line that loads them, after the given start.
func (v *visits) load(start []string, flags ...string) *exec.Cmd {
	env := v.Env()
	line := slices.Concat(start, []string{"doris-etl", "load", "in", "--columns", "k=id % 500, pv=count(*), ids=sum(id)", "--table", v.Table("visits").String(),
		"--http", env["HTTP"], "--state-dir", "state", "--batch-size", "2KiB"}, flags)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = v.dir, append(os.Environ(), "DORIS_ETL_USER="+env["DORIS_ETL_USER"], "DORIS_PASSWORD="+env["DORIS_PASSWORD"])
	return cmd
}

func (v *visits) finish(flags ...string) {
	v.Helper()
	if output, err := v.load(nil, flags...).CombinedOutput(); err != nil {
		v.Fatalf("%v: %s", err, output)
	}
	v.Want(v, "SELECT sum(pv), sum(ids) FROM visits", []any{strconv.FormatInt(v.rows, 10), strconv.FormatInt(v.rows*(v.rows+1)/2, 10)})
}

func (v *visits) ways() map[string][]string {
	mysql := v.Env()["MYSQL"]
	return map[string][]string{
		"http alone": nil,
		"stream":     {"--mysql", mysql},
		"mysql":      {"--mysql", mysql, "--via", "mysql", "--timeout", "4s"}, // a fresh state folder waits out a lease
		"overwrite":  {"--mysql", mysql, "--overwrite", "all"},
	}
}

func TestKilledAtRandomMoments(t *testing.T) {
	rounds := 8
	if testing.Short() {
		rounds = 2
	}
	for _, way := range []string{"http alone", "stream", "mysql", "overwrite"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			v, random := newVisits(t), rand.New(rand.NewPCG(5, uint64(len(way))))
			flags := v.ways()[way]
			v.addFile()
			start := time.Now()
			v.finish(flags...)
			span, killed := time.Since(start), 0
			for range rounds {
				v.addFile()
				for range 2 {
					cmd := v.load(nil, flags...)
					if err := cmd.Start(); err != nil {
						t.Fatal(err)
					}
					timer := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = cmd.Process.Kill() })
					if cmd.Wait() != nil && !timer.Stop() {
						killed++
					}
					if way != "http alone" && random.IntN(3) == 0 {
						os.RemoveAll(filepath.Join(v.dir, "state"))
					}
				}
				v.finish(flags...)
			}
			t.Logf("%d of %d runs were killed", killed, 2*rounds)
		})
	}
}

// A limit on the size of files stands in for a full disk: a write fails, after a part of it.
func TestFullDisk(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs ulimit")
	}
	for _, way := range []string{"http alone", "mysql"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			for blocks := 0; ; blocks += 1 + blocks/3 {
				v := newVisits(t)
				v.addFile()
				flags := v.ways()[way]
				output, err := v.load([]string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, blocks), "sh"}, flags...).CombinedOutput()
				if err == nil && blocks > 0 {
					break
				}
				if text := string(output); !strings.Contains(text, "writing the ledger") || !strings.Contains(text, "file too large") {
					t.Fatalf("with %d blocks: %v: %s", blocks, err, text)
				}
				v.finish(flags...)
			}
		})
	}
}
