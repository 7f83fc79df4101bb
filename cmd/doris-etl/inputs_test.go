package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

func TestInputScripts(t *testing.T) {
	runScripts(t, "testdata/inputs", commands{"place": place, "windows": saveAsOnWindows})
}

// These scripts have pyarrow write their input with "python SCRIPT", and can
// reach the public test files with "corpus NAME COPY".
func TestInputScriptsWithPyarrow(t *testing.T) {
	python, corpus := testenv.PythonPath(t), testenv.Reference(t, "corpus")
	runScripts(t, "testdata/inputs/pyarrow", commands{
		"place":  place,
		"python": func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(ts.Exec(python, args...)) },
		"corpus": func(ts *testscript.TestScript, neg bool, args []string) {
			place(ts, neg, []string{filepath.Join(corpus, args[0]), args[1]})
		},
	})
}

// These scripts start with "s3", which sets $S3 to the URL of an empty folder and
// the AWS_* variables to a proxy in front of the server. Then "upload" copies all
// of a local folder there, and "requests" prints those since it was last called.
func TestInputScriptsOnS3(t *testing.T) {
	server := testenv.NewS3(t)
	var logs sync.Map // by script
	runScripts(t, "testdata/inputs/s3", commands{
		"place": place,
		"s3": func(ts *testscript.TestScript, _ bool, _ []string) {
			log, folder := new(requestLog), server.NewFolder()
			logs.Store(ts, log)
			proxy := server.Proxy(log.record)
			ts.Defer(proxy.Close)
			for name, value := range testenv.AWSVariables(proxy.URL) {
				ts.Setenv(name, value)
			}
			ts.Setenv("S3", "s3://"+testenv.S3Bucket+"/"+folder)
		},
		"upload": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(".")), args[0], func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				return server.Put(filepath.Base(ts.Getenv("S3"))+"/"+path, []byte(ts.ReadFile(path)))
			}))
		},
		"requests": func(ts *testscript.TestScript, _ bool, _ []string) {
			log, _ := logs.Load(ts)
			fmt.Fprint(ts.Stdout(), log.(*requestLog).take())
		},
	})
}

type requestLog struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (l *requestLog) record(w http.ResponseWriter, r *http.Request, store http.Handler) {
	l.mu.Lock()
	if query := r.URL.Query(); query.Has("list-type") {
		fmt.Fprintln(&l.lines, "LIST", query.Get("prefix"))
	} else {
		fmt.Fprintln(&l.lines, r.Method, r.URL.Path, r.Header.Get("Range"))
	}
	l.mu.Unlock()
	store.ServeHTTP(w, r)
}

func (l *requestLog) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.lines.Reset()
	return l.lines.String()
}

// place FILE COPY... copies a file, and makes the folders for that.
func place(ts *testscript.TestScript, _ bool, args []string) {
	content := ts.ReadFile(args[0])
	for _, path := range args[1:] {
		ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(path)), 0o777))
		ts.Check(os.WriteFile(ts.MkAbs(path), []byte(content), 0o666))
	}
}

// windows FILE COPY saves text as PowerShell does: UTF-16 with a BOM, and CRLF.
func saveAsOnWindows(ts *testscript.TestScript, _ bool, args []string) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o666))
}
