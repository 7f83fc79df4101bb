package loaders_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/loaders"
)

type click struct {
	N      int64
	Device *string  `parquet:",optional"`
	Tags   []string `parquet:",list"`
}

// clickJob returns a job without targets on one row group that is long enough to be
// read in slices, and on some short ones.
func clickJob(t *testing.T, rows int) (*configs.Job, []click) {
	random, clicks := rand.New(rand.NewPCG(7, 7)), make([]click, rows)
	for i := range clicks {
		if clicks[i].N = int64(i); random.IntN(50) > 0 {
			clicks[i].Device = new(fmt.Sprint("d", random.IntN(rows/4)))
		}
		for range max(random.IntN(20)-16, 0) {
			clicks[i].Tags = append(clicks[i].Tags, fmt.Sprint("t", random.IntN(300)))
		}
	}
	dir := t.TempDir()
	for name, some := range map[string][]click{"a": clicks[:100], "b": clicks[100:]} {
		if err := parquet.WriteFile(filepath.Join(dir, name), some, parquet.MaxRowsPerRowGroup(int64(len(some)-30))); err != nil {
			t.Fatal(err)
		}
	}
	return &configs.Job{Source: configs.Source{Paths: []string{dir}}, StateDir: t.TempDir(), Workers: 3}, clicks
}

func readCSV(t *testing.T, path string) [][]string {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return records[1:]
}

// exported returns a dictionary's ids, which must be dense, by key.
func exported(t *testing.T, job configs.Job, name string) map[string]string {
	job.Targets = []configs.Target{{Output: filepath.Join(t.TempDir(), "entries.csv")}}
	d, err := loaders.OpenDictionary(t.Context(), &job, name, "")
	if err == nil {
		_, err = d.Export(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	entries, ids := readCSV(t, job.Targets[0].Output), map[string]string{}
	taken := make([]bool, len(entries))
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry[1])
		if id >= len(taken) || taken[id] {
			t.Fatalf("dictionary %s, of %d keys, has %q", name, len(entries), entry)
		}
		taken[id], ids[entry[0]] = true, entry[1]
	}
	return ids
}

func TestEachRowGetsItsKeysID(t *testing.T) {
	job, clicks := clickJob(t, 200_000)
	device := func(c click, passes bool) []string {
		if c.Device == nil || !passes {
			return nil
		}
		return []string{*c.Device}
	}
	// Each target has a key and its id, in a dictionary named as the file is.
	cases := []struct {
		name, columns, where string
		keys                 func(click) []string
	}{
		{"plain", "device, dict_id('plain', device)", "n % 7 = 0", func(c click) []string { return device(c, c.N%7 == 0) }},
		{"grouped", "k=upper(device), id=max(dict_id('Grouped', upper(device)))", "n > 190000", func(c click) []string {
			return strings.Fields(strings.ToUpper(strings.Join(device(c, c.N > 190000), "")))
		}},
		{"integers", "n DIV 9, dict_id('integers', n DIV 9), count(*)", "", func(c click) []string { return []string{fmt.Sprint(c.N / 9)} }},
		{"tags", "explode(tags), dict_id('tags', explode(tags))", "explode(tags) LIKE 't1%'", func(c click) []string {
			return slices.DeleteFunc(slices.Clone(c.Tags), func(tag string) bool { return !strings.HasPrefix(tag, "t1") })
		}},
		{"repeated", "device, dict_id('repeated', device), explode(tags)", "n < 5000", func(c click) []string { return device(c, c.N < 5000 && len(c.Tags) > 0) }},
		{"nested", "k=dict_id('inner', n % 50), dict_id('nested', dict_id('inner', n % 50)), count(*)", "", func(c click) []string { return []string{fmt.Sprint(c.N % 50)} }},
		{"filter", "n % 11, dict_id('filter', n % 11), count(*)", "dict_id('filter', n % 11) < 4", func(c click) []string { return []string{fmt.Sprint(c.N % 11)} }},
	}
	dir := t.TempDir()
	for _, c := range cases {
		job.Targets = append(job.Targets, configs.Target{Columns: c.columns, Where: c.where, Output: filepath.Join(dir, c.name+".csv")})
	}
	if _, err := loaders.Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		ids, want, got := exported(t, *job, c.name), map[string]bool{}, map[string]bool{}
		for _, click := range clicks {
			for _, key := range c.keys(click) {
				want[key] = true
			}
		}
		if !slices.Equal(slices.Sorted(maps.Keys(ids)), slices.Sorted(maps.Keys(want))) {
			t.Errorf("%s: the dictionary's %d keys are not the input's %d", c.name, len(ids), len(want))
		}
		for _, row := range readCSV(t, job.Targets[i].Output) {
			if got[row[0]] = true; row[1] != ids[row[0]] && row[0] != row[1] {
				t.Fatalf("%s: %q, but the key's id is %q", c.name, row, ids[row[0]])
			}
		}
		maps.DeleteFunc(got, func(key string, _ bool) bool { return ids[key] == "" }) // NULL
		if count := map[bool]int{true: 4, false: len(want)}[c.name == "filter"]; len(got) != count {
			t.Errorf("%s: the rows have %d keys, not %d", c.name, len(got), count)
		}
	}
}

// A hash would lose users and scatter the rest. The last pass here reads no column at all.
func TestIDsAreExactAndDenseWhateverTheResources(t *testing.T) {
	job, clicks := clickJob(t, 600_000)
	devices := map[string]bool{}
	for _, c := range clicks {
		if c.Device != nil {
			devices[*c.Device] = true
		}
	}
	var first map[string]string
	for _, job.Workers = range []int{1, 2} {
		job.StateDir, job.Memory = t.TempDir(), configs.Size(16<<20)*configs.Size(job.Workers)
		job.Targets = []configs.Target{{Output: filepath.Join(t.TempDir(), "uv.csv"),
			Columns: "uv=bitmap_count(to_bitmap(dict_id('users', device))), users=to_bitmap(dict_id('users', device)), pv=count(*)"}}
		summary, err := loaders.Run(t.Context(), job)
		if err != nil {
			t.Fatal(err)
		}
		row := readCSV(t, job.Targets[0].Output)[0]
		if row[0] != strconv.Itoa(len(devices)) || len(row[1]) > 100 || row[2] != "600000" || summary.RowsRead != 600_000 {
			t.Errorf("%.100q from %d rows; want %d users in a few runs", row, summary.RowsRead, len(devices))
		}
		if ids := exported(t, *job, "users"); first == nil {
			first = ids
		} else if !maps.Equal(ids, first) {
			t.Error("the ids depend on the workers or the memory")
		}
	}
}

func TestKeysThatHashesAndToBitmapWouldLose(t *testing.T) {
	rows, byHash := []struct{ Device string }{{"-1"}, {"42"}, {"042"}, {""}}, map[uint32]string{}
	for i := 0; len(rows) == 4; i++ {
		device := fmt.Sprint("device-", i)
		if other, collides := byHash[dorisformat.BitmapHash([]byte(device))]; collides {
			rows = append(rows, struct{ Device string }{device}, struct{ Device string }{other})
		}
		byHash[dorisformat.BitmapHash([]byte(device))] = device
	}
	dir := t.TempDir()
	job := &configs.Job{Source: configs.Source{Paths: []string{filepath.Join(dir, "in")}}, StateDir: dir, Targets: []configs.Target{{
		Output: filepath.Join(dir, "counts.csv"),
		Columns: "hashed=bitmap_count(bitmap_hash(device)), exact=bitmap_count(to_bitmap(dict_id('u', device))), " +
			"integers=bitmap_count(bitmap_and(to_bitmap(dict_id('u', device)), to_bitmap(dict_id('u', if(device = '', -1, 42)))))",
	}}}
	if err := parquet.WriteFile(job.Source.Paths[0], rows); err != nil {
		t.Fatal(err)
	}
	if _, err := loaders.Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	if got := readCSV(t, job.Targets[0].Output)[0]; !slices.Equal(got, []string{"5", "6", "2"}) || len(exported(t, *job, "u")) != 6 {
		t.Errorf("the counts are %q", got)
	}
}

func TestABadKeyFailsItsTargetAlone(t *testing.T) {
	job, _ := clickJob(t, 200)
	long := strings.Repeat("x", 4097)
	job.Targets = []configs.Target{
		{Columns: "id=dict_id('long', if(n = 150, '" + long + "', 'short'))", Where: "n > 120", Output: filepath.Join(t.TempDir(), "long.csv")},
		{Columns: "id=dict_id('users', n)", Output: filepath.Join(t.TempDir(), "users.csv")},
	}
	summary, _ := loaders.Run(t.Context(), job)
	if want := "b, row 51: a dictionary's key has at most 4096 bytes, and this one has 4097"; !strings.HasSuffix(summary.Targets[0].Error, want) || summary.Targets[1].Rows != 200 {
		t.Errorf("%+v", summary.Targets)
	}
	if _, err := os.Stat(filepath.Join(job.StateDir, "dictionary-long")); err == nil {
		t.Error("the failed target has given ids")
	}
}
