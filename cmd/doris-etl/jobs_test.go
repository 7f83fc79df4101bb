package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestJobScripts(t *testing.T) {
	runScripts(t, "testdata/jobs", commands{"examples": copyExamples})
}

// examples DIR copies the example jobs.
func copyExamples(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs(args[0]), os.DirFS("../../configs/examples")))
}
