package connector_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

const (
	password  = "p@ss:w/rd%?# é"
	placement = ` DISTRIBUTED BY RANDOM BUCKETS 1 PROPERTIES ("replication_num" = "1")`
	numbers   = "CREATE TABLE db.t (n INT) DUPLICATE KEY(n)" + placement
)

// site is a cluster with one way of reaching it.
type site struct {
	*doristest.Cluster
	config connector.Config
}

// everywhere runs a test by each transport alone, on the oldest and the newest release.
func everywhere(t *testing.T, ddl string, test func(*testing.T, site)) {
	for _, version := range []string{"2.1.5", "4.0.0"} {
		for _, transport := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
			t.Run(version+"/"+string(transport), func(t *testing.T) {
				t.Parallel()
				s := start(t, version, ddl)
				if transport == connector.MySQL {
					s.config.HTTP = nil
				} else {
					s.config.MySQL = nil
				}
				test(t, s)
			})
		}
	}
}

func start(t *testing.T, version, ddl string) site {
	cluster, err := doristest.Start(doristest.Options{Password: password, Version: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cluster.Close()
		if violations := cluster.Violations(); len(violations) > 0 {
			t.Errorf("Doris would have mishandled: %q", violations)
		}
	})
	if err := cluster.Exec("CREATE DATABASE db; " + ddl); err != nil {
		t.Fatal(err)
	}
	return site{cluster, connector.Config{HTTP: []string{cluster.URL()}, MySQL: []string{cluster.MySQLAddr()}, Password: password}}
}

func (s site) loader(t *testing.T, name string, columns ...string) *connector.Loader {
	t.Helper()
	client := newClient(t, s.config)
	table, err := client.Describe(t.Context(), connector.TableName{Database: "db", Table: name})
	if err != nil {
		t.Fatal(err)
	}
	loader, err := client.NewLoader(table, columns...)
	if err != nil {
		t.Fatal(err)
	}
	return loader
}

func (s site) want(t *testing.T, query string, want ...[]any) {
	t.Helper()
	result, err := s.Query(query)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, result.Rows); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

func load(t *testing.T, loader *connector.Loader, b connector.Batch, want connector.Outcome) {
	t.Helper()
	if outcome, err := loader.Load(t.Context(), b); outcome != want || err != nil {
		t.Fatalf("outcome %d, want %d: %v", outcome, want, err)
	}
}

func TestAnyTextSurvives(t *testing.T) {
	keys := []string{
		"", " ", `\N`, "NULL", "a\tb", "a\nb", "a\r", "\x00", "\ufeffa", "\xff\xfe", `"a"`, `'`, `\`, `\'`, `\%`, "?", "Tromsø",
		"'); DROP TABLE db.t; --", "/* a", "),\n",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		key, highest := make([]byte, random.IntN(60)), []int{128, 256}[random.IntN(2)]
		for i := range key {
			key[i] = byte(random.IntN(highest))
		}
		keys = append(keys, string(key))
	}
	everywhere(t, "CREATE TABLE db.t (n INT, k VARCHAR(60)) DUPLICATE KEY(n)"+placement, func(t *testing.T, s site) {
		loader := s.loader(t, "t", "k", "n")
		data := loader.AppendValue(loader.AppendNull(nil, 0), 1, []byte("-1"))
		want := [][]any{{nil}}
		for i, key := range keys {
			data = loader.AppendValue(loader.AppendValue(data, 0, []byte(key)), 1, []byte(strconv.Itoa(i)))
			want = append(want, []any{key})
		}
		load(t, loader, batchOf("keys", len(want), data), connector.Loaded)
		s.want(t, "SELECT k FROM db.t ORDER BY n", want...)

		loader = s.loader(t, "t", "k")
		load(t, loader, batchOf("empty", 1, loader.AppendValue(nil, 0, nil)), connector.Loaded)
		s.want(t, "SELECT k FROM db.t WHERE n IS NULL", []any{""})
	})
}

func TestOddNames(t *testing.T) {
	const ddl = "CREATE TABLE db.`a b``?#%é` (`order` INT, `t_1` INT DEFAULT '9', `x, y=``z` STRING, `页` BITMAP) DUPLICATE KEY(`order`)"
	everywhere(t, ddl+placement, func(t *testing.T, s site) {
		loader := s.loader(t, "a b`?#%é", "ORDER", "x, y=`z", "页")
		var data []byte
		for i, value := range []string{"1", "text", ""} {
			data = loader.AppendValue(data, i, []byte(value))
		}
		load(t, loader, batchOf("l", 1, data), connector.Loaded)
		s.want(t, "SELECT `order`, t_1, `x, y=``z`, bitmap_count(`页`) FROM db.`a b``?#%é`", []any{"1", "9", "text", "0"})
	})
}

func TestRejectedRowsLoadNothing(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		loader := s.loader(t, "t", "n")
		for _, bad := range []string{"seven", "1\t0\n2", `\N`, "1'),('2"} {
			before := len(s.Loads())
			_, err := loader.Load(t.Context(), batchOf("l", 2, loader.AppendValue(loader.AppendValue(nil, 0, []byte("1")), 0, []byte(bad))))
			if err == nil || errors.Is(err, connector.ErrInDoubt) || len(s.Loads()) > before+1 {
				t.Errorf("%q took %d loads: %v", bad, len(s.Loads())-before, err)
			}
			if s.config.HTTP != nil {
				wantError(t, err, "too many filtered rows", "\n  Reason: ")
			}
		}
		s.want(t, "SELECT count(*) FROM db.t", []any{"0"})
	})
}

func TestFaultsNeverDouble(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		loader := s.loader(t, "t", "n")
		random := rand.New(rand.NewPCG(5, 6))
		const batches = 60
		for i := range batches {
			for range random.IntN(4) {
				s.Inject(someFault(random, doristest.BeforeBegin, doristest.BeforeCommit))
			}
			if random.IntN(2) == 0 {
				s.Inject(someFault(random, doristest.AfterCommit))
			}
			b := batchOf(fmt.Sprint("l", i), 1, loader.AppendValue(nil, 0, []byte(strconv.Itoa(i))))
			load(t, loader, b, connector.Loaded)
			load(t, loader, b, connector.AlreadyLoaded)
		}
		s.want(t, "SELECT count(*), sum(n) FROM db.t", []any{"60", strconv.Itoa(batches * (batches - 1) / 2)})
	})
}

func someFault(random *rand.Rand, points ...doristest.Point) doristest.Fault {
	fault := []doristest.Fault{{}, {Message: "rpc failed"}, {StatusCode: 502, Body: "<html>"}}[random.IntN(3)]
	fault.At = points[random.IntN(len(points))]
	return fault
}

func TestSlowPublishIsSuccess(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		loader := s.loader(t, "t", "n")
		release := s.HoldPublish()
		load(t, loader, oneRow(loader), connector.Loaded)
		load(t, loader, oneRow(loader), connector.AlreadyLoaded)
		release()
		s.want(t, "SELECT count(*) FROM db.t", []any{"1"})
	})
}

// tripwire calls a function when its second half is read.
type tripwire struct {
	connector.Batch
	trip func() error
}

func (r tripwire) ReadAt(p []byte, offset int64) (int, error) {
	if offset > r.Size/2 {
		if err := r.trip(); err != nil {
			return 0, err
		}
	}
	return r.Data.ReadAt(p, offset)
}

func TestBrokenUploadCommitsNothing(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		loader := s.loader(t, "t", "n")
		const rows = 12_000
		whole := batchOf("l", rows, []byte(strings.Repeat(string(loader.AppendValue(nil, 0, []byte("1234567"))), rows)))

		broken := whole
		broken.Data = tripwire{whole, func() error { return io.ErrNoProgress }}
		if _, err := loader.Load(t.Context(), broken); !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("with unreadable rows: %v", err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		broken.Data = tripwire{whole, func() error { cancel(); return nil }}
		if _, err := loader.Load(ctx, broken); !errors.Is(err, context.Canceled) || errors.Is(err, connector.ErrInDoubt) {
			t.Errorf("when cancelled: %v", err)
		}

		load(t, loader, whole, connector.Loaded)
		s.want(t, "SELECT count(*) FROM db.t", []any{strconv.Itoa(rows)})
	})
}

func TestDescribe(t *testing.T) {
	s := start(t, "4.0.0", `CREATE TABLE db.t (dt DATE NOT NULL, city VARCHAR(20) NOT NULL DEFAULT "", cost DECIMAL(9,2) SUM,
		seen DATETIME(3) MAX, uv HLL HLL_UNION) AGGREGATE KEY(dt, city)`+placement)
	want := &connector.Table{
		Name: connector.TableName{Database: "db", Table: "t"}, Model: connector.Aggregate,
		Columns: []connector.Column{
			{Name: "dt", Type: connector.Type{Name: "DATE"}, Key: true, NotNull: true, Required: true},
			{Name: "city", Type: connector.Type{Name: "VARCHAR", Size: 20}, Key: true, NotNull: true},
			{Name: "cost", Type: connector.Type{Name: "DECIMAL", Size: 9, Scale: 2}, Aggregation: "SUM"},
			{Name: "seen", Type: connector.Type{Name: "DATETIME", Scale: 3}, Aggregation: "MAX"},
			{Name: "uv", Type: connector.Type{Name: "HLL"}, Aggregation: "HLL_UNION", NotNull: true},
		},
	}
	describe := func() {
		t.Helper()
		got, err := newClient(t, s.config).Describe(t.Context(), want.Name)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
	describe()
	s.config.MySQL = nil
	want.Columns[0].Required, want.Columns[1].Type.Size, want.Columns[3].Type.Scale = false, connector.Unknown, connector.Unknown
	describe()
}

func TestFirstContactErrors(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		describe := func(config connector.Config, table string) error {
			_, err := newClient(t, config).Describe(t.Context(), connector.TableName{Database: "db", Table: table})
			t.Log(err)
			return err
		}
		place := "the frontend at " + strings.Join(s.config.MySQL, "") + strings.Join(s.config.HTTP, "")
		wantError(t, describe(s.config, "absent"), "table db.absent: "+place+" says: ")

		wrong := s.config
		wrong.Password = "hunter2"
		wantError(t, describe(wrong, "t"), place+` refused user "root" (check the password`)

		down, swapped := connector.Config{MySQL: []string{closedAddress()}}, connector.Config{MySQL: []string{strings.TrimPrefix(s.URL(), "http://")}}
		if s.config.HTTP != nil {
			down, swapped = connector.Config{HTTP: []string{closedAddress()}}, connector.Config{HTTP: []string{s.MySQLAddr()}}
		}
		swapped.Timeout = 100 * time.Millisecond
		wantError(t, describe(down, "t"), "cannot reach the frontend at ")
		wantError(t, describe(swapped, "t"), "the frontend at ")
	})
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]connector.Config{
		"no address":             {},
		"unknown transport":      {MySQL: []string{"fe:9030"}, Transport: "jdbc"},
		"needs a frontend's HTT": {MySQL: []string{"fe:9030"}, Transport: connector.StreamLoad},
		"needs a frontend's MyS": {HTTP: []string{"fe:8030"}, Transport: connector.MySQL},
		"not a server's HTTP":    {HTTP: []string{"http://fe:8030/api"}},
		"not a MySQL address":    {MySQL: []string{"fe"}},
		"URL must not hold":      {HTTP: []string{"http://etl:hunter2@fe:8030"}},
		"address must not hold":  {MySQL: []string{"etl:hunter2@tcp(fe:9030)/"}},
	} {
		_, err := connector.New(config)
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("shows the password: %v", err)
		}
	}
}
