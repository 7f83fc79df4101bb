package connector_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/dorisformat"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	cluster, err := doristest.Start(doristest.Options{}) // stands in for Doris
	check(err)
	defer cluster.Close()
	check(cluster.Exec(`CREATE DATABASE dw;
		CREATE TABLE dw.page_uv (page VARCHAR(64), users BITMAP BITMAP_UNION, pv BIGINT SUM)
		AGGREGATE KEY(page) DISTRIBUTED BY HASH(page) BUCKETS 1 PROPERTIES ("replication_num" = "1")`))

	ctx := context.Background()
	client, err := connector.New(connector.Config{HTTP: []string{cluster.URL()}, MySQL: []string{cluster.MySQLAddr()}})
	check(err)
	defer client.Close()
	table, err := client.Describe(ctx, connector.TableName{Database: "dw", Table: "page_uv"})
	check(err)
	loader, err := client.NewLoader(table, "page", "users", "pv")
	check(err)

	var users dorisformat.BitmapBuilder
	users.Add([]uint64{7, 42, 7})
	row := loader.AppendValue(nil, 0, []byte("/home"))
	row = loader.AppendValue(row, 1, users.AppendTo(nil))
	row = loader.AppendValue(row, 2, []byte("3"))

	batch := connector.Batch{Label: "page_uv_2026-01-19", Rows: 1, Data: bytes.NewReader(row), Size: int64(len(row))}
	for range 2 {
		outcome, err := loader.Load(ctx, batch)
		check(err)
		fmt.Println("skipped:", outcome == connector.AlreadyLoaded)
	}

	result, err := cluster.Query("SELECT page, bitmap_count(users), pv FROM dw.page_uv")
	check(err)
	fmt.Println(result.Rows)
	// Output:
	// skipped: false
	// skipped: true
	// [[/home 2 3]]
}
