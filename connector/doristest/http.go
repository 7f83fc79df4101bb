package doristest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
)

func (c *Cluster) serveHTTP(l net.Listener, routes *http.ServeMux) {
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, unsupported("%s %s on this port", r.Method, r.URL.Path).Error(), http.StatusNotFound)
	})
	server := &http.Server{
		Handler: routes,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, tapKey{}, conn)
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				c.running.Add(1)
			case http.StateIdle:
				conn.(*tap).reset()
			case http.StateClosed:
				c.running.Done()
			}
		},
	}
	c.servers = append(c.servers, server)
	c.running.Go(func() { _ = server.Serve(tapListener{l}) })
}

// A tap is a connection that remembers the head of its current request as it
// was sent. net/http drops Content-Length from a chunked request, and Doris
// refuses the pair.
type tap struct {
	*net.TCPConn
	mu       sync.Mutex
	head     []byte
	complete bool
}

type tapKey struct{}

type tapListener struct{ net.Listener }

func (l tapListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &tap{TCPConn: conn.(*net.TCPConn)}, nil
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.TCPConn.Read(p)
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
	t.head, t.complete = nil, false
}

func sentContentLength(r *http.Request) bool {
	t := r.Context().Value(tapKey{}).(*tap)
	t.mu.Lock()
	defer t.mu.Unlock()
	return r.Header.Get("Content-Length") != "" || bytes.Contains(bytes.ToLower(t.head), []byte("\ncontent-length:"))
}

var errNoCredentials = errors.New("no valid Basic authorization")

func (c *Cluster) authenticate(r *http.Request) error {
	user, password, ok := r.BasicAuth()
	if !ok {
		return errNoCredentials
	}
	user, _, _ = strings.Cut(user, "@")
	if user != c.user || password != c.password {
		return errors.New(accessDenied(user, password != ""))
	}
	return nil
}

// writeJSON answers with status 200, as Doris does for failures too.
func writeJSON(w http.ResponseWriter, reply any) {
	w.Header().Set("Content-Type", "application/json")
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	out.SetIndent("", "    ")
	_ = out.Encode(reply) // it fails only if the client has gone
}

// A verdict is the reply to a second phase, or a frontend's refusal of a load.
type verdict struct {
	Status string `json:"status"`
	Msg    string `json:"msg"`
}

// playFault drops the connection or writes a scripted reply, if err asks for
// either. Otherwise it returns false, and the caller reports err in its own way.
func playFault(w http.ResponseWriter, err error) bool {
	f, ok := errors.AsType[struck](err)
	switch {
	case ok && (f.StatusCode != 0 || f.Body != ""):
		w.WriteHeader(cmp.Or(f.StatusCode, http.StatusOK))
		_, _ = io.WriteString(w, f.Body)
		return true
	case ok && f.Message == "":
		panic(http.ErrAbortHandler)
	}
	return false
}
