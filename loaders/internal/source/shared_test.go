package source

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/testenv"
)

type mixedRow struct {
	ID   int64    `parquet:"id"`
	Page *string  `parquet:"page,dict,optional"`
	Text string   `parquet:"text,snappy"`
	Tags []string `parquet:"tags,list,dict"`
}

var mixedColumns = []string{"id", "page", "text", "tags"}

// mixedFile is one row group with NULLs, lists, and values that end batches early.
// It also returns its rows as appendRows shows them.
func mixedFile(t *testing.T, n int) (file, text []byte) {
	rows := make([]mixedRow, n)
	for i := range rows {
		row, page := &rows[i], "NULL"
		*row = mixedRow{ID: int64(i), Text: strconv.Itoa(i), Tags: []string{"a", "b"}[:i%3]}
		if i < 5000 || i%7 > 0 {
			page = strconv.Itoa(i % 100)
			row.Page = &page
		}
		if i%70_000 > 69_994 {
			row.Text = strings.Repeat("x", 3<<20)
		}
		text = fmt.Appendf(text, "%d,%s,%s,%s,\n", i, page, row.Text, []string{"", "a ", "a b "}[i%3])
	}
	return encodeParquet(t, rows, parquet.PageBufferSize(20_000), parquet.SkipPageBounds("text")), text
}

func divided(t *testing.T, path string, workers int, ordered bool, columns ...string) *Dataset {
	options := optionsFor(path)
	options.Workers = workers
	d := survey(t, options)
	askFor(t, d, columns...)
	d.Divide(ordered)
	return d
}

func TestAGroupTooWideForMemoryIsSpooled(t *testing.T) {
	const columns, rows = 260, 9000
	schema, names := parquet.Group{}, make([]string, columns)
	for c := range names {
		names[c] = fmt.Sprintf("c%03d", c)
		schema[names[c]] = parquet.Optional([]parquet.Node{parquet.Int(64), parquet.Encoded(parquet.String(), &parquet.RLEDictionary)}[c%2])
	}
	var file bytes.Buffer
	var want []byte
	writer, row := parquet.NewWriter(&file, parquet.NewSchema("wide", schema)), make(parquet.Row, columns)
	for i := range rows {
		for c := range row {
			text := strconv.Itoa(i * c % 1000)
			switch {
			case (i+c)%11 == 0:
				row[c], text = parquet.NullValue().Level(0, 0, c), "NULL"
			case c%2 == 0:
				row[c] = parquet.ValueOf(i*c%1000).Level(0, 1, c)
			default:
				row[c] = parquet.ValueOf(text).Level(0, 1, c)
			}
			want = append(append(want, text...), ',')
		}
		want = append(want, '\n')
		if _, err := writer.WriteRows([]parquet.Row{row}); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	path := writeFile(t, filepath.Join(t.TempDir(), "wide"), file.Bytes())
	for _, workers := range []int{1, 3} {
		parts, err := readParts(t.Context(), divided(t, path, workers, true, names...), appendRows)
		if err != nil || !bytes.Equal(bytes.Join(parts, nil), want) {
			t.Errorf("%d workers read other rows: %v", workers, err)
		}
	}
	d := divided(t, path, 2, true, names...)
	d.groups[0].shared.spool.dir = "missing"
	if _, err := readParts(t.Context(), d, appendRows); err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("without a folder: %v", err)
	}
}

func TestSharingAGroupChangesNoRow(t *testing.T) {
	file, want := mixedFile(t, 140_000)
	dir := t.TempDir()
	path := writeFile(t, filepath.Join(dir, "0"), file)
	for _, workers := range []int{1, 2, 5} {
		d := divided(t, path, workers, true, mixedColumns...)
		parts, err := readParts(t.Context(), d, appendRows)
		if err != nil || !bytes.Equal(bytes.Join(parts, nil), want) || (len(parts) > 1) != (workers > 1) {
			t.Errorf("%d workers read %d parts with other rows: %v", workers, len(parts), err)
		}
	}

	t.Run("a row's number", func(t *testing.T) {
		_, err := readParts(t.Context(), divided(t, path, 3, true, mixedColumns...), func(_ []byte, b *column.Batch) ([]byte, error) {
			if row := slices.Index(b.Columns[0].Words, 100_000); row >= 0 {
				return nil, &expr.RowError{Row: row, Err: ErrNoInput}
			}
			return nil, nil
		})
		if err == nil || !strings.HasPrefix(err.Error(), path+", row 100001: ") {
			t.Error(err)
		}
	})

	t.Run("damage", func(t *testing.T) {
		damaged := slices.Clone(file)
		damaged[900_000] ^= 1 // a later page of the ids
		path := writeFile(t, filepath.Join(t.TempDir(), "0"), damaged)
		if _, err := readParts(t.Context(), divided(t, path, 3, true, mixedColumns...), appendRows); err == nil || !strings.Contains(err.Error(), "checksum") {
			t.Error(err)
		}
	})

	t.Run("side by side", func(t *testing.T) {
		writeFile(t, filepath.Join(dir, "1"), file)
		d := divided(t, dir, 4, false, mixedColumns...)
		parts, err := readParts(t.Context(), d, appendRows)
		byFile := map[*File][]byte{}
		for i, part := range parts {
			byFile[d.FileOf(i)] = append(byFile[d.FileOf(i)], part...)
		}
		if err != nil || d.FileOf(0) == d.FileOf(1) || !bytes.Equal(byFile[d.FileOf(0)], want) || !bytes.Equal(byFile[d.FileOf(1)], want) {
			t.Errorf("the files were not both read, in turns: %v", err)
		}
	})
}

// Each worker stays in its first batch until all have one, so this hangs unless
// they use rows of the one group at the same time.
func TestWorkersUseAGroupTogether(t *testing.T) {
	const workers = 3
	rows := make([]idRow, workers*sliceValues)
	d := divided(t, writeFile(t, filepath.Join(t.TempDir(), "0"), encodeParquet(t, rows)), workers, false, "id")
	var all sync.WaitGroup
	all.Add(workers)
	parts, err := readParts(t.Context(), d, func(dst []byte, _ *column.Batch) ([]byte, error) {
		if dst == nil {
			all.Done()
			all.Wait()
		}
		return []byte{}, nil
	})
	if err != nil || len(parts) != workers {
		t.Errorf("%d parts: %v", len(parts), err)
	}
}

func TestSharingWideFiles(t *testing.T) {
	const columns, rows = 300, 9000
	dir := t.TempDir()
	testenv.Python(t, "testdata/write_wide.py", dir, strconv.Itoa(columns), strconv.Itoa(rows))
	var names []string
	for c := range columns {
		names = append(names, fmt.Sprint("s.c", c))
	}
	var want []byte
	for row := range rows {
		for c := range columns {
			if row%5 == 0 {
				want = append(want, "NULL,"...)
			} else {
				want = append(strconv.AppendInt(want, int64(row*c%1000), 10), ',')
			}
		}
		want = append(want, '\n')
	}
	for _, name := range []string{"wide.parquet", "wide.orc"} {
		parts, err := readParts(t.Context(), divided(t, filepath.Join(dir, name), 3, false, names...), appendRows)
		if err != nil || len(parts) < 3 || !bytes.Equal(bytes.Join(parts, nil), want) {
			t.Errorf("%s: %d parts with other rows: %v", name, len(parts), err)
		}
	}
}
