package connector_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

// loadOne probes and loads a row under a new label, as a run would.
func (s site) loadOne(t *testing.T) error {
	client := s.client(t)
	table, err := client.Describe(t.Context(), s.Table("t"))
	if err != nil {
		return err
	}
	loader := must(client.NewLoader(table, "n"))(t)
	if err := loader.Probe(t.Context()); err != nil {
		return err
	}
	b := oneRow(loader)
	b.Label += strconv.Itoa(len(s.Double.Loads()))
	_, err = loader.Load(t.Context(), b)
	return err
}

// The password has characters that a URL must escape.
func TestCredentialsSurviveEveryRedirect(t *testing.T) {
	for _, redirect := range []doristest.Redirect{
		{}, {Close: true}, {OmitUser: true}, {Host: "localhost"}, {Host: "localhost", OmitUser: true},
	} {
		s := double(t, doristest.Options{Redirect: redirect, InProcess: true}, numbers)
		if err := s.loadOne(t); err != nil {
			t.Errorf("%+v: %v", redirect, err)
		}
		s.Want(t, "SELECT count(*) FROM t", []any{"1"})
	}
	looping := double(t, doristest.Options{Redirect: doristest.Redirect{Loop: true}, InProcess: true}, numbers)
	wantError(t, looping.loadOne(t), "HTTP 307")
}

func TestStrangersGetNoPassword(t *testing.T) {
	stranger := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the stranger was called") }))
	elsewhere := strings.Replace(stranger, "127.0.0.1", "localhost", 1)
	gateway := serve(t, redirects(elsewhere+"/api/login"))

	loader := mockLoader(t, 0, gateway)
	_, err := loader.Load(t.Context(), oneRow(loader))
	wantError(t, err, "redirects to "+elsewhere+", which is not known to belong to the cluster")
	_, err = newClient(t, connector.Config{HTTP: []string{gateway}}).LabelState(t.Context(), "db", "l")
	wantError(t, err, "gets no password")

	loader = mockLoader(t, 0, serve(t, redirects(strings.Replace(stranger, "http:", "https:", 1)+"/api/db/t/_stream_load?")))
	_, err = loader.Load(t.Context(), oneRow(loader))
	wantError(t, err, "takes only TLS: use the address https://")
}

// A frontend answers when it likes and may then hang up. It must not have been sent a body meanwhile.
func TestSlowFrontendGetsNoBody(t *testing.T) {
	backend := serve(t, succeeds)
	frontend := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_ = conn.SetReadDeadline(time.Now().Add(30 * time.Millisecond))
		if body, _ := io.ReadAll(buffered); len(body) > 0 || r.ContentLength != 0 {
			t.Errorf("the frontend got %q, of length %d", body, r.ContentLength)
		}
		fmt.Fprintf(conn, "HTTP/1.1 307 Temporary Redirect\r\nLocation: %s%s?\r\n\r\n", backend, r.URL.Path)
	}))
	loader := mockLoader(t, 0, frontend)
	load(t, loader, oneRow(loader), connector.Loaded)
}

func TestBackendsOutOfReach(t *testing.T) {
	const registered = "127.0.0.2"
	s := double(t, doristest.Options{Redirect: doristest.Redirect{Host: registered, Endpoints: true}, InProcess: true}, numbers)
	direct := s.Config
	s.Config.RedirectPolicy = "direct"
	wantError(t, s.loadOne(t), "cannot reach the backend at http://"+registered, "give the backends' addresses or an address map")

	reachable := strings.TrimPrefix(s.Double.BackendURL(), "http://")
	host, port, _ := net.SplitHostPort(reachable)
	remedies := []func(*connector.Config){
		func(c *connector.Config) { c.Backends = []string{registered + ":" + port, reachable} },
		func(c *connector.Config) { c.AddressMap = []string{registered + ":" + port + "=" + reachable} },
		func(c *connector.Config) { c.AddressMap = []string{registered + "=" + host} },
		func(c *connector.Config) { c.RedirectPolicy = "public" },
	}
	for _, remedy := range remedies {
		s.Config, s.Config.RedirectPolicy = direct, "direct"
		remedy(&s.Config)
		check(t, s.loadOne(t))
	}
	s.Want(t, "SELECT count(*) FROM t", []any{strconv.Itoa(len(remedies))})
}

func TestFailover(t *testing.T) {
	for _, transport := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
		s := double(t, doristest.Options{Frontends: 2, Backends: 2, Version: "2.1.5"}, numbers)
		first, second := s.Double.Frontend(0), s.Double.Frontend(1)
		s.Config.HTTP, s.Config.MySQL = []string{first.URL(), second.URL()}, []string{first.MySQLAddr(), second.MySQLAddr()}
		s.Config.Transport = transport
		loader := s.loader(t, "t", "n")
		for i, down := range []*doristest.Node{first, second, s.Double.Backend(0), s.Double.Backend(1)} {
			down.Stop()
			b := oneRow(loader)
			b.Label += strconv.Itoa(i)
			load(t, loader, b, connector.Loaded)
			down.Start()
		}
		s.Want(t, "SELECT count(*) FROM t", []any{"4"})

		first.Stop()
		second.Stop()
		wantError(t, s.loadOne(t), first.MySQLAddr(), second.MySQLAddr())
	}
}

func TestGatewayErrorFailsOver(t *testing.T) {
	var asked atomic.Int32
	client := newClient(t, connector.Config{HTTP: []string{serve(t, inTurn(answers(badGateway), &asked)), serve(t, state("VISIBLE"))}})
	for range 3 {
		wantState(t, connector.LabelCommitted)(client.LabelState(t.Context(), "db", "l"))
	}
	if asked.Load() != 1 {
		t.Errorf("the broken frontend was asked %d times", asked.Load())
	}
}

func TestPrivateAuthority(t *testing.T) {
	s := double(t, doristest.Options{TLS: true}, numbers)
	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	trusted.RootCAs.AppendCertsFromPEM(s.Double.CA())
	misnamed := trusted.Clone()
	misnamed.ServerName = "other.example"
	both := s.Config
	for _, alone := range []func(){func() { s.Config.HTTP = nil }, func() { s.Config.MySQL = nil }} {
		s.Config = both
		alone()
		s.Config.TLS, s.Config.MySQLTLS = &tls.Config{RootCAs: x509.NewCertPool()}, true
		wantError(t, s.loadOne(t), "is not trusted", "unknown authority")
		s.Config.TLS = misnamed
		wantError(t, s.loadOne(t), "is not trusted", "other.example")
		s.Config.TLS = trusted
		check(t, s.loadOne(t))
	}
	s.Want(t, "SELECT count(*) FROM t", []any{"2"})

	plain := double(t, doristest.Options{}, numbers)
	plain.Config.MySQLTLS = true
	wantError(t, plain.loadOne(t), "offers no TLS")
}

// countingConn adds up what is written to it.
type countingConn struct {
	net.Conn
	written *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.written.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func TestCompression(t *testing.T) {
	onEachRelease(t, func(t *testing.T, start func(*testing.T, ...string) site) {
		const rows = 5000
		s := start(t, numbers)
		var written atomic.Int64
		s.Config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return countingConn{conn, &written}, err
		}
		for _, s.Config.Compression = range []string{"lz4", "gzip"} {
			loader := s.loader(t, "t", "n")
			b := batchOf(s.Config.Compression, rows, slices.Repeat(loader.AppendValue(nil, 0, []byte("1234567")), rows))
			written.Store(0)
			if load(t, loader, b, connector.Loaded); written.Load() > b.Size/10 {
				t.Errorf("%s sent %d bytes for %d", s.Config.Compression, written.Load(), b.Size)
			}
			load(t, loader, batchOf(b.Label+"_tiny", 1, loader.AppendValue(nil, 0, []byte("0"))), connector.Loaded)
		}
		s.Want(t, "SELECT count(*), sum(n) FROM t", []any{strconv.Itoa(2*rows + 2), strconv.Itoa(2 * rows * 1234567)})
	})
}

func TestBusyClusterIsWaitedFor(t *testing.T) {
	for _, transport := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
		s := double(t, doristest.Options{Limits: doristest.Limits{Versions: 2}, InProcess: true}, numbers)
		var pauses []time.Duration
		s.Config.Transport, s.Config.RetryWait = transport, 0
		s.Config.Sleep = func(_ context.Context, d time.Duration) error {
			pauses = append(pauses, d)
			s.Double.Advance(d)
			return nil
		}
		for range 3 {
			check(t, s.loadOne(t))
		}
		if len(pauses) < 6 || pauses[5] != 32*pauses[0] {
			t.Errorf("paused for %v", pauses)
		}
		s.Double.Inject(slices.Repeat([]doristest.Fault{{At: doristest.BeforeBegin, Message: doristest.TooManyTransactions}}, 8)...)
		check(t, s.loadOne(t))
		s.Want(t, "SELECT count(*) FROM t", []any{"4"})
	}
}

func TestOversizedLoadIsNotRetried(t *testing.T) {
	s := &script{backend: answers(fails("[E-238]too many segments in rowset"))}
	loader := mockLoader(t, 0, s.start(t))
	_, err := loader.Load(t.Context(), oneRow(loader))
	if wantError(t, err, "choose a smaller batch size"); s.loads.Load() != 1 {
		t.Errorf("it was sent %d times", s.loads.Load())
	}
}

// Under the default timeouts, on a clock that runs only while all goroutines wait.
func TestNothingWaitsForEver(t *testing.T) {
	for _, point := range []doristest.Point{
		doristest.BeforeLogin, doristest.BeforeStatement, doristest.BeforeLookup, doristest.BeforeRedirect,
		doristest.BeforeBegin, doristest.MidBody, doristest.BeforeCommit,
	} {
		synctest.Test(t, func(t *testing.T) {
			s := double(t, doristest.Options{InProcess: true}, numbers)
			s.Double.SetHook(func(e doristest.Event) *doristest.Fault {
				if e.At != point {
					return nil
				}
				return &doristest.Fault{Stall: true}
			})
			start := time.Now()
			if err := s.loadOne(t); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > time.Hour {
				t.Errorf("stalled at %v: after %v: %v", point, time.Since(start), err)
			}
		})
	}
}

func TestProbe(t *testing.T) {
	for want, options := range map[string]doristest.Options{
		"runs Doris 2.0.7, but loading needs 2.1.5": {Version: "2.0.7"},
		"runs Doris 2.1.3, but loading needs 2.1.5": {Version: "2.1.3"},
		"denied": {Privileges: []string{"SELECT"}},
		"":       {Version: "2.1.10"},
	} {
		s := double(t, options, numbers)
		if err := s.loader(t, "t", "n").Probe(t.Context()); want == "" {
			check(t, err)
		} else {
			wantError(t, err, want)
		}
		if loads := s.Double.Loads(); len(loads) > 0 {
			t.Errorf("the probe opened %+v", loads)
		}
	}

	const sketches = "CREATE TABLE t (k VARCHAR(9), uv HLL HLL_UNION) AGGREGATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1" +
		` PROPERTIES ("replication_num" = "1")`
	s := double(t, doristest.Options{Version: "0.0.0"}, sketches)
	check(t, s.loader(t, "t", "uv").Probe(t.Context()))
	s.Double.Inject(doristest.Fault{At: doristest.BeforeStatement, Match: "hll_from", Message: "Can not found function 'hll_from_base64'"})
	wantError(t, s.loader(t, "t", "uv").Probe(t.Context()), "lacks hll_from_base64, which Doris has from 2.1.5 on")

	// Over HTTP alone an old release shows itself only in the load.
	s = double(t, doristest.Options{Version: "2.1.3"}, sketches)
	s.Config.MySQL = nil
	loader := s.loader(t, "t", "k", "uv")
	_, err := loader.Load(t.Context(), batchOf("l", 1, loader.AppendValue(loader.AppendValue(nil, 0, nil), 1, nil)))
	wantError(t, err, "needs Doris 2.1.5 or later")
}

func TestSwappedPortsAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := double(t, doristest.Options{InProcess: true}, numbers)
		for want, config := range map[string]connector.Config{
			"is that its MySQL port?": {HTTP: s.Config.MySQL},
			"is that its HTTP port?":  {MySQL: []string{strings.TrimPrefix(s.Config.HTTP[0], "http://")}},
		} {
			config.Dial = s.Config.Dial
			// MySQL's greeting may come before the request is sent, or after.
			late := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { time.Sleep(time.Millisecond) }}
			for _, ctx := range []context.Context{t.Context(), httptrace.WithClientTrace(t.Context(), late)} {
				_, err := newClient(t, config).Describe(ctx, s.Table("t"))
				wantError(t, err, want)
			}
		}
	})
}
