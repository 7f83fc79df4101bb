package main

import (
	"testing"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

func TestSizesScripts(t *testing.T) {
	runScripts(t, "testdata/sizes", clusterCommands(doristest.Options{}))
}
