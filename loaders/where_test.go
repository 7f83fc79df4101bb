package loaders_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

func TestEachTargetAddsItsFilterToTheJobs(t *testing.T) {
	rows := make([]struct{ N int64 }, 100)
	for i := range rows {
		rows[i].N = int64(i)
	}
	dir := t.TempDir()
	input := filepath.Join(dir, "input.parquet")
	if err := parquet.WriteFile(input, rows, parquet.MaxRowsPerRowGroup(10)); err != nil {
		t.Fatal(err)
	}
	job := &configs.Job{Source: configs.Source{Paths: []string{input}}, Where: "n < 25 OR n = 99", Targets: []configs.Target{
		{Columns: "total=sum(n)", Output: filepath.Join(dir, "all.csv")},
		{Columns: "total=sum(n)", Output: filepath.Join(dir, "tens.csv"), Where: "n % 10 = 0 OR n = 98"},
	}}
	summary, err := loaders.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []struct {
		text string
		used int64
	}{{"total\n399\n", 26}, {"total\n30\n", 3}} {
		got := summary.Targets[i]
		text, err := os.ReadFile(got.Output)
		if err != nil || string(text) != want.text || got.RowsUsed != want.used || got.RowsFiltered != 100-want.used || summary.RowsRead != 100 {
			t.Errorf("target %d: %q, %v; read %d, used %d, filtered %d", i, text, err, summary.RowsRead, got.RowsUsed, got.RowsFiltered)
		}
	}
}
