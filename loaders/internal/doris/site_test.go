package doris_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

const table = "db.t"

var (
	tableName = connector.TableName{Database: "db", Table: "t"}
	days      = []string{"2026-03-01", "2026-03-02", "2026-03-03"}
)

// model is a kind of table, with the job that fills it and the query that shows it.
type model struct{ name, definition, columns, query string }

var (
	sums = model{
		"sums", "(dt DATE NOT NULL, k BIGINT, users BITMAP BITMAP_UNION, pv BIGINT SUM) AGGREGATE KEY(dt, k)",
		"dt=to_date(dt), k, users=to_bitmap(id), pv=count(*)", "dt, k, bitmap_to_string(users), pv",
	}
	unions = model{
		"unions", "(dt DATE NOT NULL, k BIGINT, users BITMAP BITMAP_UNION) AGGREGATE KEY(dt, k)",
		"dt=to_date(dt), k, users=to_bitmap(id)", "dt, k, bitmap_to_string(users)",
	}
	unique    = model{"unique", "(dt DATE NOT NULL, k BIGINT, id BIGINT) UNIQUE KEY(dt, k, id)", "dt=to_date(dt), k, id", "dt, k, id"}
	duplicate = model{"duplicate", "(dt DATE NOT NULL, k BIGINT, id BIGINT) DUPLICATE KEY(dt, k)", "dt=to_date(dt), k, id", "dt, k, id"}
)

// layout is a way to partition it.
type layout struct{ name, clause string }

var layouts = []layout{
	{"whole", ""},
	{"automatic", "AUTO PARTITION BY RANGE (date_trunc(dt, 'day')) ()"},
	{"range", `PARTITION BY RANGE (dt) (PARTITION p1 VALUES [('2026-03-01'), ('2026-03-02')),
		PARTITION p2 VALUES [('2026-03-02'), ('2026-03-03')), PARTITION p3 VALUES [('2026-03-03'), ('2026-03-04')))`},
	{"list", `PARTITION BY LIST (dt) (PARTITION p1 VALUES IN ('2026-03-01'), PARTITION p2 VALUES IN ('2026-03-02'), PARTITION p3 VALUES IN ('2026-03-03'))`},
}

type event struct {
	K  int64 `parquet:"k"`
	ID int64 `parquet:"id"`
}

// eventsOf returns the rows of file number n. No two files share an id.
func eventsOf(n int) (events []event) {
	for i := range 3 + n%7 {
		events = append(events, event{K: int64((n + i*i) % 9), ID: int64(100*n + i)})
	}
	return events
}

var contents sync.Map // by number

func contentOf(n int) []byte {
	if content, ok := contents.Load(n); ok {
		return content.([]byte)
	}
	var file bytes.Buffer
	must(parquet.Write(&file, eventsOf(n)))
	contents.Store(n, file.Bytes())
	return file.Bytes()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// site is a folder of days, and a cluster with a table for them.
type site struct {
	*doristest.Cluster
	model        model
	input, state string
	files        map[string][]int // by day
	made         int
}

func newSite(dir string, options doristest.Options, model model, layout layout) (*site, error) {
	cluster, err := doristest.Start(options)
	if err != nil {
		return nil, err
	}
	s := &site{Cluster: cluster, model: model, input: filepath.Join(dir, "events"), state: filepath.Join(dir, "state"), files: map[string][]int{}}
	return s, cluster.Exec("CREATE DATABASE db; CREATE TABLE db.t " + model.definition + " " + layout.clause +
		` DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("replication_num" = "1")`)
}

func (s *site) folder(day string) string { return filepath.Join(s.input, "dt="+day) }

// add gives a day one more file, and returns its path.
func (s *site) add(day string) string {
	s.made++
	s.files[day] = append(s.files[day], s.made)
	path := filepath.Join(s.folder(day), fmt.Sprintf("part-%d.parquet", s.made))
	must(os.MkdirAll(s.folder(day), 0o777))
	must(os.WriteFile(path, contentOf(s.made), 0o666))
	return path
}

func (s *site) remove(day string) {
	delete(s.files, day)
	must(os.RemoveAll(s.folder(day)))
}

// job returns the job that appends all days. Its pauses pass on the cluster's clock alone.
func (s *site) job() *configs.Job {
	return &configs.Job{
		Source: configs.Source{Paths: []string{s.input}}, Targets: []configs.Target{{Table: table, Columns: s.model.columns}}, StateDir: s.state,
		Doris: configs.Doris{HTTP: []string{s.URL()}, MySQL: []string{s.MySQLAddr()}, Adjust: func(c *connector.Config) {
			c.Dial = s.Dial
			c.Sleep = func(ctx context.Context, d time.Duration) error {
				s.Advance(d)
				return ctx.Err()
			}
		}},
	}
}

// want returns what the table must hold once it has each file once.
func (s *site) want() string {
	ids := map[string][]string{}
	for day, files := range s.files {
		for _, n := range files {
			for _, e := range eventsOf(n) {
				key := fmt.Sprint(day, " ", e.K)
				ids[key] = append(ids[key], strconv.FormatInt(e.ID, 10))
			}
		}
	}
	var rows []string
	for key := range maps.Keys(ids) {
		switch s.model.name {
		case sums.name:
			rows = append(rows, fmt.Sprint(key, " ", strings.Join(ids[key], ","), " ", len(ids[key]), "\n"))
		case unions.name:
			rows = append(rows, key+" "+strings.Join(ids[key], ",")+"\n")
		default:
			for _, id := range ids[key] {
				rows = append(rows, key+" "+id+"\n")
			}
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, "")
}

func (s *site) got() (string, error) {
	result, err := s.Query("SELECT " + s.model.query + " FROM db.t")
	if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range result.Rows {
		rows = append(rows, fmt.Sprintln(row...))
	}
	slices.Sort(rows)
	return strings.Join(rows, ""), nil
}

func (s *site) check() error {
	got, err := s.got()
	if want := s.want(); err == nil && got != want {
		return fmt.Errorf("%w: it has\n%sbut the files have\n%s", errWrongRows, got, want)
	}
	return err
}
