package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
)

// Options configure a [Cluster].
type Options struct {
	// User and Password are the only account. The default is root with no
	// password, as in a new Doris.
	User, Password string

	// Version is the Doris release to imitate, 2.1.5 or later. The default is
	// 4.0.0.
	Version string
}

// A Cluster is one frontend and one backend, with their data. Its methods may
// be called from several goroutines.
type Cluster struct {
	user, password string
	version        version

	frontend, backend, mysql net.Listener
	servers                  []*http.Server
	running                  sync.WaitGroup // accept loops and connections
	violations               violations

	mu          sync.Mutex
	databases   map[string]*database
	txns        []*txn // oldest first
	holdPublish bool
	faults      []Fault
	errorLogs   []string
	clients     map[net.Conn]bool // open MySQL connections; nil once closed
}

// Start starts an empty cluster on free loopback ports.
func Start(opts Options) (*Cluster, error) {
	v, err := parseVersion(cmp.Or(opts.Version, "4.0.0"))
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		user:      cmp.Or(opts.User, "root"),
		password:  opts.Password,
		version:   v,
		databases: map[string]*database{},
		clients:   map[net.Conn]bool{},
	}
	for _, l := range []*net.Listener{&c.frontend, &c.backend, &c.mysql} {
		if *l, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			c.Close()
			return nil, fmt.Errorf("doristest: %w", err)
		}
	}
	c.serveHTTP(c.frontend, c.frontendRoutes())
	c.serveHTTP(c.backend, c.backendRoutes())
	c.running.Go(c.serveMySQL)
	return c, nil
}

// Close closes every socket and waits for the requests in progress to end.
// The tables and records can still be read afterwards.
func (c *Cluster) Close() {
	for _, s := range c.servers {
		s.Close()
	}
	for _, l := range []net.Listener{c.frontend, c.backend, c.mysql} {
		if l != nil {
			l.Close()
		}
	}
	c.mu.Lock()
	for conn := range c.clients {
		conn.Close()
	}
	c.clients = nil
	c.mu.Unlock()
	c.running.Wait()
}

func (c *Cluster) locked(f func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return f()
}

// URL returns the frontend's HTTP address, such as "http://127.0.0.1:8030".
func (c *Cluster) URL() string { return "http://" + c.frontend.Addr().String() }

// BackendURL returns the backend's HTTP address, to which the frontend
// redirects loads.
func (c *Cluster) BackendURL() string { return "http://" + c.backend.Addr().String() }

// MySQLAddr returns the host and port of the frontend's MySQL service.
func (c *Cluster) MySQLAddr() string { return c.mysql.Addr().String() }

// A Result is the answer to a query.
type Result struct {
	Columns []string
	// Rows holds, for each cell, nil for NULL or else the string that a MySQL
	// client would receive.
	Rows [][]any
}

// Query runs statements, separated by semicolons, in a new session and returns
// the result of the last. It uses no socket and meets no injected [Fault].
func (c *Cluster) Query(sql string) (*Result, error) {
	out, err := (&session{cluster: c}).run(sql)
	if err != nil {
		return nil, err
	}
	return &out.Result, nil
}

// Exec is [Cluster.Query] without the result.
func (c *Cluster) Exec(sql string) error {
	_, err := c.Query(sql)
	return err
}

// Violations describes what clients have done that a real server would have
// mishandled in silence. Repeats are left out, as is all after the first 100.
func (c *Cluster) Violations() []string {
	c.violations.mu.Lock()
	defer c.violations.mu.Unlock()
	return slices.Clone(c.violations.list)
}

const maxViolations = 100

type violations struct {
	mu   sync.Mutex
	list []string
}

func (v *violations) addf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.list) < maxViolations && !slices.Contains(v.list, text) {
		v.list = append(v.list, text)
	}
}

// note records err if it is a hazard.
func (v *violations) note(err error) {
	if _, ok := errors.AsType[hazard](err); ok {
		v.addf("%v", err)
	}
}

// A hazard is an error that is also a violation: the cluster refuses what a
// real server might have taken and got wrong.
type hazard string

func (h hazard) Error() string { return string(h) }

func unsupported(format string, args ...any) error {
	return fmt.Errorf("doristest does not support "+format, args...)
}

// dorisErrorf returns an error in Doris's words. Clients match on them, so they
// keep their capitals and full stops.
func dorisErrorf(format string, args ...any) error { return fmt.Errorf(format, args...) }

// detailPrefix starts every message that comes from the frontend's Java code.
const detailPrefix = "errCode = 2, detailMessage = "

type version struct{ major, minor, patch int }

func parseVersion(text string) (version, error) {
	var v version
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &v.major, &v.minor, &v.patch); err != nil || v.String() != text {
		return v, fmt.Errorf("doristest: version %q is not of the form 2.1.7", text)
	}
	if slices.Compare([]int{v.major, v.minor, v.patch}, []int{2, 1, 5}) < 0 {
		return v, unsupported("Doris %s: the oldest release is 2.1.5", v)
	}
	return v, nil
}

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v.major, v.minor, v.patch) }

// comment returns @@version_comment.
func (v version) comment() string {
	name := "Doris"
	if v.major >= 4 {
		name = "doris"
	}
	return fmt.Sprintf("%s version doris-%s-rc01-doristest", name, v)
}

// maxString returns the most bytes that a STRING column takes.
func (v version) maxString() int {
	if v.major >= 4 {
		return 10 << 20
	}
	return 1 << 20
}
