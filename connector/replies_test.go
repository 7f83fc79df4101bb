package connector_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

// script is a cluster that gives set answers. Each list is used in order, and
// its last answer from then on.
type script struct {
	frontend []http.HandlerFunc // to a load; none means a redirect
	backend  []http.HandlerFunc
	states   []http.HandlerFunc

	loads atomic.Int32 // that reached the backend
}

func inTurn(answers []http.HandlerFunc, asked *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answers[min(int(asked.Add(1)), len(answers))-1](w, r)
	}
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *script) start(t testing.TB) string {
	be := http.NewServeMux()
	be.Handle("PUT /api/db/t/_stream_load", inTurn(s.backend, &s.loads))
	be.Handle("GET /api/_load_error_log", says(strings.Repeat("Reason: no partition. src line [x]; \n", 1e5)))
	backend := serve(t, be)

	if s.frontend == nil {
		s.frontend = answers(redirects(strings.Replace(backend, "//", "//etl:s3cr%40t@", 1) + "/api/db/t/_stream_load?"))
	}
	if s.states == nil {
		s.states = answers(func(http.ResponseWriter, *http.Request) { t.Error("a label's state was asked for") })
	}
	fe := http.NewServeMux()
	load := inTurn(s.frontend, new(atomic.Int32))
	fe.HandleFunc("PUT /api/db/t/_stream_load", func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 || r.Header.Get("Expect") != "100-continue" {
			t.Errorf("the frontend got a body of length %d and Expect %q", r.ContentLength, r.Header.Get("Expect"))
		}
		load(w, r)
	})
	fe.Handle("GET /api/db/get_load_state", inTurn(s.states, new(atomic.Int32)))
	return serve(t, fe)
}

func answers(list ...http.HandlerFunc) []http.HandlerFunc { return list }

func says(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func afterBody(then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		then(w, r)
	}
}

func redirects(location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}

func state(name string) http.HandlerFunc {
	return says(`{"msg":"success","code":0,"data":"` + name + `","count":0}`)
}

func fails(message string) http.HandlerFunc {
	return afterBody(says(`{"TxnId":7,"Status":"Fail","Message":"` + message + `"}`))
}

func held(status string) http.HandlerFunc {
	return says(`{"TxnId":-1,"Status":"Label Already Exists","ExistingJobStatus":"` + status + `","Message":"Label [l] has already been used"}`)
}

func hangsUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func staysSilent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func badGateway(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "<html>\n\x1b[2JBad Gateway</html>", http.StatusBadGateway)
}

var succeeds = afterBody(says(`{"TxnId":7,"Status":"Success","status":"x","Message":"OK","NumberLoadedRows":1,"New":[]}`))

func noPause(ctx context.Context, _ time.Duration) error {
	runtime.Gosched()
	return ctx.Err()
}

const mockPassword = "s3cr@t"

func mockLoader(t testing.TB, timeout time.Duration, frontends ...string) *connector.Loader {
	client, err := connector.New(connector.Config{
		HTTP: frontends, User: "etl", Password: mockPassword, Timeout: timeout, Sleep: noPause,
	})
	if err != nil {
		t.Fatal(err)
	}
	loader, err := client.NewLoader(&connector.Table{
		Name:    connector.TableName{Database: "db", Table: "t"},
		Columns: []connector.Column{{Name: "k", Type: connector.Type{Name: "INT"}}},
	}, "k")
	if err != nil {
		t.Fatal(err)
	}
	return loader
}

func batchOf(label string, rows int, data []byte) connector.Batch {
	return connector.Batch{Label: label, Rows: int64(rows), Data: bytes.NewReader(data), Size: int64(len(data))}
}

func oneRow(loader *connector.Loader) connector.Batch {
	return batchOf("l", 1, loader.AppendValue(nil, 0, []byte("1")))
}

func TestStreamLoadReplies(t *testing.T) {
	const inDoubt = "outcome in doubt"
	for _, test := range []struct {
		name    string
		script  *script
		outcome connector.Outcome
		loads   int32
		err     string
		timeout time.Duration
	}{
		{name: "success", script: &script{backend: answers(succeeds)}, outcome: connector.Loaded, loads: 1},
		{
			name:    "publish timeout",
			script:  &script{backend: answers(afterBody(says(`{"Status":"Publish Timeout","NumberLoadedRows":1}`)))},
			outcome: connector.Loaded, loads: 1,
		},
		{
			name:    "other row count",
			script:  &script{backend: answers(afterBody(says(`{"Status":"Success","NumberLoadedRows":0}`)))},
			outcome: connector.Loaded, loads: 1, err: "1 rows were sent under label l, but Doris committed 0",
		},
		{name: "finished before", script: &script{backend: answers(held("FINISHED"))}, outcome: connector.AlreadyLoaded, loads: 1},
		{
			name:    "running, then committed",
			script:  &script{backend: answers(held("RUNNING")), states: answers(state("PREPARE"), state("PREPARE"), state("COMMITTED"))},
			outcome: connector.AlreadyLoaded, loads: 1,
		},
		{
			name:    "running, then aborted",
			script:  &script{backend: answers(held("RUNNING"), succeeds), states: answers(state("PREPARE"), state("ABORTED"))},
			outcome: connector.Loaded, loads: 2,
		},
		{
			name:   "precommitted for ever",
			script: &script{backend: answers(held("PRECOMMITTED")), states: answers(state("PRECOMMITTED"))},
			loads:  1, err: inDoubt, timeout: 500 * time.Millisecond,
		},
		{
			name:    "fail after a commit",
			script:  &script{backend: answers(fails("[THRIFT_RPC_ERROR]timeout")), states: answers(state("VISIBLE"))},
			outcome: connector.Loaded, loads: 1,
		},
		{
			name:   "fail and forgotten",
			script: &script{backend: answers(fails("[THRIFT_RPC_ERROR]timeout")), states: answers(state("UNKNOWN"))},
			loads:  1, err: inDoubt,
		},
		{
			name: "fail every time",
			script: &script{
				backend: answers(fails(`[E-235]TStatus: errCode = 2, detailMessage = version count: 2001, exceed limit\n\n\t0#  doris::f()`)),
				states:  answers(state("ABORTED")),
			},
			loads: 16, err: "says: [E-235]version count: 2001, exceed limit$",
		},
		{
			name: "too many transactions",
			script: &script{backend: answers(
				says(`{"TxnId":-1,"Status":"Fail","Message":"[ANALYSIS_ERROR]current running txns on db 1 is 9, larger than limit 9"}`), succeeds)},
			outcome: connector.Loaded, loads: 2,
		},
		{
			name: "rejected rows",
			script: &script{backend: answers(afterBody(says(`{"TxnId":7,"Status":"Fail","Message":"[DATA_QUALITY_ERROR]too many filtered rows",` +
				`"ErrorURL":"http://be.invalid:8040/api/_load_error_log?file=f"}`)))},
			loads: 1, err: "filtered rows" + strings.Repeat("\n  Reason: no partition. src line [x];", 3) + "\n  The whole log is at http://be.invalid",
		},
		{
			name: "rejected rows in an object store",
			script: &script{backend: answers(afterBody(says(`{"TxnId":7,"Status":"Fail","Message":"too many filtered rows",` +
				`"FirstErrorMsg":"k is null","ErrorURL":"https://bucket.invalid/log?Signature=s3cr"}`)))},
			loads: 1, err: "\n  k is null\n  The whole log is at https://bucket.invalid/log$",
		},
		{
			name:    "cut reply",
			script:  &script{backend: answers(afterBody(says(`{"TxnId":7,"Status":"Succ`))), states: answers(state("VISIBLE"))},
			outcome: connector.Loaded, loads: 1,
		},
		{
			name:    "proxy loses the load",
			script:  &script{backend: answers(afterBody(badGateway), succeeds), states: answers(state("UNKNOWN"))},
			outcome: connector.Loaded, loads: 2,
		},
		{
			name: "proxy loses the load in cloud mode",
			script: &script{
				backend: answers(afterBody(badGateway)),
				states:  answers(says(`{"msg":"Error","code":1,"data":"getLabelState failed, errMsg:Label [l] has not found"}`)),
			},
			loads: 5, err: "not Doris's (HTTP 502): <html> [2JBad Gateway</html>$",
		},
		{name: "hang-up before the body", script: &script{backend: answers(hangsUp, succeeds)}, outcome: connector.Loaded, loads: 2},
		{
			name:    "lost reply, settled by the next",
			script:  &script{backend: answers(afterBody(hangsUp), held("FINISHED")), states: answers(badGateway)},
			outcome: connector.Loaded, loads: 2,
		},
		{
			name:   "lost reply, never settled",
			script: &script{backend: answers(afterBody(hangsUp), hangsUp), states: answers(badGateway)},
			loads:  5, err: inDoubt,
		},
		{
			name:    "silent backend",
			script:  &script{backend: answers(afterBody(staysSilent)), states: answers(state("VISIBLE"))},
			outcome: connector.Loaded, loads: 1, timeout: 99 * time.Millisecond,
		},
		{name: "silent frontend", script: &script{frontend: answers(staysSilent)}, err: "did not answer in time", timeout: 10 * time.Millisecond},
		{
			name:   "wrong password",
			script: &script{frontend: answers(says(`{"msg":"Unauthorized","code":401,"data":"no s3cr@t for etl","count":0}`), hangsUp)},
			err:    `refused user "etl" (check the password and privileges): Unauthorized: no *** for etl$`,
		},
		{
			name:   "no privilege",
			script: &script{frontend: answers(says(`{"status":"FAILED","msg":"Access denied; you need LOAD"}`), hangsUp)},
			err:    "says: Access denied; you need LOAD$",
		},
		{
			name:   "no backend",
			script: &script{frontend: answers(hangsUp, says(`{"status":"FAILED","msg":"No backend available for load"}`))},
			err:    "says: No backend available for load$",
		},
		{name: "unreadable redirect", script: &script{frontend: answers(redirects("http://etl:s3cr@t@[/api/"))}, err: "names no backend$"},
		{
			name:   "backend redirects",
			script: &script{backend: answers(redirects("http://etl:s3cr%40t@be.invalid/api/"))},
			loads:  1, err: "(HTTP 307)",
		},
		{
			name: "malformed redirect",
			script: &script{frontend: answers(func(w http.ResponseWriter, _ *http.Request) {
				conn, _, _ := http.NewResponseController(w).Hijack()
				fmt.Fprint(conn, "HTTP/1.1 307 x\r\nLocation: http://etl:s3cr%40t@be\x00/api/\r\n\r\n")
				conn.Close()
			})},
			err: "malformed",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			loader := mockLoader(t, test.timeout, test.script.start(t))
			outcome, err := loader.Load(t.Context(), oneRow(loader))
			if loads := test.script.loads.Load(); outcome != test.outcome || loads != test.loads {
				t.Errorf("outcome %d after %d loads, want %d after %d", outcome, loads, test.outcome, test.loads)
			}
			text := fmt.Sprint(err) + "$"
			if (err != nil) != (test.err != "") || !strings.Contains(text, test.err) || strings.Contains(text, "s3cr") {
				t.Errorf("error %q, want %q", text, test.err)
			}
			if errors.Is(err, connector.ErrInDoubt) != (test.err == inDoubt) {
				t.Errorf("wrong about doubt: %v", err)
			}
		})
	}
}

// closedAddress returns the host and port of a server that has stopped.
func closedAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.Listener.Addr().String()
}

func TestUnreachableServers(t *testing.T) {
	down := "http://" + closedAddress()

	loader := mockLoader(t, 0, down, (&script{backend: answers(succeeds)}).start(t))
	if _, err := loader.Load(t.Context(), oneRow(loader)); err != nil {
		t.Errorf("with a second frontend: %v", err)
	}

	loader = mockLoader(t, 0, down)
	_, err := loader.Load(t.Context(), oneRow(loader))
	wantError(t, err, "loading db.t: cannot reach the frontend at "+down)

	loader = mockLoader(t, 0, (&script{frontend: answers(redirects(down + "/api/db/t/_stream_load?"))}).start(t))
	_, err = loader.Load(t.Context(), oneRow(loader))
	wantError(t, err, "loading db.t: cannot reach the backend at "+down)
}

func TestLabelStateFollowsRedirects(t *testing.T) {
	master := serve(t, state("VISIBLE"))
	loop := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { redirects("http://"+r.Host+r.RequestURI)(w, r) }))

	client := newClient(t, connector.Config{HTTP: []string{serve(t, redirects(master+"/api/db/get_load_state?label=l"))}})
	if got, err := client.LabelState(t.Context(), "db", "l"); got != connector.LabelCommitted || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	_, err := newClient(t, connector.Config{HTTP: []string{loop}}).LabelState(t.Context(), "db", "l")
	wantError(t, err, "keeps redirecting")
}

func TestCancelAfterTheLastByteIsInDoubt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	loader := mockLoader(t, 0, (&script{backend: answers(afterBody(func(w http.ResponseWriter, r *http.Request) {
		cancel()
		staysSilent(w, r)
	})), states: answers(state("PREPARE"))}).start(t))
	if _, err := loader.Load(ctx, oneRow(loader)); !errors.Is(err, connector.ErrInDoubt) || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABatchIsNotAnnouncedUnlessItsBackendAsksForIt(t *testing.T) {
	frozen := func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }
	loader := mockLoader(t, 100*time.Millisecond, (&script{backend: answers(frozen)}).start(t))
	batch := oneRow(loader)
	batch.Announce = func(time.Duration) error {
		t.Error("it was announced")
		return nil
	}
	if attempt := loader.Send(t.Context(), batch); attempt.Verdict != connector.NotSent {
		t.Errorf("got %+v", attempt)
	}
}

// Whatever a backend replies, a load succeeds only on its word, and an error is fit to print.
func FuzzBackendReply(f *testing.F) {
	f.Add(`{"Status":"Success","NumberLoadedRows":1}`)
	f.Add(`{"Status":"Label Already Exists","ExistingJobStatus":"FINISHED"}`)
	f.Add(`{"TxnId":1,"Status":"Fail","Message":"too many filtered rows s3cr@t\u001b","ErrorURL":"/api/_load_error_log?file=f"}`)
	f.Add(`{"msg":"Unauthorized","code":401,"data":null}`)
	var reply atomic.Pointer[string]
	loader := mockLoader(f, 0, (&script{
		backend: answers(afterBody(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, *reply.Load()) })),
		states:  answers(state("ABORTED")),
	}).start(f))
	f.Fuzz(func(t *testing.T, body string) {
		reply.Store(&body)
		_, err := loader.Load(t.Context(), oneRow(loader))
		switch {
		case err != nil && (strings.Contains(err.Error(), mockPassword) || strings.ContainsAny(err.Error(), "\x00\x1b\r")):
			t.Errorf("unfit to print: %q", err)
		case err == nil && !strings.Contains(body, `\u`) && !strings.Contains(body, "NumberLoadedRows") && !strings.Contains(body, "FINISHED"):
			t.Error("success")
		}
	})
}

func newClient(t testing.TB, config connector.Config) *connector.Client {
	t.Helper()
	if !testcluster.IsReal() && config.Sleep == nil {
		config.Sleep = noPause
	}
	client, err := connector.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error is %v, want one with %q", err, part)
		}
	}
}
