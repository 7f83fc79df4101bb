package loaders_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/testcluster"
	"github.com/doris-etl/doris-etl/loaders"
)

// The table is loaded from one file, and compared with another in which known keys differ.
func TestVerifyFindsEveryChange(t *testing.T) {
	type event struct {
		Key  string `parquet:"k"`
		User int64  `parquet:"id"`
	}
	random := rand.New(rand.NewPCG(11, 12))
	var loaded, changed []event
	var dropped, added, altered int64
	for i := range 3000 {
		first := event{fmt.Sprintf("%0100d", i), random.Int64N(1 << 40)}
		second := event{first.Key, first.User + 1}
		switch random.IntN(50) {
		case 0:
			loaded, dropped = append(loaded, first), dropped+1
		case 1:
			changed, added = append(changed, first), added+1
		case 2:
			loaded, changed, altered = append(loaded, first), append(changed, second), altered+1
		default:
			loaded, changed = append(loaded, first, second), append(changed, second, first)
		}
	}
	dir, cluster := t.TempDir(), testcluster.New(t)
	paths := []string{filepath.Join(dir, "loaded.parquet"), filepath.Join(dir, "changed.parquet")}
	if err := errors.Join(parquet.WriteFile(paths[0], loaded), parquet.WriteFile(paths[1], changed)); err != nil {
		t.Fatal(err)
	}

	for name, test := range map[string]struct {
		columns string
		want    [3]int64
	}{
		"grouped": {"k, users=to_bitmap(id), uv=hll_hash(id), total=sum(id)", [3]int64{added, dropped, altered}},
		"plain":   {"k, id", [3]int64{added + altered, dropped + altered, 0}},
	} {
		job := &configs.Job{
			Source: configs.Source{Paths: paths[:1]}, StateDir: t.TempDir(), Memory: 16 << 20,
			Targets: []configs.Target{{Table: cluster.Table(name).String(), Columns: test.columns, CreateTable: true}},
			Doris:   configs.Doris{HTTP: cluster.Config.HTTP, MySQL: cluster.Config.MySQL, User: cluster.Config.User, Password: configs.Secret(cluster.Config.Password)},
		}
		if _, err := loaders.Run(t.Context(), job); err != nil {
			t.Fatal(err)
		}
		job.Source.Paths = paths[1:]
		v, err := loaders.Verify(t.Context(), job, 5)
		if !errors.Is(err, loaders.ErrDifferent) {
			t.Fatalf("%s: %v", name, err)
		}
		if got := v.Tables[0]; [3]int64{got.Missing, got.Extra, got.Different} != test.want || len(got.Differences) != 5 {
			t.Errorf("%s: got %+v, want %v", name, got, test.want)
		}
	}
}

func TestVerifyGoesByTheSequenceColumn(t *testing.T) {
	type change struct {
		K       int64  `parquet:"k"`
		Version *int64 `parquet:"version,optional"`
		V       string `parquet:"v"`
	}
	path := filepath.Join(t.TempDir(), "changes.parquet")
	if err := parquet.WriteFile(path, []change{
		{1, new(int64(10)), "greatest"}, {1, new(int64(9)), "last"},
		{2, new(int64(-5)), "negative"}, {2, nil, "null"},
		{3, new(int64(1)), "tied"}, {3, new(int64(1)), "later"}, {3, new(int64(-1)), "last"},
	}); err != nil {
		t.Fatal(err)
	}
	for _, typ := range []string{"BIGINT", "LARGEINT"} {
		cluster := testcluster.NewDouble(t, doristest.Options{}, `CREATE TABLE t (k BIGINT, version `+typ+`, v STRING) UNIQUE KEY(k)
			DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("replication_num" = "1", "function_column.sequence_col" = "version")`)
		job := &configs.Job{
			Source: configs.Source{Paths: []string{path}}, StateDir: t.TempDir(), Targets: []configs.Target{{Table: cluster.Table("t").String()}},
			Doris: configs.Doris{MySQL: cluster.Config.MySQL, User: cluster.Config.User, Password: configs.Secret(cluster.Config.Password)},
		}
		if _, err := loaders.Run(t.Context(), job); err != nil {
			t.Fatal(err)
		}
		cluster.Want(t, "SELECT v FROM t ORDER BY k", []any{"greatest"}, []any{"negative"}, []any{"later"})
		if v, err := loaders.Verify(t.Context(), job, 5); err != nil {
			t.Errorf("%s: got %+v, %v", typ, v, err)
		}
	}
}
