package doris

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/memory"
)

const (
	stream = connector.StreamLoad
	mysql  = connector.MySQL
)

// fixture is a cluster with the table db.t, and a job for it.
type fixture struct {
	testing.TB
	*doristest.Cluster
	config connector.Config
	target Target
	rows   []*column.Vector
	random *rand.Rand
	state  string
	locked *Table
	files  int
}

func newFixture(t testing.TB, definition string) *fixture {
	cluster, err := doristest.Start(doristest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cluster.Close()
		if violations := cluster.Violations(); len(violations) > 0 {
			t.Errorf("Doris would have mishandled: %q", violations)
		}
	})
	const placement = ` DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("replication_num" = "1")`
	if err := cluster.Exec("CREATE DATABASE db; CREATE TABLE db.t " + definition + placement); err != nil {
		t.Fatal(err)
	}
	return &fixture{
		TB: t, Cluster: cluster, random: rand.New(rand.NewPCG(7, 8)),
		config: connector.Config{HTTP: []string{cluster.URL()}, MySQL: []string{cluster.MySQLAddr()}, RetryWait: time.Millisecond},
		target: Target{Table: connector.TableName{Database: "db", Table: "t"}},
		state:  t.TempDir(),
	}
}

func (f *fixture) column(name string, merge Merge, t column.Type, values ...any) {
	f.target.Columns = append(f.target.Columns, Column{name, t, merge})
	f.rows = append(f.rows, vector(t, values...))
}

// sequence gives the job the keys from 1 to n, for a table that shows each repeat.
func sequence(t *testing.T, n int) *fixture {
	f := newFixture(t, "(k INT NOT NULL) DUPLICATE KEY(k)")
	f.column("k", Plain, kind(column.Int64))
	for k := range n {
		f.rows[0].AppendWord(int64(k + 1))
	}
	return f
}

// open returns the sink for the rows of a file that is new to the table.
func (f *fixture) open(ctx context.Context) (*Sink, error) {
	if f.locked != nil {
		f.locked.Close()
	}
	table, err := Lock(ctx, f.target.Table, Options{Connection: f.config, StateDir: f.state, StateLasts: true, Budget: memory.NewBudget(1 << 20)})
	if err != nil {
		return nil, err
	}
	f.Cleanup(table.Close)
	f.locked, f.files = table, f.files+1
	if err := table.Attach(ctx); err != nil {
		return nil, err
	}
	if _, err := table.Recover(ctx); err != nil {
		return nil, err
	}
	load, err := table.Plan(ctx, ledger.Run{}, &ledger.Input{
		Files: []ledger.File{{Path: strconv.Itoa(f.files)}}, RemovedOnceLoaded: true,
		Fingerprint: func(int) (uint64, error) { return 0, nil }, Workers: 1,
	})
	if err != nil {
		return nil, err
	}
	return table.Open(ctx, load, f.target)
}

// fill opens a sink and writes the rows, in chunks of random sizes.
func (f *fixture) fill(ctx context.Context, via connector.Transport) (*Sink, error) {
	f.config.Transport = via
	s, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	f.Cleanup(s.Abort)
	encode := s.Encoder()
	for next, n := 0, f.rows[0].Len(); next < n; {
		picks := make([]uint32, min(1+f.random.IntN(column.BatchRows), n-next))
		for i := range picks {
			picks[i] = uint32(next + i)
		}
		next += len(picks)
		chunk := &column.Batch{Rows: len(picks)}
		for _, v := range f.rows {
			part := new(column.Vector)
			part.Select(v, picks)
			chunk.Columns = append(chunk.Columns, part)
		}
		if chunk, err = encode(chunk); err == nil {
			err = s.Write(chunk)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (f *fixture) run(via connector.Transport) (Report, error) {
	s, err := f.fill(f.Context(), via)
	if err != nil {
		return Report{}, err
	}
	err = s.Commit()
	return s.Report(), err
}

func (f *fixture) wantRun(via connector.Transport, sent int64) {
	f.Helper()
	report, err := f.run(via)
	if err != nil || report.Rows != sent {
		f.Fatalf("by %s: %+v, %v; want %d rows sent", via, report, err, sent)
	}
}

func (f *fixture) wantFailure(via connector.Transport, parts ...string) {
	f.Helper()
	_, err := f.run(via)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.Errorf("by %s the error is %v\nwant one with %q", via, err, part)
		}
	}
}

func (f *fixture) want(query string, want ...[]any) {
	f.Helper()
	result, err := f.Query(query)
	if err != nil {
		f.Fatal(err)
	}
	if diff := cmp.Diff(want, result.Rows); diff != "" {
		f.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

// batchRows returns the size of each transaction that the table has had.
func (f *fixture) batchRows() (rows []int) {
	for _, load := range f.Loads() {
		if load.Table == "t" {
			rows = append(rows, load.Rows)
		}
	}
	return rows
}

func byBoth(t *testing.T, test func(*testing.T, connector.Transport)) {
	for _, via := range []connector.Transport{stream, mysql} {
		t.Run(string(via), func(t *testing.T) {
			t.Parallel()
			test(t, via)
		})
	}
}

func TestEveryType(t *testing.T) {
	byBoth(t, func(t *testing.T, via connector.Transport) {
		f := newFixture(t, `(k TINYINT, b BOOLEAN, u LARGEINT, f FLOAT, g DOUBLE, m DECIMAL(9,2), d DATE, s DATETIME(3),
			c CHAR(4), x STRING, n INT, users BITMAP, uv HLL, unlisted INT NOT NULL DEFAULT "5") DUPLICATE KEY(k)`)
		f.column("K", Plain, kind(column.Int64), -128, 127)
		f.column("b", Plain, kind(column.Bool), 1, nil)
		f.column("u", Plain, kind(column.Uint64), -1, nil)
		f.column("f", Plain, kind(column.Float32), float64(float32(0.1)), nil)
		f.column("g", Plain, kind(column.Float64), -1.5e300, nil)
		f.column("m", Plain, column.Type{Kind: column.Decimal, Precision: 12, Scale: 4}, -5000, 1000000)
		f.column("d", Plain, kind(column.Date), day(1, 1, 1), nil)
		f.column("s", Plain, column.Type{Kind: column.DateTime, Scale: 6}, day(1970, 1, 1).Add(-time.Millisecond), nil)
		f.column("c", Plain, kind(column.Int32), -123, nil)
		f.column("x", Plain, kind(column.Binary), "\xff\n", "")
		f.column("n", Plain, kind(column.Null), nil, nil)
		f.column("users", Plain, kind(column.Binary), "\x01\x07\x00\x00\x00", "\x00")
		f.column("uv", Plain, kind(column.String), "AQEBAAAAAAAAAA==", "AA==")
		f.wantRun(via, 2)
		f.want("SELECT k, b, u, f, g, m, d, s, c, x, n, bitmap_to_string(users), hll_cardinality(uv), unlisted FROM db.t ORDER BY k",
			[]any{"-128", "1", "18446744073709551615", "0.1", "-1.5e+300", "-0.50", "0001-01-01", "1969-12-31 23:59:59.999", "-123", "\xff\n", nil, "7", "1", "5"},
			[]any{"127", nil, nil, nil, nil, "100.00", nil, nil, nil, "", nil, "", "0", "5"})
	})
}

func TestGroupsMergeAcrossRuns(t *testing.T) {
	f := newFixture(t, "(k VARCHAR(9), users BITMAP BITMAP_UNION, pv BIGINT SUM) AGGREGATE KEY(k)")
	f.target.Grouped = true
	f.column("k", Plain, kind(column.String), "a", nil)
	f.column("users", BitmapUnion, kind(column.Bitmap), "\x01\x07\x00\x00\x00", "\x00")
	f.column("pv", Sum, kind(column.Int64), 3, 1)
	f.wantRun(stream, 2)
	f.rows[1] = vector(kind(column.Bitmap), "\x01\x08\x00\x00\x00", "\x00")
	f.wantRun(mysql, 2)
	f.want("SELECT k, bitmap_to_string(users), pv FROM db.t ORDER BY pv", []any{nil, "", "2"}, []any{"a", "7,8", "6"})
}

func TestProblemsAreListedTogether(t *testing.T) {
	f := newFixture(t, `(k INT NOT NULL, dt DATE, city VARCHAR(9), n INT, users BITMAP BITMAP_UNION, uv HLL HLL_UNION,
		pv BIGINT SUM, low INT MAX, reach BIGINT SUM, note STRING REPLACE, tag INT MAX) AGGREGATE KEY(k, dt, city, n)`)
	f.target.Grouped = true
	f.column("dt", Plain, kind(column.DateTime))
	f.column("ctiy", Plain, kind(column.String))
	f.column("n", Sum, kind(column.Int64))
	f.column("users", Max, kind(column.Int64))
	f.column("uv", BitmapUnion, kind(column.Bitmap))
	f.column("pv", Sum, kind(column.Float64))
	f.column("PV", Sum, kind(column.Int64))
	f.column("low", Min, kind(column.Int32))
	f.column("reach", Finished, kind(column.Int64))
	f.column("tag", Plain, kind(column.Int32))
	f.wantFailure(stream,
		`"dt" is DATE, but the job gives DATETIME(0); drop the time`,
		`no column "ctiy"; did you mean "city"?`,
		`"n" is a key of the table`,
		`"users" is BITMAP, but the job gives BIGINT; build one with to_bitmap()`,
		`"uv" is HLL, but the job gives BITMAP`,
		`"pv" is BIGINT, but the job gives DOUBLE; convert it`,
		`two columns of the job go to "pv"`,
		`"low" is merged by MAX in the table, but the job's values merge by MIN`,
		`"reach" gets a finished value`,
		`"tag" is merged by MAX in the table, but is a key of the job`,
		`"k" is NOT NULL and has no default`,
		`"note" is REPLACE`)
}

func TestUniqueTableTakesOnlyPlainRows(t *testing.T) {
	f := newFixture(t, "(k INT, pv BIGINT) UNIQUE KEY(k)")
	f.column("k", Plain, kind(column.Int32), 1)
	f.column("pv", Plain, kind(column.Int64), 2)
	f.wantRun(stream, 1)
	f.target.Grouped, f.target.Columns[1].Merge = true, Sum
	f.wantFailure(stream, "UNIQUE KEY table")
}

func TestNothingIsSentBeforeCommit(t *testing.T) {
	byBoth(t, func(t *testing.T, via connector.Transport) {
		f := sequence(t, 20_005)
		ctx, cancel := context.WithCancel(t.Context())
		s, err := f.fill(ctx, via)
		if err != nil {
			t.Fatal(err)
		}
		cancel()
		if err := s.Commit(); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled commit: %v", err)
		}

		f.rows[0].AppendWord(1 << 31)
		f.wantFailure(via, `column "k" of db.t is INT, but 2147483648 is out of range`)
		f.rows[0] = vector(kind(column.Int64), 1, nil)
		f.wantFailure(via, `column "k" of db.t is NOT NULL`)
		f.rows[0] = vector(kind(column.Int64))
		f.wantRun(via, 0)
		if rows := f.batchRows(); len(rows) > 0 {
			t.Errorf("loads of %v rows", rows)
		}
	})
}

func TestStatementsAreCutByBytes(t *testing.T) {
	f := newFixture(t, "(k INT, v STRING) DUPLICATE KEY(k)")
	const statementBytes = 4 << 20
	third, tooLong := strings.Repeat("x", statementBytes/3), strings.Repeat("x", statementBytes+1)
	f.column("k", Plain, kind(column.Int32), 1, 2, 3, 4, 5)
	f.column("v", Plain, kind(column.String), third, third, third, tooLong, "")
	f.wantRun(mysql, 5)
	if diff := cmp.Diff([]int{2, 1, 1, 1}, f.batchRows()); diff != "" {
		t.Error(diff)
	}
}

func TestOpenReachesBothAddresses(t *testing.T) {
	f, stopped := sequence(t, 1), sequence(t, 1)
	stopped.Close()
	f.config.HTTP = stopped.config.HTTP
	if _, err := f.open(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot reach the frontend at http") {
		t.Errorf("got %v", err)
	}
}

func TestSessionSettings(t *testing.T) {
	f := sequence(t, 1)
	f.Inject(doristest.Fault{Match: "SET group_commit", Message: "Unknown system variable 'group_commit'"})
	f.wantRun(mysql, 1)
	f.SetHook(func(e doristest.Event) *doristest.Fault {
		if strings.HasPrefix(e.Request, "SET enable_insert_strict") {
			return &doristest.Fault{Message: "not allowed here"}
		}
		return nil
	})
	f.wantFailure(mysql, "says: not allowed here")
}

func BenchmarkEncode(b *testing.B) {
	f := newFixture(b, "(k DATE, page VARCHAR(64), id BIGINT, users BITMAP) DUPLICATE KEY(k)")
	var days, pages, ids, bitmaps []any
	for i := range column.BatchRows {
		days, pages = append(days, 20_000+i%30), append(pages, fmt.Sprint("/products/", i))
		ids, bitmaps = append(ids, i*1_000_003), append(bitmaps, "\x01\x07\x00\x00\x00")
	}
	f.column("k", Plain, kind(column.Date), days...)
	f.column("page", Plain, kind(column.String), pages...)
	f.column("id", Plain, kind(column.Int64), ids...)
	f.column("users", Plain, kind(column.Bitmap), bitmaps...)
	for _, via := range []connector.Transport{stream, mysql} {
		b.Run(string(via), func(b *testing.B) {
			s, err := f.fill(b.Context(), via)
			if err != nil {
				b.Fatal(err)
			}
			encode, rows := s.Encoder(), &column.Batch{Rows: column.BatchRows, Columns: f.rows}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := encode(rows); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Rows), "ns/row")
		})
	}
}
