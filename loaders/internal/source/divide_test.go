package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

func TestGroupsTooWideToFitTogetherTakeTurns(t *testing.T) {
	const columns, rows, files, workers = 120, 9000, 3, 4
	schema, names, row := parquet.Group{}, make([]string, columns), make(parquet.Row, columns)
	for c := range columns {
		names[c], row[c] = fmt.Sprint("c", c), parquet.Int32Value(1).Level(0, 0, c)
		schema[names[c]] = parquet.Int(32)
	}
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, parquet.NewSchema("wide", schema))
	if _, err := writer.WriteRows(slices.Repeat([]parquet.Row{row}, rows)); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for i := range files {
		writeFile(t, filepath.Join(dir, fmt.Sprint(i)), file.Bytes())
	}

	// A failure must also end the wait of the workers that have later groups.
	for _, failure := range []error{nil, errors.New("failed")} {
		d := divided(t, dir, workers, false, names...)
		var mu sync.Mutex
		var seen []string // the file of each row
		read := func(ctx context.Context, part int) error {
			return d.Reader().Read(ctx, part, func(b *column.Batch) error {
				mu.Lock()
				defer mu.Unlock()
				seen = append(seen, slices.Repeat([]string{d.FileOf(part).Path}, b.Rows)...)
				return failure
			})
		}
		err := parallel.Run(t.Context(), d.Parts(), slices.Repeat([]parallel.Worker{read}, d.Parts()))
		if !errors.Is(err, failure) || !slices.IsSorted(seen) || failure == nil && len(seen) != files*rows {
			t.Errorf("%d rows, a file at a time: %t; error: %v", len(seen), slices.IsSorted(seen), err)
		}
	}
}
