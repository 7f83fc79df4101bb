package doristest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
)

// httpService returns a function that serves one connection to its end.
func (n *Node) httpService(routes *http.ServeMux) func(net.Conn) {
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, unsupported("%s %s on this port", r.Method, r.URL.Path).Error(), http.StatusNotFound)
	})
	return func(conn net.Conn) {
		if config := n.cluster.tls; config != nil {
			conn = tls.Server(conn, config)
		}
		t, done := &tap{Conn: conn}, make(chan struct{})
		server := &http.Server{
			Handler:     routes,
			Protocols:   new(http.Protocols),
			ConnContext: func(ctx context.Context, _ net.Conn) context.Context { return context.WithValue(ctx, tapKey{}, t) },
			ConnState: func(_ net.Conn, state http.ConnState) {
				switch state {
				case http.StateIdle:
					t.reset()
				case http.StateClosed:
					close(done)
				}
			},
		}
		server.Protocols.SetHTTP1(true)
		_ = server.Serve(&once{t}) // it returns at the second Accept, and the connection lives on
		<-done
	}
}

// once is a listener with one connection to give.
type once struct{ conn net.Conn }

func (l *once) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*once) Close() error   { return nil }
func (*once) Addr() net.Addr { return nil }

// A tap is a connection that remembers the head of its current request as it
// was sent. net/http drops Content-Length from a chunked request, and Doris
// refuses the pair.
type tap struct {
	net.Conn
	mu       sync.Mutex
	head     []byte
	complete bool
}

type tapKey struct{}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.complete {
		t.head, _, t.complete = bytes.Cut(append(t.head, p[:n]...), []byte("\r\n\r\n"))
	}
	return n, err
}

func (t *tap) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.head, t.complete = t.head[:0], false
}

func (x *exchange) tap() *tap { return x.in.Context().Value(tapKey{}).(*tap) }

func (x *exchange) sentContentLength() bool {
	t := x.tap()
	t.mu.Lock()
	defer t.mu.Unlock()
	return x.header("Content-Length") != "" || bytes.Contains(bytes.ToLower(t.head), []byte("\ncontent-length:"))
}

// An exchange is an HTTP request and its reply.
type exchange struct {
	request
	in  *http.Request
	out http.ResponseWriter
}

func (n *Node) routes(handlers map[string]func(*exchange)) *http.ServeMux {
	routes := http.NewServeMux()
	for pattern, handle := range handlers {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			e := Event{
				Request: r.Method + " " + r.URL.Path, Database: r.PathValue("db"), Table: r.PathValue("table"),
				Label: cmp.Or(r.Header.Get("label"), r.URL.Query().Get("label")),
			}
			handle(&exchange{request{Event: e, cluster: n.cluster, node: n}, r, w})
		})
	}
	return routes
}

func (x *exchange) header(name string) string { return x.in.Header.Get(name) }

// arrive passes a point, for a caller that does not hold the lock.
func (x *exchange) arrive(p Point) error { return x.cluster.locked(func() error { return x.pass(p) }) }

func (x *exchange) authenticate() error {
	user, password, ok := x.in.BasicAuth()
	if !ok {
		return errors.New("no valid Basic authorization")
	}
	user, _, _ = strings.Cut(user, "@")
	if user != x.cluster.opts.User || password != x.cluster.opts.Password {
		return errors.New(accessDenied(user, password != ""))
	}
	return nil
}

// reply answers with status 200, as Doris does for failures too.
func (x *exchange) reply(body any) {
	x.out.Header().Set("Content-Type", "application/json")
	out := json.NewEncoder(x.out)
	out.SetEscapeHTML(false)
	out.SetIndent("", "    ")
	_ = out.Encode(body) // it fails only if the client has gone
}

// A verdict is the reply to a second phase, or a frontend's refusal of a load.
type verdict struct {
	Status string `json:"status"`
	Msg    string `json:"msg"`
}

// playFault drops the connection or writes a scripted reply, if err asks for
// either. Otherwise it returns false, and the caller reports err in its own way.
func (x *exchange) playFault(err error) bool {
	f, ok := faultOf(err)
	switch {
	case !ok || f.replies() && f.StatusCode == 0 && f.Body == "":
		return false
	case f.replies():
		x.out.WriteHeader(cmp.Or(f.StatusCode, http.StatusOK))
		_, _ = io.WriteString(x.out, f.Body)
		return true
	case f.Stall:
		x.drain() // or the server would not notice the client leaving
		<-x.in.Context().Done()
	}
	x.tap().Close()
	return true
}

// replies reports whether an HTTP client gets any reply.
func (f Fault) replies() bool {
	return !f.Stall && (f.Message != "" || f.StatusCode != 0 || f.Body != "")
}

func (x *exchange) drain() { _, _ = io.Copy(io.Discard, x.in.Body) }
