package loaders_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

// One scan feeds two targets: a file of bitmaps, and a table on standard output.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	type view struct {
		Page string `parquet:"page"`
		User int64  `parquet:"user_id"`
	}
	events := filepath.Join(dir, "events.parquet")
	if err := parquet.WriteFile(events, []view{{"/", 1}, {"/", 2}, {"/cart", 2}, {"/", 1}}); err != nil {
		panic(err)
	}

	summary, err := loaders.Run(context.Background(), &configs.Job{
		Source: configs.Source{Paths: []string{events}},
		Targets: []configs.Target{
			{Columns: "page, users=to_bitmap(user_id)", Output: filepath.Join(dir, "uv.parquet")},
			{Columns: "page, uv=bitmap_count(to_bitmap(user_id)), pv=count(*)"},
		},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(summary.RowsRead, "rows became", summary.Targets[0].Rows, "bitmaps")
	// Output:
	// page   uv  pv
	// /       2   3
	// /cart   1   1
	// 4 rows became 2 bitmaps
}
