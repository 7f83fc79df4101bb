package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

func TestUDFScripts(t *testing.T) {
	runScripts(t, "testdata/udf", commands{"feed": feed, "pods": pods})
}

// feed TEXT writes some text, with Go's escapes, to the file "fed".
func feed(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[0] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("fed"), []byte(text), 0o600))
}

func TestForeignBitmapsWithPeers(t *testing.T) {
	if testing.Short() {
		t.Skip("ClickHouse takes a while to start")
	}
	testenv.Python(t, filepath.Join("testdata", "udf", "peers", "foreign.py"), t.TempDir())
}

// TestOnSpark starts Spark once, for both modes.
func TestOnSpark(t *testing.T) {
	if testing.Short() {
		t.Skip("Spark takes a while to start")
	}
	driver, err := filepath.Abs(filepath.Join("..", "..", "deploy", "spark_shards.py"))
	if err != nil {
		t.Fatal(err)
	}
	testenv.Spark(t, filepath.Join("testdata", "udf", "peers", "on_spark.py"), t.TempDir(), driver)
}
