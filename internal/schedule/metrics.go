package schedule

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/doris-etl/doris-etl/configs"
)

// totals are a job's counters. They outlast a reload.
type totals struct {
	read, rows, bytes, failures, retries atomic.Int64
	lastSuccess                          atomic.Int64 // in Unix seconds
}

// succeeded is called by one worker at a time.
func (t *totals) succeeded(at time.Time) { t.lastSuccess.Store(max(t.lastSuccess.Load(), at.Unix())) }

// jobMetrics have a value for each job. Prometheus keeps the label "job" for itself.
var jobMetrics = []struct {
	name, help string
	value      func(*worker) int64
}{
	{"last_success_timestamp_seconds", "When a period was last done, or 0.", func(w *worker) int64 { return w.totals.lastSuccess.Load() }},
	{"lag_seconds", "How long ago the oldest period ended that is due and not done, or 0.", (*worker).lag},
	{"periods_waiting", "Periods that wait for their input or their turn, or are running.", func(w *worker) int64 { return w.count("", Waiting, Running) }},
	{"periods_failed", "Periods whose last attempt failed.", func(w *worker) int64 { return w.count(Failed) }},
	{"periods_in_doubt", "Periods held up by a load whose outcome is in doubt.", func(w *worker) int64 { return w.count(InDoubt) }},
	{"rows_read_total", "Rows read from the input.", func(w *worker) int64 { return w.totals.read.Load() }},
	{"rows_total", "Rows loaded or written.", func(w *worker) int64 { return w.totals.rows.Load() }},
	{"bytes_total", "Bytes loaded or written.", func(w *worker) int64 { return w.totals.bytes.Load() }},
	{"failures_total", "Attempts that failed or ended in doubt.", func(w *worker) int64 { return w.totals.failures.Load() }},
	{"retries_total", "Attempts after a failure.", func(w *worker) int64 { return w.totals.retries.Load() }},
}

func (w *worker) count(states ...State) (n int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.open {
		if slices.Contains(states, e.state) {
			n++
		}
	}
	return n
}

func (w *worker) lag() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.open, func(e *entry) bool { return e.state != Done })
	if i < 0 {
		return 0
	}
	since := w.open[i].since
	if period := w.open[i].period; period.Unit != configs.NoUnit {
		since = period.End()
	}
	return int64(time.Since(since) / time.Second)
}

// metrics returns the page in Prometheus's text format.
func (d *Daemon) metrics() []byte {
	var page bytes.Buffer
	describe := func(name, help string) {
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		fmt.Fprintf(&page, "# HELP doris_etl_%[1]s %[2]s\n# TYPE doris_etl_%[1]s %[3]s\n", name, help, kind)
	}
	label := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	d.mu.Lock()
	defer d.mu.Unlock()
	describe("invalid_job_files", "Job files that could not be read at the last start or reload.")
	fmt.Fprintln(&page, "doris_etl_invalid_job_files", d.invalid)
	for _, m := range jobMetrics {
		describe(m.name, m.help)
		for _, name := range slices.Sorted(maps.Keys(d.workers)) {
			fmt.Fprintf(&page, "doris_etl_%s{job_name=\"%s\"} %d\n", m.name, label.Replace(strings.ToValidUTF8(name, "?")), m.value(d.workers[name]))
		}
	}
	return page.Bytes()
}

// Listen serves /healthz and /metrics until stop is called. An address without a
// host, such as "9464" or ":9464", is on loopback.
func (d *Daemon) Listen(address string) (stop func(), err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, configs.Invalid(fmt.Errorf("cannot listen at %q, which should be PORT or HOST:PORT", address))
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("cannot listen at %q: %w", address, err)
	}
	pages := http.NewServeMux()
	pages.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	pages.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(d.metrics()) // a scraper that has gone needs no answer
	})
	server := &http.Server{
		Handler: pages, ErrorLog: slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}
	d.Log.Info("listening", "address", listener.Addr().String())
	go func() { _ = server.Serve(listener) }() // it logs what it can survive, and ends with stop
	return func() { server.Close() }, nil
}
