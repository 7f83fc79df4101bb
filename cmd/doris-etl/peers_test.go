package main

import (
	"path/filepath"
	"testing"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

// TestPeers has pyarrow write the input, and other programs judge the output.
// The scripts run the doris-etl that TestMain puts on the path.
func TestPeers(t *testing.T) {
	if testing.Short() {
		t.Skip("the scripts take several seconds")
	}
	for _, script := range []string{"aggregates.py", "expressions.py", "foreign_bitmaps.py", "outputs.py", "recipes.py"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			testenv.Python(t, filepath.Join("testdata", "peers", script), t.TempDir())
		})
	}
}

// TestOnSpark starts Spark once, for both udf and shard.
func TestOnSpark(t *testing.T) {
	if testing.Short() {
		t.Skip("Spark takes a while to start")
	}
	driver, err := filepath.Abs(filepath.Join("..", "..", "deploy", "spark_shards.py"))
	if err != nil {
		t.Fatal(err)
	}
	testenv.Spark(t, filepath.Join("testdata", "peers", "on_spark.py"), t.TempDir(), driver)
}
