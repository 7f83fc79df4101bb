package doristest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

func (c *cluster) wantLabel(label, state string) {
	c.t.Helper()
	c.get("/api/dw/get_load_state?label="+label).want(c.t, "data", state)
}

func TestLabelsAreForgotten(t *testing.T) {
	c := startWith(t, doristest.Options{Limits: doristest.Limits{Labels: 2}})
	load := func(label string) reply { return c.load("a\t1", headers{"label": label}) }
	c.load("a\t1", headers{"label": "open", "two_phase_commit": "true"})
	load("one")
	load("two")
	c.load("bad\t1\t1", nil) // an aborted load counts too
	c.wantLabel("one", "UNKNOWN")
	c.wantLabel("two", "VISIBLE")
	c.wantLabel("open", "PRECOMMITTED")
	c.decide("commit", "txn_id", "1002").want(t, "msg", "not found…")
	load("one").want(t, "Status", "Success")
	c.wantRows("a 3")

	c.Advance(12 * time.Hour)
	c.wantLabel("one", "VISIBLE")
	c.Advance(time.Second)
	c.wantLabel("one", "UNKNOWN")
	c.wantLabel("open", "ABORTED") // which finished an hour later

	load("new")
	c.ForgetOldestLabels("dw", 1)
	c.wantLabel("open", "UNKNOWN")
	c.wantLabel("new", "VISIBLE")
	c.ForgetLabels("dw")
	c.load("b\t1", headers{"label": "new"}).want(t, "Status", "Success")
	c.wantViolation("two different sets of rows")
}

func TestLabelAsLock(t *testing.T) {
	c := start(t)
	c.want("INSERT INTO dw.t WITH LABEL etl_claim_1 (k) VALUES ('me')", "")
	c.want("INSERT INTO dw.t WITH LABEL etl_claim_1 (k) VALUES ('you')", "error: already been used")
}

func TestTimeouts(t *testing.T) {
	c := start(t)
	w := c.dial()
	w.exchange(head(expect, chunked, "columns: k,n", "timeout: 10")).want(t, "http", "100")
	c.load("a\t1", headers{"two_phase_commit": "true", "timeout": "10"})
	c.Advance(10 * time.Second)
	c.wantStates("ABORTED PRECOMMITTED")
	w.exchange(lastChunk).want(t, "Status", "Fail", "Message", "timeout by txn manager…")
	c.Advance(time.Hour)
	c.wantStates("ABORTED ABORTED")
	c.wantColumns("SHOW TRANSACTION FROM dw WHERE id = 1002", "PrepareTime FinishTime", "2026-01-19 12:00:00 2026-01-19 13:00:00")
}

func TestLoadsThatOutliveTheirClient(t *testing.T) {
	c := start(t)
	c.Inject(
		doristest.Fault{At: doristest.BeforeCommit, Match: "commits", Delay: time.Minute, Message: "lost"},
		doristest.Fault{At: doristest.BeforeCommit, Match: "aborts", Delay: time.Minute, Abort: true, Message: "lost"},
		doristest.Fault{At: doristest.MidBody, Delay: time.Minute, Message: "lost"},
	)
	for _, label := range []string{"cut", "aborts", "commits"} {
		c.load("a\t1", headers{"label": label}).want(t, "Status", "Fail", "Message", "lost")
		c.load("a\t1", headers{"label": label}).want(t, "ExistingJobStatus", "RUNNING")
	}
	c.Advance(time.Minute)
	c.wantStates("ABORTED ABORTED VISIBLE")
	c.wantRows("a 1")
}

func TestPublishDelay(t *testing.T) {
	c := start(t)
	c.Inject(doristest.Fault{At: doristest.BeforeCommit, PublishDelay: time.Minute})
	c.load("a\t1", nil).want(t, "Status", "Publish Timeout")
	c.want("INSERT INTO dw.t (k, n) VALUES ('b', 1)", "") // which waits its turn
	c.wantStates("COMMITTED COMMITTED")
	c.wantRows("")
	c.Advance(time.Minute)
	c.wantRows("a 1|b 1")
}

func TestStatementFaults(t *testing.T) {
	c := start(t)
	db := c.open("")
	exec := func(sql string) error {
		_, err := db.Exec(sql)
		return err
	}
	c.Inject(
		doristest.Fault{At: doristest.BeforeLogin, Message: "Reach limit of connections"},
		doristest.Fault{At: doristest.AfterStatement, Match: "LIKE", Skip: 1},
		doristest.Fault{At: doristest.BeforeStatement, Match: "DROP", Delay: time.Second},
	)
	wantError(t, db.Ping(), "Reach limit")
	must(0, exec("CREATE TABLE a LIKE t"))
	wantError(t, exec("CREATE TABLE b LIKE t"), "invalid connection")
	wantError(t, exec("DROP TABLE a"), "invalid connection")
	c.want("SHOW TABLES FROM dw", "a|b|t")
	c.Advance(time.Second)
	c.want("SHOW TABLES FROM dw", "b|t")
}

func TestLimits(t *testing.T) {
	c := startWith(t, doristest.Options{Limits: doristest.Limits{Transactions: 1, Versions: 2, Body: 10}})
	open := c.openLoad("open")
	c.load("a\t1", nil).want(t, "TxnId", "-1", "Message", "is 1, larger than limit 1…")
	open.exchange(lastChunk).want(t, "Status", "Success")
	c.load("a\t1", nil).want(t, "Status", "Success")
	c.load("a\t1", nil).want(t, "Message", "[E-235]failed to init rowset builder. version count: 3, exceed limit: 2…")
	c.Advance(time.Minute)
	c.load("a\t1", nil).want(t, "Status", "Success")

	c.load(strings.Repeat("a\t1\n", 3), nil).want(t, "Message", "[EXCEEDED_LIMIT]…")
	w := c.openLoad("long")
	must(io.WriteString(w, "8\r\na\t1\na\t1\n\r\n"+lastChunk))
	if text, _ := io.ReadAll(w.in); len(text) > 0 {
		t.Errorf("a chunked body over the limit got the reply %q", text)
	}
	c.wantRows("a 3")
}

// client returns an HTTP client that reaches the cluster through memory.
func (c *cluster) client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: c.Dial, ExpectContinueTimeout: time.Hour}}
}

// put sends the row "a 1" by way of a frontend.
func put(ctx context.Context, client *http.Client, url string, h headers) (reply, error) {
	req := must(http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader("a\t1")))
	req.SetBasicAuth(user, password)
	req.Header.Set("Expect", "100-continue")
	req.Header.Set("columns", "k,n")
	for name, text := range h {
		req.Header.Set(name, text)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return readReply(resp), nil
}

// A client that repeats itself under one label gets its rows in once, whichever
// fault strikes at whichever event.
func TestEveryFaultAtEveryEvent(t *testing.T) {
	history := func(strike, kind int) (events []doristest.Event) {
		c := startWith(t, doristest.Options{InProcess: true})
		defer c.Close()
		c.SetHook(func(e doristest.Event) *doristest.Fault {
			if events = append(events, e); len(events)-1 == strike {
				return &e.Faults(time.Second)[kind]
			}
			return nil
		})
		client, db := c.client(), c.dialMySQL(0)
		for range 2 {
			_, _ = put(t.Context(), client, c.URL()+loadPath, headers{"label": "s", "two_phase_commit": "true"})
			c.Advance(time.Second)
			_, _ = put(t.Context(), client, c.URL()+loadPath+"_2pc", headers{"label": "s", "txn_operation": "commit"})
			_, _ = db.Exec("INSERT INTO t WITH LABEL i (k, n) VALUES ('b', 1); CREATE TABLE IF NOT EXISTS u LIKE t")
			c.Advance(time.Second)
		}
		c.wantRows("a 1|b 1")
		return events
	}
	const points = "[BeforeRedirect BeforeBegin MidBody BeforeCommit AfterCommit BeforeRedirect BeforeDecision AfterDecision " +
		"BeforeLogin BeforeBegin BeforeCommit AfterCommit BeforeStatement AfterStatement]"
	var passed []doristest.Point
	for strike, e := range history(-1, 0)[:strings.Count(points, " ")+1] {
		passed = append(passed, e.At)
		for kind := range e.Faults(time.Second) {
			history(strike, kind)
		}
	}
	if fmt.Sprint(passed) != points {
		t.Errorf("the points were %v", passed)
	}
}

func TestStallInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startWith(t, doristest.Options{InProcess: true})
		c.Inject(doristest.Fault{At: doristest.AfterCommit, Stall: true}, doristest.Fault{At: doristest.AfterCommit, Stall: true})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := put(ctx, c.client(), c.URL()+loadPath, nil)
		wantError(t, err, "deadline exceeded")
		ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = c.dialMySQL(0).ExecContext(ctx, "INSERT INTO t (k, n) VALUES ('a', 1)")
		wantError(t, err, "deadline exceeded")
		c.wantRows("a 2")
	})
}

// BenchmarkHistory starts a cluster, makes a table and loads it both ways.
func BenchmarkHistory(b *testing.B) {
	for name, inProcess := range map[string]bool{"memory": true, "sockets": false} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c := startWith(b, doristest.Options{InProcess: inProcess})
				client, db := c.client(), c.dialMySQL(0)
				if !inProcess {
					client.Transport.(*http.Transport).DialContext, db = nil, c.open("")
				}
				must(put(b.Context(), client, c.URL()+loadPath, nil))
				must(db.Exec("INSERT INTO t (k, n) VALUES ('a', 1)"))
				client.CloseIdleConnections()
				db.Close()
				c.Close()
			}
		})
	}
}
