package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"
)

func TestShardScripts(t *testing.T) { runScripts(t, "testdata/shard", commands{"pods": pods}) }

// pods runs the command of each pod that the Kubernetes manifest would start, in order.
func pods(ts *testscript.TestScript, _ bool, _ []string) {
	manifest, err := os.ReadFile(filepath.Join("..", "..", "deploy", "indexed-jobs.yaml"))
	ts.Check(err)
	variables := strings.NewReplacer("$(WORK)", ts.Getenv("FOLDER"), "$(DATE)", ts.Getenv("DATE"))
	for document := range bytes.SplitSeq(manifest, []byte("\n---\n")) {
		var job struct {
			Spec struct {
				Completions int
				Template    struct {
					Spec struct{ Containers []struct{ Command []string } }
				}
			}
		}
		ts.Check(yaml.Unmarshal([]byte(variables.Replace(string(document))), &job))
		command := job.Spec.Template.Spec.Containers[0].Command
		for index := range max(job.Spec.Completions, 1) {
			ts.Setenv(indexVariable, strconv.Itoa(index))
			ts.Check(ts.Exec(command[0], command[1:]...))
		}
	}
}
