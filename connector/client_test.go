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
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

const (
	password  = "p@ss:w/rd%?# é"
	placement = " DISTRIBUTED BY RANDOM BUCKETS 1" + testcluster.OneReplica
	numbers   = "CREATE TABLE t (n INT) DUPLICATE KEY(n)" + placement
)

// site is a cluster, whose Config a test may change.
type site struct{ *testcluster.Cluster }

// everywhere runs a test by each transport alone, on the oldest and the newest
// release or else on the real cluster.
func everywhere(t *testing.T, ddl string, test func(*testing.T, site)) {
	onEachRelease(t, func(t *testing.T, start func(*testing.T, ...string) site) {
		for _, transport := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
			t.Run(string(transport), func(t *testing.T) {
				t.Parallel()
				s := start(t, ddl)
				if transport == connector.MySQL {
					s.Config.HTTP = nil
				} else {
					s.Config.MySQL = nil
				}
				test(t, s)
			})
		}
	})
}

func onEachRelease(t *testing.T, test func(t *testing.T, start func(*testing.T, ...string) site)) {
	if testcluster.IsReal() {
		test(t, func(t *testing.T, ddl ...string) site { return site{testcluster.New(t, ddl...)} })
		return
	}
	for _, version := range []string{"2.1.5", "4.0.0"} {
		t.Run(version, func(t *testing.T) {
			test(t, func(t *testing.T, ddl ...string) site { return double(t, doristest.Options{Version: version}, ddl...) })
		})
	}
}

func double(t *testing.T, options doristest.Options, ddl ...string) site {
	options.Password = password
	s := site{testcluster.NewDouble(t, options, ddl...)}
	if options.InProcess {
		s.Config.Dial = s.Double.Dial
	}
	return s
}

// needsDouble skips a test on a real cluster.
func (s site) needsDouble(t *testing.T) *doristest.Cluster {
	if s.Double == nil {
		t.Skip("needs the stand-in")
	}
	return s.Double
}

func (s site) client(t *testing.T) *connector.Client { return newClient(t, s.Config) }

func (s site) loader(t *testing.T, name string, columns ...string) *connector.Loader {
	t.Helper()
	client := s.client(t)
	return must(client.NewLoader(must(client.Describe(t.Context(), s.Table(name)))(t), columns...))(t)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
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
	everywhere(t, "CREATE TABLE t (n INT, k VARCHAR(60)) DUPLICATE KEY(n)"+placement, func(t *testing.T, s site) {
		loader := s.loader(t, "t", "k", "n")
		data := loader.AppendValue(loader.AppendNull(nil, 0), 1, []byte("-1"))
		want := [][]any{{nil}}
		for i, key := range keys {
			data = loader.AppendValue(loader.AppendValue(data, 0, []byte(key)), 1, []byte(strconv.Itoa(i)))
			want = append(want, []any{key})
		}
		load(t, loader, batchOf("keys", len(want), data), connector.Loaded)
		s.Want(t, "SELECT k FROM t ORDER BY n", want...)

		loader = s.loader(t, "t", "k")
		load(t, loader, batchOf("empty", 1, loader.AppendValue(nil, 0, nil)), connector.Loaded)
		s.Want(t, "SELECT k FROM t WHERE n IS NULL", []any{""})
	})
}

func TestOddNames(t *testing.T) {
	const ddl = "CREATE TABLE `a b``?#%é` (`order` INT, `t_1` INT DEFAULT '9', `x, y=``z` STRING, `页` BITMAP) DUPLICATE KEY(`order`)"
	everywhere(t, ddl+placement, func(t *testing.T, s site) {
		loader := s.loader(t, "a b`?#%é", "ORDER", "x, y=`z", "页")
		var data []byte
		for i, value := range []string{"1", "text", ""} {
			data = loader.AppendValue(data, i, []byte(value))
		}
		load(t, loader, batchOf("l", 1, data), connector.Loaded)
		s.Want(t, "SELECT `order`, t_1, `x, y=``z`, bitmap_count(`页`) FROM `a b``?#%é`", []any{"1", "9", "text", "0"})
	})
}

func TestRejectedRowsLoadNothing(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		loader, cluster := s.loader(t, "t", "n"), s.needsDouble(t)
		for _, bad := range []string{"seven", "1\t0\n2", `\N`, "1'),('2"} {
			before := len(cluster.Loads())
			_, err := loader.Load(t.Context(), batchOf("l", 2, loader.AppendValue(loader.AppendValue(nil, 0, []byte("1")), 0, []byte(bad))))
			if err == nil || errors.Is(err, connector.ErrInDoubt) || len(cluster.Loads()) > before+1 {
				t.Errorf("%q took %d loads: %v", bad, len(cluster.Loads())-before, err)
			}
			if s.Config.HTTP != nil {
				wantError(t, err, "too many filtered rows", "\n  Reason: ")
			}
		}
		s.Want(t, "SELECT count(*) FROM t", []any{"0"})
	})
}

func TestFaultsNeverDouble(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		loader, cluster := s.loader(t, "t", "n"), s.needsDouble(t)
		random := rand.New(rand.NewPCG(5, 6))
		const batches = 60
		for i := range batches {
			for range random.IntN(4) {
				cluster.Inject(someFault(random, doristest.BeforeBegin, doristest.BeforeCommit))
			}
			if random.IntN(2) == 0 {
				cluster.Inject(someFault(random, doristest.AfterCommit))
			}
			b := batchOf(fmt.Sprint("l", i), 1, loader.AppendValue(nil, 0, []byte(strconv.Itoa(i))))
			load(t, loader, b, connector.Loaded)
			load(t, loader, b, connector.AlreadyLoaded)
		}
		s.Want(t, "SELECT count(*), sum(n) FROM t", []any{"60", strconv.Itoa(batches * (batches - 1) / 2)})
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
		release := s.needsDouble(t).HoldPublish()
		load(t, loader, oneRow(loader), connector.Loaded)
		load(t, loader, oneRow(loader), connector.AlreadyLoaded)
		release()
		s.Want(t, "SELECT count(*) FROM t", []any{"1"})
	})
}

// tripwire calls a function when its second half is read.
type tripwire struct {
	connector.Batch
	trip func() error
}

func (r tripwire) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > r.Size/2 {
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
		s.Want(t, "SELECT count(*) FROM t", []any{strconv.Itoa(rows)})
	})
}

func TestDescribe(t *testing.T) {
	s := double(t, doristest.Options{}, `CREATE TABLE t (dt DATE NOT NULL, city VARCHAR(20) NOT NULL DEFAULT "", cost DECIMAL(9,2) SUM,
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
		got, err := newClient(t, s.Config).Describe(t.Context(), want.Name)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
	describe()
	s.Config.MySQL = nil
	want.Columns[0].Required, want.Columns[1].Type.Size, want.Columns[3].Type.Scale = false, connector.Unknown, connector.Unknown
	describe()
}

func TestFirstContactErrors(t *testing.T) {
	everywhere(t, numbers, func(t *testing.T, s site) {
		cluster := s.needsDouble(t)
		describe := func(config connector.Config, table string) error {
			_, err := newClient(t, config).Describe(t.Context(), connector.TableName{Database: s.Database, Table: table})
			t.Log(err)
			return err
		}
		place := "the frontend at " + strings.Join(s.Config.MySQL, "") + strings.Join(s.Config.HTTP, "")
		err := describe(s.Config, "absent")
		if wantError(t, err, ".absent: "+place+" says: "); !errors.Is(err, connector.ErrNoTable) {
			t.Errorf("not known as missing: %v", err)
		}

		wrong := s.Config
		wrong.Password = "hunter2"
		wantError(t, describe(wrong, "t"), place+` refused user "etl" (check the password`)

		down, swapped := connector.Config{MySQL: []string{closedAddress()}}, connector.Config{MySQL: []string{strings.TrimPrefix(cluster.URL(), "http://")}}
		if s.Config.HTTP != nil {
			down, swapped = connector.Config{HTTP: []string{closedAddress()}}, connector.Config{HTTP: []string{cluster.MySQLAddr()}}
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
		"unknown compression":    {HTTP: []string{"fe:8030"}, Compression: "zstd"},
		"unknown redirect":       {HTTP: []string{"fe:8030"}, RedirectPolicy: "nearest"},
		"is FROM=TO":             {HTTP: []string{"fe:8030"}, AddressMap: []string{"be:8040"}},
		"give them separately":   {HTTP: []string{"fe:8030"}, Backends: []string{"etl:hunter2@be:8040"}},
		"cuts a user's name":     {HTTP: []string{"fe:8030"}, User: "etl@corp"},
		"at most 512 MiB":        {MySQL: []string{"fe:9030"}, BatchBytes: 1 << 30},
		"address must not hold":  {MySQL: []string{"etl:hunter2@tcp(fe:9030)/"}},
	} {
		_, err := connector.New(config)
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("shows the password: %v", err)
		}
	}
}
