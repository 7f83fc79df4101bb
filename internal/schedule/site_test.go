package schedule

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/spf13/pflag"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

// site is a folder of jobs and data, a cluster and a daemon, inside a synctest bubble.
type site struct {
	*doristest.Cluster
	t   *testing.T
	dir string
	// dial, unless it is nil, takes the place of the cluster's.
	dial func(ctx context.Context, network, address string) (net.Conn, error)

	daemon *Daemon
	reload chan os.Signal
	cancel func()
	ended  chan error

	mu     sync.Mutex
	log    []string
	alerts []map[string]string
}

// future is a time at which every file on the real disk is old enough to have a stamp.
var future = time.Date(2200, 3, 10, 12, 0, 0, 0, time.UTC)

func simulate(t *testing.T, start time.Time, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(start))
		s := &site{t: t, dir: t.TempDir()}
		s.startCluster()
		defer func() { s.Close() }()
		defer s.stop()
		s.write("jobs/shared.yaml", fmt.Sprintf("state_dir: ../state\ndoris: {http: %q, mysql: %q}", s.URL(), s.MySQLAddr()))
		test(s)
		if violations := s.Violations(); len(violations) > 0 {
			t.Error(violations)
		}
	})
}

func (s *site) startCluster() {
	var err error
	s.Cluster, err = doristest.Start(doristest.Options{InProcess: true})
	s.check(err)
	s.check(s.Exec("CREATE DATABASE db"))
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	s.check(os.WriteFile(s.path(name), []byte(content), 0o666))
}

func (s *site) job(name, settings string) {
	s.write("jobs/"+name+".yaml", "name: "+name+"\ninclude: shared.yaml\n"+settings)
}

// events writes a file with a row for each id.
func (s *site) events(name string, ids ...int64) {
	type event struct {
		ID int64 `parquet:"id"`
	}
	var rows []event
	for _, id := range ids {
		rows = append(rows, event{id})
	}
	var file strings.Builder
	s.check(parquet.Write(&file, rows, parquet.PageBufferSize(1024), parquet.WriteBufferSize(0)))
	s.write(name, file.String())
}

func (s *site) read(path string) (*configs.File, error) {
	file, err := configs.ReadFile(path, new(pflag.FlagSet))
	if err == nil {
		file.Doris.Adjust = func(c *connector.Config) {
			if c.Dial = s.Dial; s.dial != nil {
				c.Dial = s.dial
			}
		}
	}
	return file, err
}

func (s *site) newDaemon() *Daemon {
	webhook, err := NewWebhook("http://127.0.0.1/token")
	s.check(err)
	webhook.client.Transport = s
	return &Daemon{Paths: []string{s.path("jobs")}, Read: s.read, Memory: 512 << 20, Parallel: 4, Webhook: webhook, Log: slog.New(slog.NewTextHandler(s, nil))}
}

func (s *site) start() {
	ctx, cancel := context.WithCancel(s.t.Context())
	s.daemon, s.cancel, s.reload, s.ended = s.newDaemon(), cancel, make(chan os.Signal), make(chan error)
	go func() { s.ended <- s.daemon.Run(ctx, s.reload) }()
	synctest.Wait()
}

func (s *site) stop() {
	if s.daemon != nil {
		s.cancel()
		s.check(<-s.ended)
		s.daemon = nil
	}
}

func (s *site) hangUp() {
	s.reload <- syscall.SIGHUP
	synctest.Wait()
}

func (s *site) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Write takes a line of the log, of which it keeps the last thousand.
func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log[max(len(s.log)-999, 0):], string(line))
	return len(line), nil
}

func (s *site) logged(text string) (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.log), func(line string) bool { return !strings.Contains(line, text) })
}

// RoundTrip takes a call of the webhook.
func (s *site) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var alert map[string]string
	err := json.NewDecoder(request.Body).Decode(&alert)
	s.alerts = append(s.alerts, alert)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(""))}, err
}

func (s *site) want(what string, got []string, want ...string) {
	s.t.Helper()
	if diff := cmp.Diff(strings.Join(want, "\n"), strings.Join(got, "\n")); diff != "" {
		s.t.Errorf("at %v, %s (-want +got):\n%s\nerrors:\n%s", time.Now().UTC(), what, diff, s.logged("level=ERROR"))
	}
}

func (s *site) wantAlerts(want ...string) {
	s.t.Helper()
	var got []string
	s.mu.Lock()
	for _, alert := range s.alerts {
		got = append(got, strings.TrimPrefix(alert["text"], "doris-etl: "))
	}
	s.mu.Unlock()
	s.want("alerts", got, want...)
}

func (s *site) wantRows(query string, want ...string) {
	s.t.Helper()
	result, err := s.Query(query)
	s.check(err)
	var got []string
	for _, row := range result.Rows {
		got = append(got, strings.TrimSpace(fmt.Sprintln(row...)))
	}
	slices.Sort(got)
	s.want(query, got, slices.Sorted(slices.Values(want))...)
}

func (s *site) wantStatus(want ...string) {
	s.t.Helper()
	jobs, err := ReadAll(s.path("state"))
	s.check(err)
	var got []string
	for _, job := range jobs {
		for _, span := range job.Spans {
			got = append(got, fmt.Sprint(job.Name, " ", span.First, "..", span.Last, " ", span.State))
		}
	}
	s.want("status", got, want...)
}

func (s *site) wantMetrics(want ...string) {
	s.t.Helper()
	page := string(s.daemon.metrics())
	for _, line := range want {
		if !strings.Contains(page, "\ndoris_etl_"+line+"\n") {
			s.t.Errorf("at %v, no %s in:\n%s", time.Now().UTC(), line, page)
		}
	}
}

func (s *site) wantFile(name string, want ...string) {
	s.t.Helper()
	content, err := os.ReadFile(s.path(name))
	s.check(err)
	s.want(name, strings.Fields(string(content)), want...)
}
