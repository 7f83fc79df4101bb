package doristest_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/pierrec/lz4/v4"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

const loadPath = "/api/dw/t/_stream_load"

type headers = map[string]string

// A reply is a JSON object, with its keys exactly as they were sent.
type reply map[string]any

// want checks pairs of keys and values. A value ending in … may be any part.
func (r reply) want(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := fmt.Sprint(r[pairs[i]])
		if part, loose := strings.CutSuffix(pairs[i+1], "…"); got != part && (!loose || !strings.Contains(got, part)) {
			t.Errorf("%s is %q, want %q, in %v", pairs[i], got, pairs[i+1], r)
		}
	}
}

// send makes one request and follows no redirect. A reply that is not JSON is
// returned under the key "body".
func send(method, address, body string, h headers) (reply, error) {
	req := must(http.NewRequest(method, address, strings.NewReader(body)))
	req.SetBasicAuth(user, password)
	for name, text := range h {
		req.Header.Set(name, text)
	}
	req.Close = true
	resp, err := new(http.Transport).RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return readReply(resp), nil
}

func readReply(resp *http.Response) reply {
	text := must(io.ReadAll(resp.Body))
	r := reply{"http": resp.StatusCode, "location": resp.Header.Get("Location")}
	if json.Unmarshal(text, &r) != nil {
		r["body"] = string(text)
	}
	return r
}

// load sends a body to the backend. The columns are k and n unless h says otherwise.
func (c *cluster) load(body string, h headers) reply {
	all := headers{"columns": "k,n"}
	maps.Copy(all, h)
	return must(send(http.MethodPut, c.BackendURL()+loadPath, body, all))
}

func (c *cluster) get(path string) reply { return must(send(http.MethodGet, c.URL()+path, "", nil)) }

func (c *cluster) decide(operation, by, key string) reply {
	return must(send(http.MethodPut, c.BackendURL()+"/api/dw/_stream_load_2pc", "", headers{"txn_operation": operation, by: key}))
}

// A wire is a connection to the backend on which requests are written by hand.
type wire struct {
	*net.TCPConn
	in *bufio.Reader
}

func (c *cluster) dial() wire {
	conn := must(net.Dial("tcp", strings.TrimPrefix(c.BackendURL(), "http://")))
	c.t.Cleanup(func() { conn.Close() })
	return wire{conn.(*net.TCPConn), bufio.NewReader(conn)}
}

func head(lines ...string) string {
	return "PUT " + loadPath + " HTTP/1.1\r\nHost: be\r\nAuthorization: Basic " +
		base64.StdEncoding.EncodeToString([]byte(user+":"+password)) + "\r\n" + strings.Join(lines, "\r\n") + "\r\n\r\n"
}

func (w wire) exchange(text string) reply {
	must(io.WriteString(w, text))
	return w.reply()
}

func (w wire) reply() reply {
	resp, err := http.ReadResponse(w.in, nil)
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	return readReply(resp)
}

const (
	expect    = "Expect: 100-continue"
	chunked   = "Transfer-Encoding: chunked"
	lastChunk = "0\r\n\r\n"
)

// openLoad starts a chunked load, sends the row "a 1" and leaves it running.
func (c *cluster) openLoad(label string) wire {
	w := c.dial()
	w.exchange(head(expect, chunked, "columns: k,n", "label: "+label)).want(c.t, "http", "100")
	must(io.WriteString(w, "4\r\na\t1\n\r\n"))
	return w
}

func TestFrontendRedirects(t *testing.T) {
	c := start(t)
	put := func(path string, h headers) reply { return must(send(http.MethodPut, c.URL()+path, "", h)) }
	put(loadPath, nil).want(t, "http", "200", "status", "FAILED", "msg", "There is no 100-continue header")
	put(loadPath, headers{"Authorization": ""}).want(t, "http", "200", "code", "401", "msg", "Unauthorized")
	put(loadPath, headers{"Authorization": "Basic ZXRsOng="}).want(t, "code", "401", "data", "Access denied…")
	put(loadPath, headers{"Expect": "100-continue", "redirect-policy": "public"}).want(t, "status", "FAILED")
	put("/api/dw/t/_load", nil).want(t, "http", "404", "body", "does not support…")

	for path, h := range map[string]headers{"/api/dw/a%20b/_stream_load": {"Expect": "100-continue"}, "/api/dw/_stream_load_2pc": {"txn_id": "1", "txn_operation": "abort"}} {
		r := put(path, h)
		r.want(t, "http", "307")
		to := must(url.Parse(r["location"].(string)))
		if got, _ := to.User.Password(); got != password || to.User.Username() != user {
			t.Errorf("the redirect names the user %v", to.User)
		}
		if to.User = nil; to.String() != c.BackendURL()+path+"?" {
			t.Errorf("redirected to %v", to)
		}
	}
	c.wantStates("")
}

func TestDiscovery(t *testing.T) {
	c := startVersion(t, "3.0.3")
	c.want("CREATE TABLE dw.d (d DATE, m DECIMAL(10,2) MAX COMMENT 'top') AGGREGATE KEY(d)"+oneCopy, "")
	c.get("/api/dw/d/_schema").want(t, "code", "0", "data", "map[keysType:AGG_KEYS properties:["+
		"map[aggregation_type: comment: name:d type:DATEV2] "+
		"map[aggregation_type:MAX comment:top name:m precision:10 scale:2 type:DECIMAL64]] status:200]")
	start(t).get("/api/dw/t/_schema").want(t, "data", "is_key:Yes is_nullable:No name:k…")
	c.get("/api/dw/none/_schema").want(t, "code", "1")
	c.get("/api/backends?is_alive=true").want(t, "data",
		"map[backends:[map[http_port:"+must(url.Parse(c.BackendURL())).Port()+" ip:127.0.0.1 is_alive:true]]]")
	c.get("/api/dw/get_load_state?label=x").want(t, "code", "0", "data", "UNKNOWN")
	c.get("/api/dw/get_load_state").want(t, "code", "403")
}

func TestHeadersAloneFailALoad(t *testing.T) {
	for header, want := range map[string]string{
		"label: a.b":                         "Label format error",
		"label: " + strings.Repeat("a", 129): "Label format error",
		"format: tsv":                        "unknown data format",
		"format: arrow":                      "does not support",
		"compress_type: zstd":                "unknown data format",
		"strict_mode: yes":                   "[INVALID_ARGUMENT]",
		"timeout: 259201":                    "timeout",
		"timezone: Local":                    "timezone",
		"max_filter_ratio: lots":             "max_filter_ratio",
		`column_separator: \x0`:              "column_separator",
		"temporary_partitions: p":            "Unknown partition 'p'",
		"Content-Length: 4":                  "do not set both",
		"columns: k,order":                   "reserved word",
		"columns: k,K":                       "Duplicate column",
		"columns: n":                         "no default value, column=k",
		"columns: k,n=m":                     "Unknown column 'm'",
		"columns: k,b=hll_hash(k)":           "cannot cast hll to bitmap",
		"columns: k" + strings.Repeat(",k=ifnull(k,k)", 60):   "terms",
		"columns: k,n=crc32(k)":                               "does not support the function crc32",
		"columns: k,h=ifnull(hll_from_base64(k),hll_empty())": "HLL column must use",
	} {
		c := start(t)
		c.dial().exchange(head(expect, chunked, header)).want(t, "http", "200", "Status", "Fail", "Message", want+"…")
	}

	c := start(t)
	c.dial().exchange(head(expect)).want(t, "TxnId", "-1", "Message", "content_length is empty…")
	c.dial().exchange(head(expect, "Content-Length: 107374182401")).want(t, "Message", "[EXCEEDED_LIMIT]…")
	c.load("", headers{"Authorization": "Basic ZXRsOng="}).want(t, "Status", "Fail", "Message", "Access denied…")
	c.load("", headers{"group_commit": "async_mode"}).want(t, "Status", "Fail")
	c.wantViolation("group_commit")
	c.wantStates("")
	c.load("", headers{"columns": ""}).want(t, "Status", "Fail")
	c.wantViolation("column b is given text")
	c.wantStates("ABORTED")
}

func TestConnectionIsReused(t *testing.T) {
	c := start(t)
	w := c.dial()
	w.exchange(head("columns: k,n", "Content-Length: 3")+"a\t1").want(t, "Status", "Success", "LoadBytes", "3")
	w.exchange(head("columns: k,n", chunked)+"3\r\na\t2\r\n"+lastChunk).want(t, "Status", "Success", "TwoPhaseCommit", "false")
	c.wantRows("a 3")
}

func TestCSV(t *testing.T) {
	strict, lenient := headers{"strict_mode": "true"}, headers{"max_filter_ratio": "0.5"}
	for name, test := range map[string]struct {
		version, body           string
		headers                 headers
		rows, logged, violation string
	}{
		"BOM, CR and empty lines": {body: "\ufeffa\t1\r\n\n\r\nb\t2", rows: "a 1|b 2"},
		"NULL and empty":          {body: "\t\\N\n", headers: strict, rows: " NULL"},
		"quotes are data":         {body: "\"\\n\"\t1", rows: `"\n" 1`},
		"trimmed quotes":          {body: "\"\\N\"\t", headers: headers{"trim_double_quotes": "true", "empty_field_as_null": "true"}, rows: `\N NULL`},
		"separators":              {body: "a\r\x01\x021||b\x01\x022", headers: headers{"column_separator": `\x01\x02`, "line_delimiter": "||"}, rows: "a\r 1|b 2"},
		"heading":                 {body: "k\tn\na\t1", headers: headers{"format": "csv_with_names"}, rows: "a 1"},
		"derived":                 {body: "CQo=\t1", headers: headers{"columns": "`key`,N,t=from_base64(`key`),`k`=t"}, rows: "\t\n 1"},
		"default":                 {body: "a", headers: headers{"columns": "k"}, rows: "a NULL"},
		"field count":             {body: "a\t1\nb\t2\t3", logged: "expected 2, but found 3. src line [b\t2\t3]"},
		"within the ratio":        {body: "a\t1\nb", headers: lenient, rows: "a 1", logged: "found 1"},
		"over the ratio":          {body: "a\t1\nb\nc", headers: lenient, logged: "[c]"},
		"invalid UTF-8":           {body: "\xff\t1", logged: "UTF-8"},
		"NULL key":                {body: "\\N\t1", logged: "not nullable"},
		"bad number":              {body: "a\tx", rows: "a NULL", violation: "stored as NULL"},
		"bad number, strict":      {body: "a\t2147483648", headers: strict, logged: "strict mode"},
		"bad derived, strict":     {body: "a\tx", headers: headers{"strict_mode": "true", "columns": "k,m,n=m"}, rows: "a NULL", violation: "stored as NULL"},
		"long text":               {body: "abcde\t1", rows: "abcd 1", violation: "is cut"},
		"long text, strict":       {body: "abcde\t1", headers: strict, logged: "too long"},
		"long text, older":        {version: "3.0.3", body: "abcde\t1", logged: "too long"},
		"long in bytes":           {body: "ééé\t1", logged: "actual length: 6"},
		"bad base64":              {body: "a\tAA", headers: headers{"columns": "k,x,b=bitmap_from_base64(x)"}, logged: "column(b) values is null"},
	} {
		t.Run(name, func(t *testing.T) {
			c := startVersion(t, test.version)
			r := c.load(test.body, test.headers)
			if test.rows == "" {
				r.want(t, "Status", "Fail", "Message", "[DATA_QUALITY_ERROR]too many filtered rows")
			} else {
				r.want(t, "Status", "Success", "NumberLoadedRows", fmt.Sprint(1+strings.Count(test.rows, "|")))
			}
			c.wantRows(test.rows)
			c.wantViolation(test.violation)
			if test.logged == "" {
				r.want(t, "ErrorURL", "<nil>", "NumberFilteredRows", "0")
			} else {
				must(send(http.MethodGet, r["ErrorURL"].(string), "", nil)).want(t, "body", test.logged+"…")
			}
		})
	}
}

func TestSketchColumns(t *testing.T) {
	c := start(t)
	h := headers{"columns": "k,b,h,b=bitmap_from_base64(b),h=hll_from_base64(h)"}
	c.load("a\tAQcAAAA=\tAA==\na\tAQgAAAA=\tAQFnXYasM/qM1g==", h).want(t, "Status", "Success")
	c.load("a\t9", headers{"columns": "k,x,b=to_bitmap(x),h=hll_hash(x)"}).want(t, "Status", "Success")
	c.load("a\tBg==\tAA==", h).want(t, "Status", "Fail", "Message", "bitmap_from_base64 decode failed…")
	c.load("a\tAA==\t", h).want(t, "Status", "Fail", "Message", "hll_from_base64 decode failed…")
	c.wantViolation("")
	c.load("a\t\tAA==", h).want(t, "Status", "Fail")
	c.wantViolation("previous row")
	c.want("SELECT bitmap_to_string(b), hll_cardinality(h), b, h FROM dw.t", "7,8,9 2 NULL NULL")
}

func TestCompression(t *testing.T) {
	for name, newWriter := range map[string]func(io.Writer) io.WriteCloser{
		"gz":      func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"lz4":     func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) },
	} {
		t.Run(name, func(t *testing.T) {
			var packed bytes.Buffer
			w := newWriter(&packed)
			for range 2 {
				must(io.WriteString(w, strings.Repeat("a\t1\n", 10)))
				must(0, w.(interface{ Flush() error }).Flush())
			}
			must(0, w.Close())
			c, body, h := start(t), packed.String(), headers{"compress_type": name}
			for cut := 1; cut < len(body); cut++ {
				if r := c.load(body[:cut], h); r["Status"] != "Fail" {
					t.Errorf("%d of %d bytes: %v", cut, len(body), r)
				}
			}
			c.load("a\t1\n", h).want(t, "Status", "Fail")
			c.load(body, h).want(t, "NumberTotalRows", "20", "LoadBytes", fmt.Sprint(len(body)))
			if name != "deflate" {
				c.load(body+body, h).want(t, "NumberTotalRows", "40")
				c.load(body+body[:9], h).want(t, "Status", "Fail")
			}
		})
	}
}

func TestLabels(t *testing.T) {
	c := start(t)
	label := headers{"label": "l"}
	broken := c.openLoad("l")
	c.load("a\t1", label).want(t, "Status", "Label Already Exists", "ExistingJobStatus", "RUNNING", "TxnId", "-1")
	c.get("/api/dw/get_load_state?label=l").want(t, "data", "PREPARE")
	must(0, broken.CloseWrite())
	broken.reply().want(t, "Status", "Fail")
	c.get("/api/dw/get_load_state?label=l").want(t, "data", "ABORTED")

	c.openLoad("l").exchange(lastChunk).want(t, "Status", "Success", "TxnId", "1002")
	c.load("a\t1", label).want(t, "ExistingJobStatus", "FINISHED", "NumberTotalRows", "0",
		"Message", "Label [l] has already been used, relate to txn [1002], status [VISIBLE].…")
	c.want("INSERT INTO dw.t WITH LABEL l (k, n) VALUES ('a', 1)", "error: has already been used")
	c.wantViolation("")
	c.want("INSERT INTO dw.t WITH LABEL l (k, n) VALUES ('a', 2)", "error: has already been used")
	c.wantViolation("two different sets of rows")
	c.wantRows("a 1")

	want := doristest.Load{TxnID: 1002, Database: "dw", Table: "t", Label: "l", Transport: doristest.StreamLoad, Rows: 1, State: doristest.Visible}
	if loads := c.Loads(); len(loads) != 2 || loads[1] != want {
		t.Errorf("loads %+v", loads)
	}

	running := c.openLoad("late")
	c.want("TRUNCATE TABLE dw.t", "")
	running.exchange(lastChunk).want(t, "Status", "Success")
	c.wantRows("")
	c.wantViolation("truncated under load late")
}

func TestTwoPhaseCommit(t *testing.T) {
	c := start(t)
	prepare := func(label string) reply { return c.load("a\t1", headers{"label": label, "two_phase_commit": "true"}) }
	refused := func(operation, by, key, why string) {
		t.Helper()
		c.decide(operation, by, key).want(t, "status", "ANALYSIS_ERROR", "msg", why+"…")
	}
	prepare("x").want(t, "Status", "Success", "TwoPhaseCommit", "true")
	prepare("x").want(t, "ExistingJobStatus", "PRECOMMITTED")
	c.decide("abort", "label", "x").want(t, "status", "Success", "msg", "label [x] abort successfully.")
	refused("commit", "txn_id", "1001", "is already aborted. abort reason")
	refused("abort", "txn_id", "1001", "is already aborted, abort reason")

	prepare("x")
	release := c.HoldPublish()
	c.decide("commit", "txn_id", "1002").want(t, "status", "Success", "msg", "transaction [1002] commit successfully.")
	refused("commit", "txn_id", "1002", "is already committed, not pre-committed.")
	refused("abort", "txn_id", "1002", "is already COMMITTED, could not abort.")
	c.load("b\t1", nil).want(t, "Status", "Publish Timeout")
	c.wantRows("")
	release()
	c.wantRows("a 1|b 1")
	refused("commit", "txn_id", "1002", "is already visible, not pre-committed.")
	refused("commit", "label", "x", "running transaction not found, label=x")
	refused("commit", "label", "y", "= transaction not found, label=y")
	refused("commit", "txn_id", "7", "transaction [7] not found")

	running := c.openLoad("z")
	refused("commit", "label", "z", "is prepare, not pre-committed.")
	c.decide("abort", "label", "z").want(t, "status", "Success")
	running.exchange(lastChunk).want(t, "Status", "Fail")

	c.load("c\t1", headers{"two_phase_commit": "True"}).want(t, "TwoPhaseCommit", "false")
	c.wantViolation("commits at once")
	c.wantStates("ABORTED VISIBLE VISIBLE ABORTED VISIBLE")
}

func TestHTTPFaults(t *testing.T) {
	c := start(t)
	dropped := func(address string, h headers) {
		t.Helper()
		if r, err := send(http.MethodPut, address, "a\t1", h); err == nil {
			t.Errorf("got the reply %v", r)
		}
	}
	for _, at := range []doristest.Point{doristest.BeforeBegin, doristest.BeforeCommit, doristest.AfterCommit} {
		c.Inject(doristest.Fault{At: at})
		dropped(c.BackendURL()+loadPath, headers{"columns": "k,n", "label": "l"})
	}
	c.Inject(doristest.Fault{At: doristest.AfterCommit, Message: "[RPC]lost"})
	c.want("INSERT INTO dw.t (k, n) VALUES ('b', 1)", "")
	c.load("a\t1", nil).want(t, "Status", "Fail", "Message", "[RPC]lost")
	c.wantStates("ABORTED VISIBLE VISIBLE VISIBLE")
	c.wantRows("a 2|b 1")

	c.Inject(doristest.Fault{At: doristest.BeforeRedirect, StatusCode: http.StatusBadGateway, Body: "<html>"})
	must(send(http.MethodPut, c.URL()+loadPath, "", nil)).want(t, "http", "502", "body", "<html>")

	c = start(t)
	c.load("a\t1", headers{"label": "l", "two_phase_commit": "true"})
	c.Inject(doristest.Fault{At: doristest.BeforeDecision}, doristest.Fault{At: doristest.AfterDecision})
	for _, state := range []string{"PRECOMMITTED", "VISIBLE"} {
		dropped(c.BackendURL()+loadPath+"_2pc", headers{"txn_operation": "commit", "label": "l"})
		c.wantStates(state)
	}
}

// BenchmarkLoad sends 3000 bitmaps of 10 kB each, and unites them.
func BenchmarkLoad(b *testing.B) {
	var rows, values []string
	for i := range uint32(3000) {
		members := roaring.New()
		for j := range uint32(5000) {
			members.Add(j*211 + i%200)
		}
		text := base64.StdEncoding.EncodeToString(append([]byte{2}, must(members.ToBytes())...))
		rows = append(rows, fmt.Sprintf("%d\t%s\n", i, text))
		values = append(values, fmt.Sprintf("(%d, bitmap_from_base64('%s'))", i, text))
	}
	body, insert := strings.Join(rows, ""), "INSERT INTO dw.t (k, b) VALUES "+strings.Join(values, ",")
	c := start(b)
	db := c.open("")
	for name, load := range map[string]func(){
		"stream": func() { c.load(body, headers{"columns": "k,x,b=bitmap_from_base64(x)"}) },
		"insert": func() { must(db.Exec(insert)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				c.want("TRUNCATE TABLE dw.t", "")
				load()
				c.want("SELECT bitmap_union_count(b) FROM dw.t", "1000000")
			}
		})
	}
}
