package main

import (
	"fmt"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

var clusters sync.Map // by script

// doris SQL runs statements and prints the last one's rows. Its first use starts
// a stand-in, for the user etl with the password s3cret, at $HTTP and $MYSQL. The
// script fails if the client does anything that Doris would mishandle in silence.
func doris(ts *testscript.TestScript, _ bool, args []string) {
	result, err := clusterOf(ts).Query(strings.Join(args, " "))
	ts.Check(err)
	out := ts.Stdout()
	for _, row := range result.Rows {
		fmt.Fprintln(out, row...)
	}
}

func clusterOf(ts *testscript.TestScript) *doristest.Cluster {
	if cluster, ok := clusters.Load(ts); ok {
		return cluster.(*doristest.Cluster)
	}
	cluster, err := doristest.Start(doristest.Options{User: "etl", Password: "s3cret"})
	ts.Check(err)
	clusters.Store(ts, cluster)
	ts.Setenv("HTTP", cluster.URL())
	ts.Setenv("MYSQL", cluster.MySQLAddr())
	ts.Defer(func() {
		cluster.Close()
		if violations := cluster.Violations(); len(violations) > 0 {
			ts.Fatalf("violations: %q", violations)
		}
	})
	return cluster
}
