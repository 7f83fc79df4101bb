package loaders_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
	"github.com/doris-etl/doris-etl/simd"
)

type visit struct {
	Month  int32   `parquet:"month"`
	Day    int32   `parquet:"day,delta"`
	Page   *string `parquet:"page,dict,optional"`
	Item   int64   `parquet:"item"`
	User   *int64  `parquet:"user,optional"`
	Device string  `parquet:"device,snappy"`
	Amount float64 `parquet:"amount"`
}

// writeVisits fills a new folder with files of several row groups. Pages are few
// and skewed, items are many, and the amounts add up differently in each order.
func writeVisits(t *testing.T, rows int) (dir string) {
	const files = 3
	dir, random := t.TempDir(), rand.New(rand.NewPCG(7, 8))
	for file := range files {
		visits := make([]visit, rows/files)
		for i := range visits {
			day, user := random.Int32N(60), random.Int64N(200_000)
			v := visit{
				Month: day / 30, Day: day, Item: random.Int64N(int64(rows)), Device: fmt.Sprint("device-", user),
				Amount: math.Ldexp(random.NormFloat64(), random.IntN(80)),
			}
			if i%11 > 0 {
				v.Page = new(fmt.Sprint("/p/", int(random.ExpFloat64())))
			}
			if i%13 > 0 {
				v.User = new(user << (user % 16 / 15 * 30))
			}
			visits[i] = v
		}
		if err := parquet.WriteFile(filepath.Join(dir, fmt.Sprint(file, ".parquet")), visits, parquet.MaxRowsPerRowGroup(9000)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// buildFiles runs a job on input, with each output in a new folder, and returns their content.
func buildFiles(t *testing.T, job configs.Job, input string, targets ...configs.Target) (files [][]byte, summary *loaders.Summary) {
	t.Helper()
	job.Source.Paths, job.TempDir = []string{input}, t.TempDir()
	for _, target := range targets {
		target.Output = filepath.Join(t.TempDir(), target.Output)
		job.Targets = append(job.Targets, target)
	}
	summary, err := loaders.Run(t.Context(), &job)
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range job.Targets {
		content, err := os.ReadFile(target.Output)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, content)
	}
	return files, summary
}

// Each target is first built alone, by one worker in plain Go. Then all come from one scan.
func TestOutputDependsOnTheInputAlone(t *testing.T) {
	const aggregates = "users=to_bitmap(user), uv=hll_hash(device), amount=sum(amount), last=max(device), n=count(*)"
	targets := []configs.Target{
		{Output: "items.parquet", Columns: "item, page, " + aggregates},
		{Output: "pages.jsonl", Columns: "page, devices=bitmap_hash64(device), " + aggregates},
		{Output: "all.csv", Columns: aggregates},
		{Output: "rows.parquet"},
		{Output: "rows.csv", Columns: "day, page, user"},
	}
	rows := 240_000
	if testing.Short() {
		rows = 60_000
	}
	input := writeVisits(t, rows)
	defer simd.Use(simd.Off)()
	var want [][]byte
	for _, target := range targets {
		files, _ := buildFiles(t, configs.Job{Workers: 1}, input, target)
		want = append(want, files...)
	}
	levels, spilled := simd.Levels(), false
	for i, job := range []configs.Job{{Workers: 2, Memory: 16 << 20}, {Workers: 7, Memory: 1 << 30}, {Workers: 3, Memory: 32 << 20}} {
		level := levels[(len(levels)-1+i)%len(levels)]
		simd.Use(level)
		got, summary := buildFiles(t, job, input, targets...)
		for i, target := range targets {
			if !bytes.Equal(got[i], want[i]) {
				t.Errorf("%s differs with %d workers, %v and %v", target.Output, job.Workers, job.Memory, level)
			}
		}
		if summary.RowsRead != int64(rows) {
			t.Errorf("%d rows were read, want %d", summary.RowsRead, rows)
		}
		spilled = spilled || summary.Targets[0].SpilledBytes > 0
	}
	if !spilled && !testing.Short() {
		t.Error("no run spilled")
	}
}

func TestDaysRollUpIntoTheMonthsBuiltDirectly(t *testing.T) {
	const (
		build = "users=to_bitmap(user), devices=bitmap_hash(device), uv=hll_hash(device), n=count(*), least=min(amount), last=max(device)"
		merge = "users=bitmap_union(users), devices=bitmap_union(devices), uv=hll_union(uv), n=sum(n), least=min(least), last=max(last)"
	)
	files, _ := buildFiles(t, configs.Job{}, writeVisits(t, 60_000),
		configs.Target{Output: "days.parquet", Columns: "month, day, page, " + build},
		configs.Target{Output: "months.parquet", Columns: "month, page, " + build})
	days := filepath.Join(t.TempDir(), "days.parquet")
	if err := os.WriteFile(days, files[0], 0o600); err != nil {
		t.Fatal(err)
	}
	rolledUp, _ := buildFiles(t, configs.Job{}, days, configs.Target{Output: "months.parquet", Columns: "month, page, " + merge})
	if !bytes.Equal(rolledUp[0], files[1]) {
		t.Error("the two files of months differ")
	}
}
