package doristest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// inProcessHost is not a valid domain name, so a client that fails to use
// Cluster.Dial gets an error without asking a name server.
const inProcessHost = "in~process"

// lostBackendTimeout is how long the loads of a silent backend stay open.
const lostBackendTimeout = 300 * time.Second

// A Node is a frontend or a backend.
type Node struct {
	cluster     *Cluster
	http, mysql port // a backend has no MySQL port
	stopped     bool
	conns       map[net.Conn]bool
}

type port struct {
	host, number string
	socket       net.Listener // nil in process
	serve        func(net.Conn)
}

func (p *port) addr() string { return net.JoinHostPort(p.host, p.number) }

func (c *Cluster) open() (err error) {
	if c.opts.TLS {
		if c.tls, c.ca, err = newAuthority(); err != nil {
			return err
		}
	}
	c.lock()
	defer c.mu.Unlock()
	for i := range c.opts.Backends {
		n := &Node{cluster: c, conns: map[net.Conn]bool{}}
		c.backends = append(c.backends, n)
		err = cmp.Or(err, n.listen(&n.http, 8040+100*i, n.httpService(n.backendRoutes())))
	}
	for i := range c.opts.Frontends {
		n := &Node{cluster: c, conns: map[net.Conn]bool{}}
		c.frontends = append(c.frontends, n)
		err = cmp.Or(err, n.listen(&n.http, 8030+100*i, n.httpService(n.frontendRoutes())), n.listen(&n.mysql, 9031+100*i, n.serveMySQL))
	}
	return err
}

// listen opens a port, which has the given number only in process.
func (n *Node) listen(p *port, number int, serve func(net.Conn)) error {
	if n.cluster.opts.InProcess {
		*p = port{host: inProcessHost, number: strconv.Itoa(number), serve: serve}
		return nil
	}
	socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	*p = port{"127.0.0.1", strconv.Itoa(socket.Addr().(*net.TCPAddr).Port), socket, serve}
	n.cluster.running.Go(func() {
		for {
			conn, err := socket.AcceptTCP()
			if err != nil {
				return
			}
			n.admit(&socketConn{TCPConn: conn}, serve)
		}
	})
	return nil
}

// admit serves a connection, or closes it if the node is not running.
func (n *Node) admit(conn net.Conn, serve func(net.Conn)) bool {
	c := n.cluster
	c.lock()
	defer c.mu.Unlock()
	if n.stopped || c.closed {
		sever(conn)
		return false
	}
	n.conns[conn] = true
	c.running.Go(func() {
		serve(conn)
		conn.Close()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(n.conns, conn)
	})
	return true
}

// Dial connects to one of the cluster's addresses through memory, and refuses
// any other. It fits http.Transport.DialContext and the MySQL driver's DialFunc.
func (c *Cluster) Dial(_ context.Context, network, addr string) (net.Conn, error) {
	for _, n := range slices.Concat(c.frontends, c.backends) {
		for _, p := range []*port{&n.http, &n.mysql} {
			if p.serve == nil || addr != p.addr() && addr != "localhost:"+p.number {
				continue
			}
			if client, server := net.Pipe(); n.admit(server, p.serve) {
				return client, nil
			}
		}
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: errors.New(addr + ": connection refused")}
}

// URL returns the node's HTTP address.
func (n *Node) URL() string { return n.cluster.scheme() + "://" + n.http.addr() }

// MySQLAddr returns the host and port of a frontend's MySQL service.
func (n *Node) MySQLAddr() string { return n.mysql.addr() }

// registeredHost is where the frontends believe a backend to be.
func (n *Node) registeredHost() string { return cmp.Or(n.cluster.opts.Redirect.Host, n.http.host) }

// Stop breaks the node's connections, as a crash would. It keeps its ports, so
// that nothing else takes them, and resets each new connection. Its loads that
// are not yet precommitted are aborted when it starts again, or after 300 s.
func (n *Node) Stop() {
	c := n.cluster
	c.lock()
	defer c.mu.Unlock()
	n.stopped = true
	for conn := range n.conns {
		sever(conn)
	}
	for _, t := range c.unfinished {
		if t.coordinator == n && t.State == Prepare {
			t.orphaned = true
			c.cancelTimers(t)
			c.after(min(lostBackendTimeout, t.entered[Prepare].Add(t.timeout).Sub(c.now)), t, func() { c.abort(t, "coordinate BE is down") })
		}
	}
}

// Start brings a stopped node back.
func (n *Node) Start() {
	c := n.cluster
	c.lock()
	defer c.mu.Unlock()
	n.stopped = false
	for _, t := range slices.Clone(c.unfinished) {
		if t.coordinator == n && t.orphaned {
			c.abort(t, "coordinate BE restart")
		}
	}
}

func (n *Node) close() {
	for _, socket := range []net.Listener{n.http.socket, n.mysql.socket} {
		if socket != nil {
			socket.Close()
		}
	}
	for conn := range n.conns {
		sever(conn)
	}
}

// master returns the frontend in charge, or nil if none is running.
func (c *Cluster) master() *Node {
	if running := alive(c.frontends); len(running) > 0 {
		return running[0]
	}
	return nil
}

func alive(nodes []*Node) []*Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return n.stopped })
}

// A socketConn ends with a reset when its client has left and is owed nothing.
// An orderly close would keep a port in TIME_WAIT for a minute, and thousands
// of short tests would use them all.
type socketConn struct {
	*net.TCPConn
	left atomic.Bool
}

func (s *socketConn) Read(p []byte) (int, error) {
	n, err := s.TCPConn.Read(p)
	s.left.Store(errors.Is(err, io.EOF))
	return n, err
}

func (s *socketConn) Write(p []byte) (int, error) {
	s.left.Store(false)
	return s.TCPConn.Write(p)
}

func (s *socketConn) Close() error {
	if s.left.Load() {
		_ = s.SetLinger(0) // it fails only if the socket is closed already
	}
	return s.TCPConn.Close()
}

// sever closes a connection with a reset.
func sever(conn net.Conn) {
	if s, ok := conn.(*socketConn); ok {
		_ = s.SetLinger(0)
	}
	conn.Close()
}
