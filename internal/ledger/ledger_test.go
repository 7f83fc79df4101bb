package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var here = []string{"fe:8030"}

func locked(t testing.TB, dir string, addresses ...string) *Ledger {
	t.Helper()
	l, err := Lock(dir, "dw.page_uv", append(addresses, here...))
	if err == nil {
		t.Cleanup(l.Close)
		err = l.Attach(t.Context(), nil)
	}
	check(t, err)
	return l
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load records a whole run.
func load(t testing.TB, l *Ledger, files ...File) {
	t.Helper()
	run := &Run{Files: len(files)}
	check(t, l.Begin(t.Context(), run, files))
	run.State, run.Loaded.Rows = Done, 1
	check(t, l.Record(t.Context(), run))
}

// inputOf returns an input that counts how many files it hashes.
func inputOf(hashed *int, files ...File) *Input {
	in := &Input{Workers: 1, Exists: func(context.Context, string) (bool, error) { return true, nil }}
	in.Fingerprint = func(i int) (uint64, error) {
		*hashed++
		return files[i].Fingerprint, nil
	}
	for _, f := range files {
		in.Files = append(in.Files, File{Path: f.Path, Size: f.Size, Stamp: f.Stamp})
	}
	return in
}

// The sample was written by testdata/sample.py from the description in
// docs/exactly-once.md. Every release must open it.
func TestStoredSample(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	l := locked(t, dir)
	var got []string
	for _, run := range l.Runs {
		got = append(got, fmt.Sprintln(run, run.Key, run.State, run.Overwrite, run.Loaded, run.Pending, run.Partitions))
	}
	want := []string{
		"run 1 (2026-03-02 02:30 UTC) {daily uv 2026-03-01} done  {1 8000 18446744073709551615} <nil> map[p20260301:{10101 2}]\n",
		"run 2 (2026-03-02 09:00 UTC) {  } done 2026-03-01 {1 7990 5} <nil> map[p20260301:{10202 2}]\n",
		"run 3 (2026-03-03 02:30 UTC) {daily uv 2026-03-02} in doubt  {1 10000 6} &{{2 12000 7} true 4021 0s etl_claim_0123456789abcdef_8 false} map[]\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if key := (Key{"daily", "uv", "2026-03-02"}); !l.Shared || l.Failures[key].Error != "outcome in doubt" || l.NextGeneration("etl_page_uv_00ff") != 3 {
		t.Errorf("got %+v", l.History)
	}

	rewritten := File{Path: "/lake/dt=2026-03-01/\xff\n北.parquet", Size: 4096, Fingerprint: 0xfedcba9876543210, Stamp: 9}
	late := File{Path: "/lake/dt=2026-03-01/part-0.parquet", Size: 1, Fingerprint: 1}
	var hashed int
	run := &Run{Key: Key{"daily", "uv", "2026-03-01"}, Definition: Definition{Columns: "DT,users=TO_BITMAP(id)", Where: []string{"", "id>0"}, Timezone: "UTC"}}
	plan, err := l.Plan(t.Context(), run, inputOf(&hashed, rewritten, late), Table{})
	if diff := cmp.Diff([]File{late}, plan.Files); err != nil || diff != "" || hashed != 1 {
		t.Errorf("%v, %d hashed, %s", err, hashed, diff)
	}
}

func TestWhateverPartOfAWriteSurvives(t *testing.T) {
	dir := t.TempDir()
	l := locked(t, dir)
	load(t, l, File{Path: "/a"})
	l.Close()
	whole, err := os.ReadFile(l.journal.path)
	check(t, err)
	for size := 0; size < len(whole); size += 23 {
		check(t, os.WriteFile(l.journal.path, whole[:size], 0o600))
		l := locked(t, dir)
		if steps := max(bytes.Count(whole[:size], []byte("\n"))-1, 0); l.head.Number != int64(steps) {
			t.Fatalf("%d bytes gave %d steps, want %d", size, l.head.Number, steps)
		}
		check(t, l.Conclude(Key{}, errors.New("short")))
		l.Close()
		if all, err := ReadAll(dir); err != nil || all[0].Failures[Key{}].Error != "short" {
			t.Fatalf("after %d bytes: %v, %v", size, all, err)
		}
	}
}

func TestUnreadableLedgers(t *testing.T) {
	for want, spoil := range map[string]func(*Ledger, []byte) error{
		"damaged": func(l *Ledger, whole []byte) error {
			return os.WriteFile(l.journal.path, bytes.Replace(whole, []byte(`"done"`), []byte(`"dune"`), 1), 0o600)
		},
		"is damaged": func(l *Ledger, _ []byte) error { return l.journal.append(false, Step{4, "gap", []byte("1 1 {}")}) },
		`has format "2", and this release knows only 1`: func(l *Ledger, _ []byte) error {
			return l.journal.append(false, Step{3, "later", []byte("2 anything")})
		},
	} {
		dir := t.TempDir()
		l := locked(t, dir)
		load(t, l, File{Path: "/a"})
		whole, err := os.ReadFile(l.journal.path)
		check(t, errors.Join(err, spoil(l, whole)))
		l.Close()
		if _, err := Lock(dir, "dw.page_uv", here); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), l.journal.path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStateIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	dir := filepath.Join(t.TempDir(), "state")
	load(t, locked(t, dir), File{Path: "/a"})
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestClusterIsKnownByAnyOfItsAddresses(t *testing.T) {
	dir := t.TempDir()
	l := locked(t, dir, "fe2:8030")
	load(t, l, File{Path: "/a"})
	l.Close()
	for address, runs := range map[string]int{"fe2:8030": 1, "staging:8030": 0} {
		l, err := Lock(dir, "dw.page_uv", []string{address})
		check(t, err)
		if err := l.CheckCluster(false); len(l.Runs) != runs || errors.Is(err, ErrRefused) != (runs == 0) {
			t.Errorf("by %s: %d runs, %v", address, len(l.Runs), err)
		}
		l.Close()
	}
}

func TestTouchedFileIsHashedOnce(t *testing.T) {
	l, f := locked(t, t.TempDir()), File{Path: "/a", Size: 1, Fingerprint: 2, Stamp: 3}
	load(t, l, f)
	for _, c := range []struct{ stamp, hashed int }{{3, 0}, {4, 1}, {4, 0}, {0, 1}, {0, 1}} {
		hashed := 0
		f.Stamp = uint64(c.stamp)
		if plan, err := l.Plan(t.Context(), new(Run), inputOf(&hashed, f), Table{}); err != nil || len(plan.Files) > 0 || hashed != c.hashed {
			t.Errorf("%+v: %v, %v, %d hashed", c, plan, err, hashed)
		}
	}
}

func FuzzFiles(f *testing.F) {
	f.Add("/a b/\"\xff\n", int64(7), uint64(1)<<63)
	f.Fuzz(func(t *testing.T, path string, size int64, number uint64) {
		_, _ = parseFile(path) // any text is at worst an error
		want := []File{{Path: path[:min(len(path), 4096)], Size: size & (1<<63 - 1), Fingerprint: number, Stamp: ^number}, {Path: "/gone", Size: goneSize, Gone: true}}
		var got []File
		check(t, new(fileDecoder).decode(bytes.NewReader(encodeFiles(want)), func(f File) { got = append(got, f) }))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzJournal(f *testing.F) {
	f.Add(int64(1), "1 1 {\"run\":1,\"state\":\"done\"}\tH4sI")
	f.Add(int64(0), `1 0 {"stamps":"/"}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, number int64, body string) {
		l := &Ledger{History: newHistory(filepath.Join(dir, "fuzz.log"))}
		check(t, l.journal.open(true))
		defer l.journal.close()
		check(t, l.journal.trim())
		if l.write(false, Step{number, "owner", []byte(body)}) == nil {
			_, _ = l.Plan(t.Context(), new(Run), inputOf(new(int), File{Path: "/a"}), Table{Empty: true}) // it must only not panic
		}
	})
}

// BenchmarkIdle opens a ledger of 1,000 runs of 100 files, and finds nothing new in one run's folder.
func BenchmarkIdle(b *testing.B) {
	dir := b.TempDir()
	l, files := locked(b, dir), make([]File, 100)
	for day := range 1000 {
		for i := range files {
			n := uint64(day*100+i+1) * 0x9e3779b97f4a7c15
			files[i] = File{Path: fmt.Sprintf("/lake/events/day=%04d/part-%05d-%016x.snappy.parquet", day, i, n), Size: 1 << 27, Fingerprint: n * n, Stamp: n * n * n}
		}
		load(b, l, files...)
	}
	l.Close()
	b.ReportAllocs()
	for b.Loop() {
		l, err := Lock(dir, "dw.page_uv", here)
		check(b, err)
		if plan, err := l.Plan(b.Context(), new(Run), inputOf(nil, files...), Table{}); err != nil || len(plan.Files) > 0 {
			b.Fatal(plan, err)
		}
		l.Close()
	}
	b.ReportMetric(float64(l.journal.size), "ledger-bytes")
}
