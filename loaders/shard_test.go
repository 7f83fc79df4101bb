package loaders_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/testcluster"
	"github.com/doris-etl/doris-etl/loaders"
)

// runShards plans a job, and has two twins at once take each step but the last.
func runShards(t *testing.T, job *configs.Job, sharding loaders.Sharding) (*loaders.Shards, *loaders.ShardPlan) {
	t.Helper()
	plan, err := loaders.PlanShards(t.Context(), job, sharding)
	if err != nil {
		t.Fatal(err)
	}
	shards, err := loaders.OpenShards(t.Context(), plan.Folder, plan.ID, job)
	if err != nil {
		t.Fatal(err)
	}
	for i := range plan.Shards + plan.Merges {
		step, number := shards.Run, plan.Shards-1-i
		if i >= plan.Shards {
			step, number = shards.Merge, i-plan.Shards
		}
		var twins errgroup.Group
		for range 1 + i%2 {
			twins.Go(func() error {
				_, err := step(t.Context(), number)
				return err
			})
		}
		if err := twins.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	return shards, plan
}

func TestShardsGiveWhatOneMachineDoes(t *testing.T) {
	const aggregates = "users=to_bitmap(user), uv=hll_hash(device), amount=sum(amount), last=max(device), least=min(day), n=count(*)"
	targets := []configs.Target{
		{Output: "items.parquet", Columns: "item, page, " + aggregates},
		{Output: "pages.jsonl", Columns: "page, devices=bitmap_hash64(device), n2=bitmap_count(to_bitmap(user)), " + aggregates, Where: "day < 50"},
		{Output: "all.csv", Columns: "total=sum(cast(item AS decimal(30,2))), most=max(cast(item AS decimal(30,2))), " + aggregates},
		{Output: "none.csv", Columns: aggregates, Where: "day < 0"},
		{Output: "rows.parquet"},
	}
	rows := 30_000
	if testing.Short() {
		rows = 3000
	}
	input := writeVisits(t, rows)
	want, built := buildFiles(t, configs.Job{}, input, targets...)
	for _, c := range []struct {
		shards, merges int
		memory         configs.Size
	}{{2, 1, 16 << 20}, {7, 3, 0}} {
		job := &configs.Job{Source: configs.Source{Paths: []string{input}}, Memory: c.memory, TempDir: t.TempDir()}
		for _, target := range targets {
			target.Output = filepath.Join(job.TempDir, target.Output)
			job.Targets = append(job.Targets, target)
		}
		shards, _ := runShards(t, job, loaders.Sharding{Folder: t.TempDir(), Shards: c.shards, Merges: c.merges})
		summary, err := shards.Finish(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for i, target := range job.Targets {
			if got, err := os.ReadFile(target.Output); err != nil || !bytes.Equal(got, want[i]) {
				t.Errorf("%s differs with %v: %v", targets[i].Output, c, err)
			}
			if got, want := summary.Targets[i], built.Targets[i]; got.Rows != want.Rows || got.RowsUsed != want.RowsUsed || got.RowsFiltered != want.RowsFiltered {
				t.Errorf("%s with %v: %+v, want %+v", targets[i].Output, c, got, want)
			}
		}
	}
}

// shardedLoad returns a job that counts 6,000 rows into a table in which a repeat would show.
func shardedLoad(t *testing.T) (*configs.Job, *testcluster.Cluster, loaders.Sharding) {
	return shardedLoadInto(t, "")
}

func shardedLoadInto(t *testing.T, partitions string) (*configs.Job, *testcluster.Cluster, loaders.Sharding) {
	cluster := testcluster.NewDouble(t, doristest.Options{}, `CREATE TABLE pv (item BIGINT NOT NULL, n BIGINT SUM) AGGREGATE KEY(item) `+partitions+`
		DISTRIBUTED BY HASH(item) BUCKETS 1 PROPERTIES ("replication_num" = "1")`)
	job := &configs.Job{
		Source:   configs.Source{Paths: []string{writeVisits(t, 6000)}},
		Targets:  []configs.Target{{Table: cluster.Table("pv").String(), Columns: "item, n=count(*)"}},
		Doris:    configs.Doris{HTTP: cluster.Config.HTTP, MySQL: cluster.Config.MySQL, User: cluster.Config.User, Password: configs.Secret(cluster.Config.Password), BatchSize: 8 << 10},
		StateDir: t.TempDir(),
	}
	return job, cluster, loaders.Sharding{Folder: t.TempDir(), Shards: 3}
}

func wantTotal(t *testing.T, cluster *testcluster.Cluster, rows int) {
	t.Helper()
	cluster.Want(t, "SELECT sum(n) FROM pv", []any{fmt.Sprint(rows)})
}

func finishTwice(t *testing.T, shards *loaders.Shards) {
	t.Helper()
	for range 2 {
		if _, err := shards.Finish(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func addFile(t *testing.T, job *configs.Job, name string, rows int) {
	if err := os.Rename(filepath.Join(writeVisits(t, 3*rows), "0.parquet"), filepath.Join(job.Source.Paths[0], name)); err != nil {
		t.Fatal(err)
	}
}

func TestShardsLoadEachFileOnce(t *testing.T) {
	job, cluster, sharding := shardedLoad(t)
	shards, _ := runShards(t, job, sharding)
	finishTwice(t, shards)
	wantTotal(t, cluster, 6000)

	if summary, err := loaders.Run(t.Context(), job); err != nil || summary.Targets[0].KnownFiles != 3 {
		t.Fatalf("a load after the shards: %+v, %v", summary, err)
	}
	shards, plan := runShards(t, job, sharding)
	finishTwice(t, shards)
	addFile(t, job, "late.parquet", 100)
	shards, late := runShards(t, job, sharding)
	if finishTwice(t, shards); plan.Rows != 0 || late.Rows != 100 {
		t.Errorf("the later plans have %d and %d rows", plan.Rows, late.Rows)
	}
	wantTotal(t, cluster, 6100)

	job.Targets[0].Reload = true
	shards, _ = runShards(t, job, sharding)
	finishTwice(t, shards)
	wantTotal(t, cluster, 12_200)

	job.Targets[0].Reload, job.Targets[0].Overwrite = false, "all"
	shards, _ = runShards(t, job, sharding)
	finishTwice(t, shards)
	wantTotal(t, cluster, 6100)
}

func TestShardsRefuseWhatWasLoadedMeanwhile(t *testing.T) {
	for _, overwrite := range []string{"", "all"} {
		job, cluster, sharding := shardedLoad(t)
		job.Targets[0].Overwrite = overwrite
		shards, _ := runShards(t, job, sharding)
		other := *job
		other.Source.Paths = []string{filepath.Join(job.Source.Paths[0], "0.parquet")}
		if _, err := loaders.Run(t.Context(), &other); err != nil {
			t.Fatal(err)
		}
		if _, err := shards.Finish(t.Context()); !errors.Is(err, loaders.ErrRefused) || !strings.Contains(err.Error(), "plan them again") {
			t.Errorf("overwriting %q: %v", overwrite, err)
		}
		wantTotal(t, cluster, 2000)
	}
}

func TestShardsRefuseFilesThatWereLoadedUnderNewNames(t *testing.T) {
	job, cluster, sharding := shardedLoad(t)
	shards, _ := runShards(t, job, sharding)
	if err := os.RemoveAll(job.Source.Paths[0]); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(job.Source.Paths[0], 0o700); err != nil {
		t.Fatal(err)
	}
	addFile(t, job, "compacted.parquet", 6000)
	if _, err := loaders.Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	if _, err := shards.Finish(t.Context()); !errors.Is(err, loaders.ErrRefused) || !strings.Contains(err.Error(), "is gone") {
		t.Error(err)
	}
	wantTotal(t, cluster, 6000)
}

// Another run writes to the table between the plan and the finish of an overwrite of p0.
func TestShardsOverwriteNothingNewer(t *testing.T) {
	for _, c := range []struct {
		name, item, overwrite string
		late, refused         bool
		total                 int
	}{
		{name: "a late file in the scope", item: "0", late: true, refused: true, total: 100},
		{name: "an overwrite of all", item: "1", overwrite: "all", late: true, refused: true, total: 100},
		{name: "the scope in other words", item: "0", overwrite: "P0", late: true, refused: true, total: 100},
		{name: "a late file elsewhere", item: "1", late: true, total: 6100},
		{name: "one of their own files", item: "0", total: 6000},
	} {
		t.Run(c.name, func(t *testing.T) {
			job, cluster, sharding := shardedLoadInto(t, "PARTITION BY LIST (item) (PARTITION p0 VALUES IN (0), PARTITION p1 VALUES IN (1))")
			job.Targets[0].Columns, job.Targets[0].Overwrite = "item=item * 0, n=count(*)", "p0"
			shards, _ := runShards(t, job, sharding)

			other, file := *job, "0.parquet"
			if c.late {
				file = "late.parquet"
				addFile(t, job, file, 100)
			}
			other.Source.Paths = []string{filepath.Join(job.Source.Paths[0], file)}
			other.Targets = []configs.Target{{Table: job.Targets[0].Table, Columns: "item=item * 0 + " + c.item + ", n=count(*)", Overwrite: c.overwrite}}
			if _, err := loaders.Run(t.Context(), &other); err != nil {
				t.Fatal(err)
			}
			if _, err := shards.Finish(t.Context()); errors.Is(err, loaders.ErrRefused) != c.refused || err != nil && !c.refused {
				t.Error(err)
			}
			wantTotal(t, cluster, c.total)
		})
	}
}

// A half-finished load is finished from the work folder, even without the input or the
// state folder, or else by a plain load.
func TestShardsResumeALoad(t *testing.T) {
	for _, byShards := range []bool{true, false} {
		job, cluster, sharding := shardedLoad(t)
		shards, plan := runShards(t, job, sharding)
		cluster.Double.Inject(doristest.Fault{At: doristest.BeforeCommit, Match: "etl_pv_", Skip: 2, Message: "[DATA_QUALITY_ERROR]too many filtered rows"})
		if _, err := shards.Finish(t.Context()); err == nil || !strings.Contains(err.Error(), "loads the rest") {
			t.Fatal(err)
		}
		if job.StateDir = t.TempDir(); byShards {
			if err := os.RemoveAll(job.Source.Paths[0]); err != nil {
				t.Fatal(err)
			}
			var again *loaders.ShardPlan
			if shards, again = runShards(t, job, sharding); !again.Kept || again.ID != plan.ID {
				t.Errorf("the plan was not kept: %+v", again)
			}
		} else if _, err := loaders.Run(t.Context(), job); err != nil {
			t.Fatal(err)
		}
		finishTwice(t, shards)
		wantTotal(t, cluster, 6000)
	}
}
