package main

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"doris-etl": main}) }

type commands = map[string]func(ts *testscript.TestScript, neg bool, args []string)

// scriptCommands are what scripts can use besides testscript's own commands.
var scriptCommands = commands{
	"exits":   exits,
	"parquet": writeParquet,
	"cut":     cutFile,
	"doris":   doris,
	"feed":    feed,
	"only":    only,
}

// TestScripts runs the command line as a user would. Each file in testdata is a
// script, followed by the files that it needs.
func TestScripts(t *testing.T) {
	runScripts(t, "testdata", nil)
}

func TestColumnScripts(t *testing.T) { runScripts(t, "testdata/columns", nil) }

func TestUDFScripts(t *testing.T) { runScripts(t, "testdata/udf", nil) }

// runScripts runs the scripts in dir, which can also use the extra commands.
func runScripts(t *testing.T, dir string, extra commands) {
	all := maps.Clone(scriptCommands)
	maps.Copy(all, extra)
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: all, RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, ".state"))
		env.Setenv("GORACE", "atexit_sleep_ms=0") // or with -race each command takes a second to end
		return nil
	}})
}

// exits CODE ARG... runs doris-etl, which must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("doris-etl", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// cut FILE BYTES drops the end of a file.
func cutFile(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), size))
}

// only DIR [NAME...] checks that a folder has nothing else, hidden or not.
func only(ts *testscript.TestScript, _ bool, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	ts.Check(err)
	if !slices.EqualFunc(entries, args[1:], func(e os.DirEntry, name string) bool { return e.Name() == name }) {
		ts.Fatalf("%s has %v", args[0], entries)
	}
}

// feed TEXT writes some text, with Go's escapes, to the file "fed".
func feed(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[0] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("fed"), []byte(text), 0o600))
}
