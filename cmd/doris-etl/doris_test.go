package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

func TestDorisScripts(t *testing.T) {
	runScripts(t, "testdata/doris", clusterCommands(doristest.Options{}))
}

func TestTLSScripts(t *testing.T) {
	if testcluster.IsReal() {
		t.Skip("needs the stand-in")
	}
	runScripts(t, "testdata/tls", clusterCommands(doristest.Options{TLS: true, Frontends: 2, Password: "p@ss:w/rd%?#"}))
}

// clusterCommands returns two commands. "cluster" gives the script a database, $DB, at
// $HTTP and $MYSQL, and writes a stand-in's authority to ca.pem. "sql STATEMENT" prints
// the rows of a result, with Go's escapes.
func clusterCommands(options doristest.Options) commands {
	var open sync.Map // by script
	return commands{
		"cluster": func(ts *testscript.TestScript, _ bool, _ []string) {
			cluster, err := testcluster.Open(options)
			ts.Check(err)
			open.Store(ts, cluster)
			ts.Defer(func() { ts.Check(cluster.Close()) })
			for name, value := range cluster.Env() {
				ts.Setenv(name, value)
			}
			ts.Setenv("ONE_BUCKET", "DISTRIBUTED BY HASH(k) BUCKETS 1"+testcluster.OneReplica)
			if options.TLS {
				ts.Check(os.WriteFile(ts.MkAbs("ca.pem"), cluster.Double.CA(), 0o666))
				ts.Setenv("BACKEND", cluster.Double.BackendURL())
				ts.Setenv("STOPPED", cluster.Double.Frontend(1).URL())
				cluster.Double.Frontend(1).Stop()
			}
		},
		"sql": func(ts *testscript.TestScript, _ bool, args []string) {
			cluster, _ := open.Load(ts)
			rows, err := cluster.(*testcluster.Cluster).Query(strings.Join(args, " "))
			ts.Check(err)
			out := ts.Stdout()
			for _, row := range rows {
				cells := make([]string, len(row))
				for i, cell := range row {
					if cells[i] = "NULL"; cell != nil {
						quoted := fmt.Sprintf("%q", cell)
						cells[i] = quoted[1 : len(quoted)-1]
					}
				}
				fmt.Fprintln(out, strings.Join(cells, "|"))
			}
		},
	}
}
