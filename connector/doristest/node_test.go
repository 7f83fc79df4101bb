package doristest_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

func TestFrontendsFailOver(t *testing.T) {
	c := startWith(t, doristest.Options{Version: "3.0.3", Frontends: 2})
	state := func() reply {
		return must(send(http.MethodGet, c.Frontend(1).URL()+"/api/dw/get_load_state?label=l", "", nil))
	}
	state().want(t, "http", "307", "location", strings.TrimPrefix(c.URL(), "http://")+"/api/dw/get_load_state?label=l…")
	db := c.open("")
	must(0, db.Ping())

	c.Frontend(0).Stop()
	if _, err := send(http.MethodGet, c.URL()+"/api/backends", "", nil); err == nil || db.Ping() == nil {
		t.Error("a stopped frontend answers")
	}
	c.load("a\t1", headers{"label": "l"}).want(t, "Status", "Success")
	state().want(t, "data", "VISIBLE")
	c.Frontend(1).Stop()
	c.load("a\t1", nil).want(t, "Message", "[THRIFT_RPC_ERROR]…")
	c.Frontend(0).Start()
	must(0, db.Ping())
	c.wantLabel("l", "VISIBLE")
}

func TestFollowersLag(t *testing.T) {
	c := startWith(t, doristest.Options{Frontends: 2, InProcess: true})
	follower := c.dialMySQL(1)
	for first, violation := range map[string]string{"SYNC": "", "USE dw": "run SYNC", "INSERT INTO t (k) VALUES ('b')": ""} {
		c.want("INSERT INTO dw.t (k) VALUES ('a')", "")
		must(follower.Exec(first + "; SELECT k FROM t"))
		c.wantViolation(violation)
	}
}

func TestBackendsStop(t *testing.T) {
	c := startWith(t, doristest.Options{Backends: 2})
	target := func() string {
		r := must(send(http.MethodPut, c.URL()+loadPath, "", headers{"Expect": "100-continue"}))
		return "http://" + must(url.Parse(r["location"].(string))).Host
	}
	if target() != c.Backend(0).URL() || target() != c.Backend(1).URL() {
		t.Error("the backends do not take turns")
	}
	c.load("a\t1", headers{"two_phase_commit": "true"})
	c.openLoad("restarted")
	c.Backend(0).Stop()
	if target()+target() != strings.Repeat(c.Backend(1).URL(), 2) {
		t.Error("a stopped backend was picked")
	}
	c.wantColumns("SHOW BACKENDS", "Alive", "false|true")
	c.wantStates("PRECOMMITTED PREPARE")
	c.Backend(0).Start()
	c.wantStates("PRECOMMITTED ABORTED")
	must(send(http.MethodGet, c.BackendURL()+"/api/health", "", nil)).want(t, "status", "OK")

	c.openLoad("lost")
	c.Backend(0).Stop()
	c.Backend(1).Stop()
	c.Advance(300 * time.Second)
	c.wantStates("PRECOMMITTED ABORTED ABORTED")
	must(send(http.MethodPut, c.URL()+loadPath, "", headers{"Expect": "100-continue"})).want(t, "status", "FAILED", "msg", "No backend…")
	c.want("INSERT INTO dw.t (k) VALUES ('a')", "error: No backend")
}

func TestRedirectVariants(t *testing.T) {
	hidden := doristest.Redirect{Host: "127.0.0.2", Endpoints: true, OmitUser: true}
	for _, test := range []struct {
		version, policy string
		redirect        doristest.Redirect
		want            string
	}{
		{"", "", doristest.Redirect{Host: "localhost"}, "@localhost:"},
		{"", "direct", hidden, "//127.0.0.2:"},
		{"", "public", hidden, "//127.0.0.1:"},
		{"3.0.3", "public", hidden, "//127.0.0.2:"},
		{"3.0.3", "public-private", hidden, "//127.0.0.1:"},
		{"2.1.7", "public-private", hidden, "//127.0.0.2:"},
	} {
		c := startWith(t, doristest.Options{Version: test.version, Redirect: test.redirect})
		r := must(send(http.MethodPut, c.URL()+loadPath, "", headers{"Expect": "100-continue", "redirect-policy": test.policy}))
		r.want(t, "location", test.want+must(url.Parse(c.BackendURL())).Port()+loadPath+"?…")
	}
	for want, redirect := range map[string]doristest.Redirect{"stopped after 10 redirects": {Loop: true}, "connection refused": {Host: "127.0.0.2"}} {
		c := startWith(t, doristest.Options{InProcess: true, Redirect: redirect})
		_, err := put(t.Context(), c.client(), c.URL()+loadPath, nil)
		wantError(t, err, want)
	}
}

func TestRedirectClosesOrIgnoresTheBody(t *testing.T) {
	for _, closes := range []bool{false, true} {
		c := startWith(t, doristest.Options{Redirect: doristest.Redirect{Close: closes}})
		conn := must(net.Dial("tcp", strings.TrimPrefix(c.URL(), "http://")))
		defer conn.Close()
		w := wire{conn.(*net.TCPConn), bufio.NewReader(conn)}
		must(io.WriteString(w, head(expect, chunked)))
		resp := must(http.ReadResponse(w.in, nil)) //nolint:bodyclose // it is empty
		if resp.StatusCode != http.StatusTemporaryRedirect || resp.Close != closes {
			t.Errorf("status %d, close %t", resp.StatusCode, resp.Close)
		}
		if !closes {
			w.exchange("1\r\nx\r\n"+lastChunk+head(expect, chunked)).want(t, "http", "307")
		}
	}
}

func TestTLS(t *testing.T) {
	c := startWith(t, doristest.Options{TLS: true})
	for _, trusted := range []bool{true, false} {
		roots := x509.NewCertPool()
		if trusted {
			roots.AppendCertsFromPEM(c.CA())
		}
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
		_, httpErr := put(t.Context(), client, c.URL()+loadPath, nil)
		config := mysql.NewConfig()
		config.User, config.Passwd, config.Addr, config.TLS = user, password, c.MySQLAddr(), &tls.Config{RootCAs: roots}
		_, sqlErr := c.connect(config).Exec("INSERT INTO dw.t (k, n) VALUES ('a', 1)")
		if !trusted {
			wantError(t, httpErr, "unknown authority")
			wantError(t, sqlErr, "unknown authority")
		}
		c.wantRows("a 2")
	}
	wantCode(t, c.open("").Ping(), 3159, "insecure transport")
}

func TestPrivileges(t *testing.T) {
	reader := startWith(t, doristest.Options{Privileges: []string{"SELECT"}})
	must(send(http.MethodPut, reader.URL()+loadPath, "", headers{"Expect": "100-continue"})).want(t, "status", "FAILED", "msg", "(LOAD)…")
	reader.load("a\t1", nil).want(t, "Status", "Fail", "Message", "Access denied…")
	must(reader.open("").Exec("SELECT k FROM t; DESC t; SHOW PARTITIONS FROM t"))
	for sql, privilege := range map[string]string{
		"INSERT INTO t (k) VALUES ('a')": "LOAD", "TRUNCATE TABLE t": "LOAD", "CREATE TABLE u LIKE t": "CREATE", "CREATE DATABASE e": "CREATE",
		"DROP TABLE IF EXISTS u": "DROP", "ALTER TABLE t RENAME u": "ALTER", "SET GLOBAL query_timeout = 1": "ADMIN",
	} {
		_, err := reader.open("").Exec(sql)
		wantCode(t, err, 1105, "("+privilege+") privilege")
	}
	for version, want := range map[string]string{"2.0.7": "does not exist", "2.1.7": "(ADMIN)", "3.0.3": "(ADMIN)", "4.0.0": "does not exist"} {
		writer := startWith(t, doristest.Options{Version: version, Privileges: []string{"LOAD"}})
		_, err := writer.open("").Exec("SHOW TRANSACTION WHERE label = 'l'")
		wantError(t, err, want)
		writer.get("/api/dw/t/_schema").want(t, "code", "401")
		writer.wantLabel("l", "UNKNOWN")
	}
}

func TestCloudMode(t *testing.T) {
	c := startWith(t, doristest.Options{Cloud: true})
	c.want("SELECT @@version_comment", "doris version doris-4.0.0-rc01-doristest (Cloud Mode)")
	c.load("a\t1", headers{"label": "l"})
	c.load("a\t1", headers{"label": "l"}).want(t, "ExistingJobStatus", "FINISHED", "Message", "status=[TXN_STATUS_VISIBLE]…")
	c.Advance(72 * time.Hour)
	c.wantLabel("l", "VISIBLE")
	c.Advance(time.Second)
	c.get("/api/dw/get_load_state?label=l").want(t, "code", "1", "data", "getLabelState failed…")
	c.want("USE dw; DROP TABLE t; CREATE TABLE t (k CHAR, n INT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k)", "")
	c.load("a\t1", headers{"two_phase_commit": "true"}).want(t, "Message", "2pc is unsupported for mow table…")
}

func TestOldReleases(t *testing.T) {
	c := startVersion(t, "2.0.7")
	c.want("SELECT hll_cardinality(hll_from_base64('AA=='))", "error: Can not found function")
	c.want("SELECT from_base64(''), @@max_allowed_packet", "NULL 1048576")
	c.wantViolation("gives NULL")
	c.want("SET group_commit = off_mode", "error: Unknown system variable")
	c.want("CREATE TABLE dw.x (a INT) AUTO PARTITION BY LIST (a) ()", "error: Syntax error")
	c.dial().exchange(head(expect, "Content-Length: 10737418241")).want(t, "Message", "[EXCEEDED_LIMIT]…")
	c.load("a\t1", headers{"label": "l", "two_phase_commit": "true"})
	c.decide("commit", "label", "l").want(t, "status", "INTERNAL_ERROR")

	c = startVersion(t, "2.1.3")
	c.want("SELECT hll_cardinality(hll_from_base64('AA=='))", "0")
	c.load("a\tAA==", headers{"columns": "k,x,h=hll_from_base64(x)"}).want(t, "Message", "HLL column must use…")
	c.load("a\t1", headers{"label": "l"})
	c.load("a\t1", headers{"label": "l"}).want(t, "Message", "relate to txn [1002]\n\n\t0#…")
}
