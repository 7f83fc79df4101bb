package loaders_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

// spread has a column for each way in which keys and ids can lie in the input.
type spread struct {
	Serial int64 `parquet:"serial"` // ascending and unique
	Page   int64 `parquet:"page"`   // few and skewed
	Query  int64 `parquet:"query"`  // many and skewed
	Item   int64 `parquet:"item"`   // many and equally common
	User   int64 `parquet:"user"`   // dense, with repeats
	Flake  int64 `parquet:"flake"`  // sparse in 64 bits, with repeats
}

const spreadRows, spreadGroupRows = 400_000, 1000

func writeSpread(t *testing.T) string {
	random, rows := rand.New(rand.NewPCG(3, 4)), make([]spread, spreadRows)
	skewed := func(distinct float64) int64 { return int64(math.Pow(distinct, random.Float64())) }
	for i := range rows {
		rows[i] = spread{
			int64(i), skewed(50), skewed(30_000), random.Int64N(40_000), random.Int64N(1_000_000),
			int64(random.Uint64N(200_000) * 0x9e3779b97f4a7c15 >> 1),
		}
	}
	path := filepath.Join(t.TempDir(), "spread.parquet")
	if err := parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(spreadGroupRows)); err != nil {
		t.Fatal(err)
	}
	return path
}

func predict(t *testing.T, input string, target configs.Target, rows int64, workers int) *loaders.Prediction {
	t.Helper()
	job := &configs.Job{Source: configs.Source{Paths: []string{input}}, Targets: []configs.Target{target}, Workers: workers, StateDir: t.TempDir()}
	forecast, err := loaders.Plan(t.Context(), job, loaders.Sampling{Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	return forecast.Targets[0].Prediction
}

// build returns the rows that a target gives, the bytes of its sketch v, and its bytes as CSV.
func build(t *testing.T, input string, target configs.Target) (rows, bytes, text int64) {
	t.Helper()
	dir := t.TempDir()
	job := &configs.Job{Source: configs.Source{Paths: []string{input}}, Targets: []configs.Target{target, target}, StateDir: dir}
	job.Targets[0].Output, job.Targets[1].Output = filepath.Join(dir, "out.parquet"), filepath.Join(dir, "out.csv")
	summary, err := loaders.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	values, err := parquet.ReadFile[struct {
		V []byte `parquet:"v,optional"`
	}](job.Targets[0].Output)
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		bytes += int64(len(value.V))
	}
	return int64(len(values)), bytes, summary.Targets[1].Bytes
}

func TestPredictions(t *testing.T) {
	input := writeSpread(t)
	for name, c := range map[string]struct {
		configs.Target
		advice []string
	}{
		"a date for each row group":     {Target: configs.Target{Columns: "dt=serial DIV 1000, page=page % 4, v=to_bitmap(user)"}},
		"dates over several row groups": {Target: configs.Target{Columns: "dt=serial DIV 7000, page, v=to_bitmap(user)"}},
		"sorted keys":                   {Target: configs.Target{Columns: "k=serial DIV 20, v=to_bitmap(user)"}},
		"sorted ids":                    {Target: configs.Target{Columns: "page, v=to_bitmap(serial)"}},
		"snapshots in the same order":   {Target: configs.Target{Columns: "k=serial % 1000, v=hll_hash(serial % 1000)"}},
		"bitsets":                       {Target: configs.Target{Columns: "v=to_bitmap(user)"}},
		"ids that repeat often":         {Target: configs.Target{Columns: "k=page % 2, v=bitmap_hash64(item)"}, advice: []string{"dictionary"}},
		"skewed ids":                    {Target: configs.Target{Columns: "page, v=to_bitmap(query * 100)"}},
		"sparse ids":                    {Target: configs.Target{Columns: "page, v=to_bitmap(flake)"}, advice: []string{"dictionary"}},
		"numbered ids":                  {Target: configs.Target{Columns: "page, v=to_bitmap(dict_id('d', flake))"}},
		"many keys":                     {Target: configs.Target{Columns: "item, v=to_bitmap(user)"}},
		"skewed keys":                   {Target: configs.Target{Columns: "query, v=hll_hash(user)"}},
		"full HLLs":                     {Target: configs.Target{Columns: "page, v=hll_hash(user), pv=count(*)"}},
		"unique keys":                   {Target: configs.Target{Columns: "serial, v=to_bitmap(user)"}, advice: []string{"plain_rows"}},
		"a filter and NULLs":            {Target: configs.Target{Columns: "page, v=to_bitmap(if(item % 2 = 0, user, NULL))", Where: "query > 10"}},
		"id ranges":                     {Target: configs.Target{Columns: "page, v=to_bitmap(user)", IDRange: 1 << 16}},
	} {
		t.Run(name, func(t *testing.T) {
			rows, bytes, text := build(t, input, c.Target)
			p := predict(t, input, c.Target, spreadRows/10, 0)
			for figure, pair := range map[string][2]int64{"rows": {p.Rows.Likely, rows}, "bytes": {p.Sketches[0].Bytes.Likely, bytes}, "text": {p.Bytes.Likely, text}} {
				t.Logf("%s: predicted %d, built %d", figure, pair[0], pair[1])
				if pair[0] > 2*pair[1] || pair[1] > 2*pair[0] {
					t.Errorf("%s: off by more than a factor of two", figure)
				}
			}
			var advice []string
			for _, a := range p.Advice {
				advice = append(advice, a.Kind)
			}
			if !slices.Equal(advice, c.advice) {
				t.Errorf("advice is %v, want %v", p.Advice, c.advice)
			}
		})
	}

	skewed := configs.Target{Columns: "query, v=to_bitmap(flake)"}
	t.Run("a sample of everything is exact", func(t *testing.T) {
		rows, bytes, _ := build(t, input, skewed)
		p := predict(t, input, skewed, 10*spreadRows, 0)
		if got, want := fmt.Sprint(p.Confidence, p.Rows, p.Sketches[0].Bytes), fmt.Sprint("exact", loaders.Range{Likely: rows, Low: rows, High: rows}, loaders.Range{Likely: bytes, Low: bytes, High: bytes}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
	t.Run("a smaller sample is less sure", func(t *testing.T) {
		if small, large := predict(t, input, skewed, 1000, 0), predict(t, input, skewed, spreadRows/2, 0); small.Confidence != "low" || large.Confidence != "high" {
			t.Errorf("confidence is %s and %s", small.Confidence, large.Confidence)
		}
	})
	t.Run("workers change no size", func(t *testing.T) {
		one, three := predict(t, input, skewed, spreadRows/2, 1), predict(t, input, skewed, spreadRows/2, 3)
		if one.Rows != three.Rows || !reflect.DeepEqual(one.Sketches, three.Sketches) {
			t.Errorf("one worker gives %+v, and three %+v", one, three)
		}
	})
	t.Run("numbered ids are counted without collisions", func(t *testing.T) {
		got := predict(t, input, configs.Target{Columns: "to_bitmap(dict_id('d', item))"}, spreadRows/10, 0).Sketches[0].IDs.Likely
		if got < 36_000 || got > 44_000 {
			t.Errorf("got %d of 40,000 items", got)
		}
	})
	t.Run("the loss to hashing is the birthday bound", func(t *testing.T) {
		want := float64(spreadRows) * spreadRows / 2 / (1 << 32)
		if got := predict(t, input, configs.Target{Columns: "bitmap_hash(serial)"}, spreadRows/10, 0).Sketches[0].HashLoss.IDs; math.Abs(got/want-1) > 0.2 {
			t.Errorf("got %g, want %g", got, want)
		}
	})
	t.Run("a huge value is split as advised", func(t *testing.T) {
		huge := configs.Target{Columns: "v=bitmap_hash64(serial)"}
		advice := predict(t, input, huge, spreadRows/10, 0).Advice
		if len(advice) != 2 || advice[1].Kind != "id_range" {
			t.Fatalf("advice is %v", advice)
		}
		huge.IDRange = int(advice[1].IDRange)
		if rows, _, _ := build(t, input, huge); rows < 40 || rows > 80 {
			t.Errorf("it makes %d ranges", rows)
		}
	})
	t.Run("no split is advised that would be refused", func(t *testing.T) {
		for _, advice := range predict(t, input, configs.Target{Columns: "bitmap_count(bitmap_hash64(serial))"}, spreadRows/10, 0).Advice {
			if advice.Kind == "id_range" {
				t.Error(advice.Text)
			}
		}
	})
	t.Run("the ids of one value are its members", func(t *testing.T) {
		if got := predict(t, input, configs.Target{Columns: "to_bitmap(serial)"}, spreadRows, 0).Sketches[0].IDs.Likely; got != spreadRows {
			t.Errorf("got %d of %d", got, spreadRows)
		}
	})
}
