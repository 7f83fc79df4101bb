package source

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
)

func optionsFor(paths ...string) Options {
	return Options{
		Source: configs.Source{Paths: paths}, Store: storage.New(configs.S3{}, ""),
		Zone: time.UTC, Workers: 1, Budget: memory.NewBudget(64 << 20),
	}
}

func survey(t testing.TB, options Options) *Dataset {
	t.Helper()
	listing, err := Find(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	d, err := listing.Survey(t.Context(), listing.Files)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

// readParts reads with all workers, and returns what show makes of each part.
func readParts(ctx context.Context, d *Dataset, show func(dst []byte, b *column.Batch) ([]byte, error)) ([][]byte, error) {
	parts, workers := make([][]byte, d.Parts()), make([]parallel.Worker, d.options.Workers)
	for i := range workers {
		reader := d.Reader()
		workers[i] = func(ctx context.Context, part int) error {
			return reader.Read(ctx, part, func(b *column.Batch) (err error) {
				parts[part], err = show(parts[part], b)
				return err
			})
		}
	}
	return parts, parallel.Run(ctx, d.Parts(), workers)
}

func appendRows(dst []byte, b *column.Batch) ([]byte, error) {
	for row := range b.Rows {
		for _, v := range b.Columns {
			dst = append(appendValue(dst, v, row), ',')
		}
		dst = append(dst, '\n')
	}
	return dst, nil
}

func appendValue(dst []byte, v *column.Vector, row int) []byte {
	switch {
	case v.Dict != nil:
		return appendValue(dst, v.Dict, int(v.Codes[row]))
	case v.IsNull(row):
		return append(dst, "NULL"...)
	case v.Elements == nil:
		return v.AppendText(dst, row)
	}
	var start uint32
	if row > 0 {
		start = v.Ends[row-1]
	}
	for i := start; i < v.Ends[row]; i++ {
		dst = append(appendValue(dst, v.Elements, int(i)), ' ')
	}
	return dst
}

func askFor(t testing.TB, d *Dataset, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, _, err := d.Column(strings.Split(name, ".")); err != nil {
			t.Fatal(err)
		}
	}
}

func encodeParquet[T any](t testing.TB, rows []T, options ...parquet.WriterOption) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func writeFile(t testing.TB, path string, content []byte) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

type idRow struct {
	ID int64 `parquet:"id"`
}

func TestCallersCanTellThatThereIsNoInput(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "_SUCCESS"), nil)
	for _, path := range []string{dir, dir + "/absent", dir + "/*.orc", dir + "/absent/*", "@" + dir + "/_SUCCESS"} {
		if _, err := Find(t.Context(), optionsFor(path)); !errors.Is(err, ErrNoInput) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if _, err := Find(t.Context(), optionsFor("hdfs://host/path")); err == nil || errors.Is(err, ErrNoInput) {
		t.Errorf("HDFS: %v", err)
	}
}

func TestManyFilesAreNotKeptOpen(t *testing.T) {
	dir, file := t.TempDir(), encodeParquet(t, []idRow{{7}})
	for i := range 3 * keptOpen {
		writeFile(t, filepath.Join(dir, strings.Repeat("f", i+1)), file)
	}
	d := survey(t, optionsFor(dir))
	open := func() int {
		return len(slices.DeleteFunc(slices.Clone(d.members), func(m *member) bool { return m.opened == nil }))
	}
	if open() != keptOpen {
		t.Errorf("%d files are open after the survey", open())
	}
	askFor(t, d, "id")
	parts, err := readParts(t.Context(), d, appendRows)
	if got := string(bytes.Join(parts, nil)); err != nil || got != strings.Repeat("7,\n", 3*keptOpen) || open() != 0 {
		t.Errorf("read %q, with %d files left open: %v", got, open(), err)
	}
}

func FuzzPatternAndLabel(f *testing.F) {
	f.Add("a/**/{b,_c}/[0-9]*/", "x/_c/1")
	f.Add("s3://b/*/?", "dt=%2F%/%4")
	f.Fuzz(func(t *testing.T, path, relative string) {
		names := strings.Split(relative, "/")
		if l, ok := parseLabel(names[0]); ok && !strings.Contains(names[0], "%") && l.name+"="+l.text != names[0] {
			t.Errorf("%q was read as %q and %q", names[0], l.name, l.text)
		}
		_, p, err := parsePattern(path[:min(len(path), 24)]) // matching backtracks
		if err != nil {
			return
		}
		at := progress(1)
		for _, name := range names {
			at, _ = p.step(at, name)
		}
		if at>>len(p.segments) > 1 {
			t.Errorf("%q went past the end of %q", names, p.segments)
		}
	})
}

func TestPatternsAgreeWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	path := func(choices ...string) string {
		names := make([]string, 1+r.IntN(5))
		for i := range names {
			names[i] = choices[r.IntN(len(choices))]
		}
		return strings.Join(names, "/")
	}
	for range 5000 {
		text, name := "*/"+path("a", "b", "*", "**", "{a,c}")+"/?", path("a", "b", "c")
		_, p, err := parsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		at := progress(1)
		for name := range strings.SplitSeq(name, "/") {
			_, at = p.step(at, name)
		}
		if want := doublestar.MatchUnvalidated(text, name); p.matches(at, false) != want {
			t.Fatalf("%s on %s: want %v", text, name, want)
		}
	}
}
