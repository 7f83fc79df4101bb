package source

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/testenv"
)

func parseFilter(t *testing.T, where string) *expr.Filter {
	t.Helper()
	filter, err := expr.ParseFilter(where)
	if err != nil {
		t.Fatal(err)
	}
	return filter
}

// selectRows returns the values of n in the rows that meet a condition, and how
// many rows it read for that.
func selectRows(t *testing.T, options Options, where string, prune bool) (selected []byte, read int64) {
	t.Helper()
	filter := parseFilter(t, where)
	if prune {
		options.Filters = []*expr.Filter{filter}
	}
	d := survey(t, options)
	defer d.Close()
	plan, err := expr.PassThrough([][]string{{"n"}}).Plan(d.Column, expr.Options{Where: filter, Zone: options.Zone})
	if err != nil {
		t.Fatalf("%s: %v", where, err)
	}
	evaluate := plan.OnRows(nil)
	parts, err := readParts(t.Context(), d, func(dst []byte, b *column.Batch) ([]byte, error) {
		err := evaluate(b, func(b *column.Batch) (err error) {
			dst, err = appendRows(dst, b)
			return err
		})
		return dst, err
	})
	if err != nil {
		t.Fatalf("%s: %v", where, err)
	}
	return bytes.Join(parts, nil), d.Rows()
}

// operands maps an expression to a maker of literals from all over its range.
type operands map[string]func(r *rand.Rand) string

func oneOf(literals ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return literals[r.IntN(len(literals))] }
}

func between(least, most int, format string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return fmt.Sprintf(format, least+r.IntN(most-least+1)) }
}

func (o operands) condition(r *rand.Rand, name string, depth int) string {
	literal := o[name]
	switch choice := r.IntN(12); {
	case choice < 3 && depth > 0:
		other := slices.Sorted(maps.Keys(o))[r.IntN(len(o))]
		return fmt.Sprintf("(%s %s %s)", o.condition(r, name, depth-1), oneOf("AND", "AND", "OR")(r), o.condition(r, other, depth-1))
	case choice == 3 && depth > 0:
		return "NOT (" + o.condition(r, name, depth-1) + ")"
	case choice == 4:
		return name + oneOf(" IS NULL", " IS NOT NULL")(r)
	case choice == 5:
		return fmt.Sprintf("%s IN (%s, %s)", name, literal(r), literal(r))
	}
	return fmt.Sprintf("%s %s %s", name, oneOf("=", "!=", "<", "<=", ">", ">=")(r), literal(r))
}

// checkPruning tries random conditions on each operand, with pruning and without.
// It returns the operands for which pruning saved any reading.
func checkPruning(t *testing.T, options Options, o operands, tries int) (helped []string) {
	for name := range o {
		r, saved := rand.New(rand.NewPCG(1, uint64(len(name)))), false
		for try := range tries {
			where := o.condition(r, name, try%3)
			want, all := selectRows(t, options, where, false)
			got, read := selectRows(t, options, where, true)
			if !bytes.Equal(got, want) {
				t.Errorf("%s: %d rows with pruning, %d without", where, bytes.Count(got, []byte("\n")), bytes.Count(want, []byte("\n")))
			}
			saved = saved || read < all && try%3 == 0 && !strings.Contains(where, "NULL")
		}
		if saved {
			helped = append(helped, name)
		}
	}
	slices.Sort(helped)
	return helped
}

func TestPruningFoldersChangesNoResult(t *testing.T) {
	type row struct {
		N int64 `parquet:"n"`
	}
	dir, n := t.TempDir(), int64(0)
	for _, day := range []string{"2026-02-28", "2026-03-01", hiveNull} {
		for _, hour := range []string{"hour=07", "hour=9", "hour=10", "hour=" + hiveNull, "any"} {
			writeFile(t, filepath.Join(dir, "dt="+day, hour, "0"), encodeParquet(t, []row{{n}, {n + 1}, {n + 2}}, parquet.MaxRowsPerRowGroup(2)))
			n += 3
		}
	}
	options := optionsFor(dir)
	options.MissingAsNull = true
	helped := checkPruning(t, options, operands{
		"n": between(-1, 46, "%d"), "hour": between(6, 11, "%d"), "concat(hour)": oneOf("'07'", "'7'", "'9'"),
		"dt": oneOf("'2026-02-28'", "'2026-03-01'"), "to_date(dt)": between(1, 2, "'2026-03-0%d'"), "coalesce(hour, 'x')": oneOf("'x'", "'9'"),
	}, 18)
	if len(helped) != 6 {
		t.Errorf("pruning helped only for %q", helped)
	}
}

func TestOnlyWhatNoFilterNeedsIsPruned(t *testing.T) {
	dir := t.TempDir()
	for day := range int64(4) {
		file := encodeParquet(t, []idRow{{0}, {1}, {2}}, parquet.MaxRowsPerRowGroup(1))
		writeFile(t, filepath.Join(dir, fmt.Sprint("dt=", day), "0"), file)
	}
	for _, c := range []struct {
		filters     []string
		files, rows int
	}{
		{[]string{"dt = 0 AND id = 0", "dt = 1 AND id > 0"}, 2, 3},
		{[]string{"dt = 0", "id = 2"}, 4, 6},
		{[]string{"dt = 0", ""}, 4, 12},
		{[]string{"dt = 9", "dt = 8"}, 0, 0},
	} {
		options := optionsFor(dir)
		for _, where := range c.filters {
			options.Filters = append(options.Filters, parseFilter(t, where))
		}
		listing, err := Find(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		if d := survey(t, options); len(listing.Files) != c.files || d.Rows() != int64(c.rows) || d.Rows()+d.Pruned().Rows != int64(3*c.files) {
			t.Errorf("%q: %d files, %d rows to read and %d pruned", c.filters, len(listing.Files), d.Rows(), d.Pruned().Rows)
		}
		if last := listing.Roots[0] + filepath.Join("dt=3", "0"); listing.Pruned(last) != (c.files < 4) {
			t.Errorf("%q: Pruned(%q) is %v", c.filters, last, listing.Pruned(last))
		}
	}
}

func TestPruningByStatisticsChangesNoResult(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "testdata/write_sorted.py", dir)
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	moment := func(r *rand.Rand) string {
		minutes := r.IntN(120) // the hour that New York has twice, or else any
		if r.IntN(2) == 0 {
			minutes = r.IntN(6000) - 3000
		}
		return time.Date(2026, 11, 1, 0, 30+minutes, 0, 0, time.UTC).Format("'2006-01-02 15:04:05'")
	}
	o := operands{
		"n": between(-3100, 3200, "%d"), "small": between(-101, 95, "%d"), "u": between(0, 13, "%d000000000000000000"),
		"u32": between(0, 32, "%d00000000"), "f": between(-400, 400, "%d.0"), "price": between(-31, 31, "%d.5"),
		"big": between(-31, 31, "%d0000000000000000000000.0"), "s": oneOf("''", `'\0m'`, "'a'", `'a\0m'`, "'abb'", "'é'", "'店'"),
		"flag": oneOf("true", "false"), "dt": between(1, 28, "'2026-02-%02d'"), "wall": moment, "ts": moment,
		"to_date(ts)": between(1, 3, "'2026-11-0%d'"), "holes": between(0, 6144, "%d"), "nest.x": between(0, 6144, "%d"),
	}
	tries := 15
	if testing.Short() {
		tries = 3
	}
	for file, wanted := range map[string]string{
		"arrow.parquet":  "big dt flag holes n nest.x price s small to_date(ts) ts u u32 wall",
		"int96.parquet":  "n",
		"duckdb.parquet": "dt n price",
		"arrow.orc":      "big dt f holes n nest.x price s small to_date(ts) ts wall",
	} {
		t.Run(file, func(t *testing.T) {
			options := optionsFor(filepath.Join(dir, file))
			options.Zone = zone
			checkRanges(t, options.Paths[0])
			helped := checkPruning(t, options, o, tries)
			for name := range strings.FieldsSeq(wanted) {
				if !slices.Contains(helped, name) && !testing.Short() {
					t.Errorf("pruning never helped for %s", name)
				}
			}
		})
	}
}

func TestRangesOfPublicFilesHoldTheirValues(t *testing.T) {
	corpus, bounded := testenv.Reference(t, "corpus"), 0
	for _, format := range []string{"parquet", "orc"} {
		files, err := os.ReadDir(filepath.Join(corpus, format))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			if name := file.Name(); !strings.Contains(name, "corrupt") && !strings.HasPrefix(name, "demo") { // too long
				bounded += checkRanges(t, filepath.Join(corpus, format, name))
			}
		}
	}
	if bounded < 100 {
		t.Errorf("only %d ranges had bounds", bounded)
	}
}

// checkRanges compares all of a file's ranges with its values, and returns how many had bounds.
func checkRanges(t *testing.T, path string) (bounded int) {
	d := survey(t, optionsFor(path))
	file, err := d.acquire(d.members[0])
	if err != nil {
		t.Fatal(err)
	}
	for field, f := range file.Fields() {
		ranges, err := file.Ranges([]int{field})
		if err != nil {
			t.Fatal(err)
		}
		for part, r := range ranges {
			if r[0] == (column.Range{}) {
				continue
			}
			bounded += int(column.BoolWord(r[0].Bounds != nil))
			scanner, err := file.Scan(part, []int{field})
			if err != nil {
				t.Fatal(err)
			}
			for b, err := scanner.Next(); err == nil; b, err = scanner.Next() {
				if !holds(r[0], b.Columns[0].Flat(new(column.Vector))) {
					t.Errorf("%s, part %d: a value of %s is outside its range", path, part, f.Path)
					break
				}
			}
			scanner.Close()
		}
	}
	return bounded
}

func holds(r column.Range, v *column.Vector) bool {
	all := &column.Vector{Type: v.Type}
	if all.Append(v); r.Bounds != nil {
		all.Append(r.Bounds)
	}
	for row := range v.Len() {
		null := v.IsNull(row)
		if null && r.NoNulls || !null && r.OnlyNulls {
			return false
		}
		if !null && r.Bounds != nil && (all.Compare(row, v.Len()) < 0 || all.Compare(row, v.Len()+1) > 0 || v.Type.IsFloat() && math.IsNaN(v.Float(row))) {
			return false
		}
	}
	return true
}

func TestBoundsOfInstantsHoldWhenClocksStepBack(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	change, r := time.Date(2026, 11, 1, 6, 0, 0, 0, time.UTC), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		spread := []int{90, 3000, 600_000}[r.IntN(3)]
		var instants []int64
		for range 3 {
			instants = append(instants, change.Add(time.Duration(r.IntN(2*spread)-spread)*time.Minute).UnixMicro())
		}
		slices.Sort(instants)
		stored := &column.Vector{Type: column.Type{Kind: column.Instant}, Words: []int64{instants[0], instants[2]}}
		bounds := adaptBounds(stored, column.Type{Kind: column.DateTime}, &column.Clock{Zone: zone})
		_, offset := time.UnixMicro(instants[1]).In(zone).Zone()
		if wall := instants[1] + int64(offset)*column.MicrosPerSecond; wall < bounds.Words[0] || wall > bounds.Words[1] {
			t.Fatalf("instants %d gave the bounds %d", instants, bounds.Words)
		}
	}
}
