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
