package doristest_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

const (
	user     = "etl"
	password = "p@ss:w/rd"
	oneCopy  = ` PROPERTIES ("replication_num" = "1")`
)

// A cluster holds the table dw.t, and fails its test if it ends with violations
// that the test did not ask about.
type cluster struct {
	*doristest.Cluster
	t    testing.TB
	seen int // violations
}

func start(t testing.TB) *cluster { return startVersion(t, "") }

func startVersion(t testing.TB, version string) *cluster {
	return startWith(t, doristest.Options{Version: version})
}

// frozen is a clock that only Advance moves. It stands on a Monday.
func frozen() time.Time { return time.Date(2026, 1, 19, 12, 0, 0, 0, time.UTC) }

func startWith(t testing.TB, opts doristest.Options) *cluster {
	t.Helper()
	opts.User, opts.Password, opts.Now = user, password, frozen
	started, err := doristest.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{Cluster: started, t: t}
	t.Cleanup(func() {
		c.Close()
		c.wantViolation("")
	})
	c.want(`CREATE DATABASE dw;
		CREATE TABLE dw.t (k VARCHAR(4) NOT NULL, n INT SUM, b BITMAP BITMAP_UNION, h HLL HLL_UNION)
		AGGREGATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2`+oneCopy, "")
	return c
}

// want runs SQL and checks its rows, written as "a 1|b NULL", or its error,
// written as "error: " and a part of the text.
func (c *cluster) want(sql, want string) {
	c.t.Helper()
	result, err := c.Query(sql)
	if part, ok := strings.CutPrefix(want, "error: "); ok {
		wantError(c.t, err, part)
		return
	}
	if err != nil {
		c.t.Fatalf("%.300s: %v", sql, err)
	}
	var rows []string
	for _, row := range result.Rows {
		rows = append(rows, strings.ReplaceAll(strings.TrimSuffix(fmt.Sprintln(row...), "\n"), "<nil>", "NULL"))
	}
	if got := strings.Join(rows, "|"); got != want {
		c.t.Errorf("%.300s\n got %q\nwant %q", sql, got, want)
	}
}

func (c *cluster) wantRows(want string) {
	c.t.Helper()
	c.want("SELECT k, n FROM dw.t ORDER BY k", want)
}

// wantViolation checks that there is one new violation, with the given text in
// it, or none if the text is empty.
func (c *cluster) wantViolation(part string) {
	c.t.Helper()
	fresh := c.Violations()[c.seen:]
	c.seen += len(fresh)
	if len(fresh) != min(len(part), 1) || part != "" && !strings.Contains(fresh[0], part) {
		c.t.Errorf("violations %q, want %q", fresh, part)
	}
}

func (c *cluster) wantStates(want string) {
	c.t.Helper()
	var states []string
	for _, load := range c.Loads() {
		states = append(states, string(load.State))
	}
	if got := strings.Join(states, " "); got != want {
		c.t.Errorf("states %q, want %q", got, want)
	}
}

// wantColumns checks some columns of a statement's result, named in titles.
func (c *cluster) wantColumns(sql, titles, want string) {
	c.t.Helper()
	result := must(c.Query(sql))
	var rows []string
	for _, row := range result.Rows {
		var cells []string
		for title := range strings.FieldsSeq(titles) {
			cells = append(cells, fmt.Sprint(row[slices.Index(result.Columns, title)]))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	if got := strings.Join(rows, "|"); got != want {
		c.t.Errorf("%s\n got %q\nwant %q", sql, got, want)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error %v, want one with %q", err, part)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestVersions(t *testing.T) {
	startVersion(t, "2.1.7").want("SELECT @@version_comment", "Doris version doris-2.1.7-rc01-doristest")
	start(t).want("SELECT @@version_comment LIMIT 1", "doris version doris-4.0.0-rc01-doristest")
	for version, want := range map[string]string{"1.2.7": "oldest", "2.1": "form", "3.0.1-rc": "form"} {
		_, err := doristest.Start(doristest.Options{Version: version})
		wantError(t, err, want)
	}
}

func TestImpossibleOptions(t *testing.T) {
	for want, opts := range map[string]doristest.Options{
		"cloud mode before": {Cloud: true, Version: "2.1.7"},
		"TLS without":       {TLS: true, InProcess: true},
		`privilege "load"`:  {Privileges: []string{"load"}},
	} {
		_, err := doristest.Start(opts)
		wantError(t, err, want)
	}
}

func TestOneWinnerForEachLabel(t *testing.T) {
	c := start(t)
	db := c.open("")
	var clients sync.WaitGroup
	for i := range 80 {
		label := fmt.Sprint("l", i/4)
		clients.Go(func() {
			if i%2 == 0 {
				c.load("a\t1\t7", headers{"label": label, "columns": "k,n,x,b=to_bitmap(x)"})
			} else if _, err := db.Exec("INSERT INTO t WITH LABEL " + label + " (k, n, b) VALUES ('a', 1, to_bitmap(7))"); err != nil {
				wantError(t, err, "has already been used")
			}
		})
	}
	clients.Wait()
	c.want("SELECT k, n, bitmap_count(b) FROM dw.t", "a 20 1")
}

func TestCloseEndsOpenRequests(t *testing.T) {
	c := start(t)
	idle := must(net.Dial("tcp", c.MySQLAddr()))
	defer idle.Close()
	c.openLoad("open")
	c.Close()
	c.wantStates("ABORTED")
}
