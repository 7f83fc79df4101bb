// Command load times doris-etl's load, into a stand-in that discards the rows,
// against its build to a file:
//
//	go run ./bench/load ./doris-etl events/ 'dt, page, users=to_bitmap(user_id)'
//
// The stand-in runs in this process, and so shares the machine's cores.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

func main() {
	runs := flag.Int("runs", 5, "how often to run each way")
	ways := flag.String("ways", "parquet,stream,mysql", "what to time: parquet, csv, stream or mysql")
	flag.Parse()
	if flag.NArg() != 3 || *runs < 1 {
		fmt.Fprintln(os.Stderr, "usage: load [-runs N] [-ways LIST] BINARY INPUT COLUMNS")
		os.Exit(2)
	}
	// A small heap that is collected after each INSERT would cost more than the INSERT.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(128 << 20)
	if err := race(flag.Arg(0), []string{flag.Arg(1), "--columns", flag.Arg(2)}, strings.Split(*ways, ","), *runs); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// race takes the ways in turn, so that a slow moment of the machine hits them alike.
func race(binary string, job, ways []string, runs int) error {
	times := make([][]time.Duration, len(ways))
	for range runs {
		for i, way := range ways {
			elapsed, err := measure(binary, job, way)
			if err != nil {
				return err
			}
			times[i] = append(times[i], elapsed)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[runs/2].Seconds() }
	for i, way := range ways {
		fmt.Printf("%-8s median %.3f s, best %.3f s, %.2f times %s\n", way, median(i), slices.Min(times[i]).Seconds(), median(i)/median(0), ways[0])
	}
	return nil
}

// measure times one run, with a new folder and a new cluster.
func measure(binary string, job []string, way string) (time.Duration, error) {
	dir, err := os.MkdirTemp("", "doris-etl-bench")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	args := []string{"build", "-o", filepath.Join(dir, "out."+way)}
	if way == "stream" || way == "mysql" {
		cluster, err := doristest.Start(doristest.Options{Discard: func(table string) bool { return table == "t" }})
		if err != nil {
			return 0, err
		}
		defer cluster.Close()
		if err := cluster.Exec("CREATE DATABASE db"); err != nil {
			return 0, err
		}
		args = []string{"load", "--table", "db.t", "--create-table", "--http", cluster.URL(), "--mysql", cluster.MySQLAddr(), "--via", way, "--state-dir", dir}
	}
	start := time.Now()
	if output, err := exec.Command(binary, append(args, job...)...).CombinedOutput(); err != nil {
		return 0, errors.Join(errors.New(string(output)), err)
	}
	return time.Since(start), nil
}
