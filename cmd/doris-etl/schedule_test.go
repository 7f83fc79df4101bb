//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

func TestTheDaemonAsAProcess(t *testing.T) {
	cluster, dir, input := testcluster.NewDouble(t, doristest.Options{}), t.TempDir(), writeZeros(t, 2, 5)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// Each job has been due since New Year, so it runs at once.
	writeJob := func(name, target string) {
		check(os.WriteFile(filepath.Join(dir, name+".yaml"), fmt.Appendf(nil, "name: %s\nschedule: '@yearly'\nsource: {paths: %q}\ntargets: %s", name, input, target), 0o600))
	}
	writeJob("good", "{table: db.good, create_table: true, columns: 'n, pv=count(*)'}")
	writeJob("bad", "{output: bad.csv, columns: missing}")
	alerts := make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		alerts <- r.URL.Path + " " + string(body)
	}))
	defer webhook.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "doris-etl", args...)
		cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+dir, "GORACE=atexit_sleep_ms=0", "DORIS_ETL_WEBHOOK="+webhook.URL+"/t0ken", "DORIS_ETL_USER=etl",
			"DORIS_PASSWORD=s3cret", "DORIS_ETL_HTTP="+cluster.Double.URL(), "DORIS_ETL_MYSQL="+cluster.Double.MySQLAddr())
		return cmd
	}
	daemon := command("schedule", dir, "--listen", "0", "--log-format", "json")
	stderr, err := daemon.StderrPipe()
	check(errors.Join(err, daemon.Start()))
	lines, seen, said := bufio.NewScanner(stderr), map[string]map[string]any{}, ""
	await := func(message, job string) map[string]any {
		t.Helper()
		for seen[message+job] == nil {
			var entry map[string]any
			if !lines.Scan() || json.Unmarshal(lines.Bytes(), &entry) != nil {
				t.Fatalf("no %q for %q in:\n%s%s", message, job, said, lines.Text())
			}
			name, _ := entry["job"].(string)
			seen[fmt.Sprint(entry["msg"])+name], said = entry, said+lines.Text()+"\n"
		}
		return seen[message+job]
	}
	want := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) || strings.Contains(text, "s3cret") {
				t.Errorf("no %s, or a password, in:\n%s", part, text)
			}
		}
	}
	address := await("listening", "")["address"].(string)
	get := func(path string) string {
		response, err := http.Get("http://" + address + path)
		check(err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		check(err)
		return string(page)
	}
	want(address, "127.0.0.1:")
	want(get("/healthz"), "ok")

	await("done", "good")
	cluster.Want(t, "SELECT pv FROM good", []any{"10"})
	select {
	case alert := <-alerts:
		want(alert, "/t0ken ", `"job":"bad"`, `"state":"failed"`, "missing")
	case <-ctx.Done():
		t.Fatal("the webhook was not called")
	}
	want(get("/metrics"), `doris_etl_rows_read_total{job_name="good"} 10`, `doris_etl_periods_failed{job_name="bad"} 1`)
	status, err := command("status").Output()
	check(err)
	want(string(status), "Job bad (@yearly UTC): 1 failed", "Job good (@yearly UTC): 1 done")

	// A hangup brings in a job, whose load is then held up.
	held, release := make(chan bool, 1), make(chan bool)
	cluster.Double.SetHook(func(e doristest.Event) *doristest.Fault {
		if e.At == doristest.BeforeCommit && strings.HasPrefix(e.Label, "etl_slow_") {
			held <- true
			<-release
		}
		return nil
	})
	writeJob("slow", "{table: db.slow, create_table: true, columns: 'n, pv=count(*)'}")
	writeJob("good", "{tabel: db.good}")
	check(daemon.Process.Signal(syscall.SIGHUP))
	want(fmt.Sprint(await("invalid job file", "")), "tabel")
	select {
	case <-held:
	case <-ctx.Done():
		t.Fatal("the new job did not run")
	}
	want(get("/metrics"), "doris_etl_invalid_job_files 1", `doris_etl_rows_read_total{job_name="good"} 10`)
	byHand := command("run", filepath.Join(dir, "slow.yaml"))
	if output, _ := byHand.CombinedOutput(); byHand.ProcessState.ExitCode() != exitLocked {
		t.Errorf("a run beside the daemon's ended with %v: %s", byHand.ProcessState, output)
	}

	// The daemon ends cleanly in mid-load, and the next run loads the rows once.
	check(daemon.Process.Signal(syscall.SIGTERM))
	await("stopping", "")
	cluster.Double.SetHook(nil)
	close(release)
	_, _ = io.Copy(io.Discard, stderr)
	check(daemon.Wait())
	check(command("run", filepath.Join(dir, "slow.yaml")).Run())
	cluster.Want(t, "SELECT pv FROM slow", []any{"10"})
	if want(said, "reloading"); strings.Contains(said, "t0ken") {
		t.Errorf("the log has the webhook's address:\n%s", said)
	}
}
