package doristest

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Cluster is frontends and backends, with their data. Its methods may be
// called from several goroutines.
type Cluster struct {
	opts                Options
	version             version
	frontends, backends []*Node
	tls                 *tls.Config // nil without TLS
	ca                  []byte
	running             sync.WaitGroup // accept loops and connections
	violations          violations

	mu        sync.Mutex // guards what follows, and the state of nodes, tables and transactions
	closed    bool
	now       time.Time
	skipped   time.Duration // by Advance
	stamp     time.Time     // the last CURRENT_TIMESTAMP
	timers    []timer
	databases map[string]*database
	globals   map[string]string // variables, as SET GLOBAL left them
	lastID    int64             // of a database, a partition or a change
	redirects int               // backends take turns
	errorLogs []string

	txns       []*txn // oldest first
	unfinished []*txn
	committed  []*txn // those not yet visible, in order of commit
	holds      int    // on publishing

	faults []Fault
	hook   func(Event) *Fault
}

// Start starts an empty cluster, by default on free loopback ports.
func Start(opts Options) (*Cluster, error) {
	opts.Version = cmp.Or(opts.Version, "4.0.0")
	v, err := parseVersion(opts.Version)
	if err != nil {
		return nil, err
	}
	if opts.Cloud && v < v3_0 {
		return nil, unsupported("cloud mode before Doris 3.0")
	}
	if opts.TLS && opts.InProcess {
		return nil, unsupported("TLS without sockets")
	}
	for _, privilege := range opts.Privileges {
		if !slices.Contains([]string{"ADMIN", "SELECT", "LOAD", "ALTER", "CREATE", "DROP"}, privilege) {
			return nil, unsupported("the privilege %q", privilege)
		}
	}
	c := &Cluster{opts: opts.withDefaults(v), version: v, databases: map[string]*database{}, globals: map[string]string{}, lastID: 10000}
	if err := c.open(); err != nil {
		c.Close()
		return nil, fmt.Errorf("doristest: %w", err)
	}
	return c, nil
}

// Close closes every socket and waits for the requests in progress to end.
// The tables and records can still be read afterwards.
func (c *Cluster) Close() {
	c.lock()
	c.closed = true
	for _, n := range slices.Concat(c.frontends, c.backends) {
		n.close()
	}
	c.mu.Unlock()
	c.running.Wait()
}

// Frontend returns a frontend, counting from 0.
func (c *Cluster) Frontend(i int) *Node { return c.frontends[i] }

// Backend returns a backend, counting from 0.
func (c *Cluster) Backend(i int) *Node { return c.backends[i] }

// URL returns the first frontend's HTTP address, such as "http://127.0.0.1:8030".
func (c *Cluster) URL() string { return c.frontends[0].URL() }

// BackendURL returns the first backend's HTTP address.
func (c *Cluster) BackendURL() string { return c.backends[0].URL() }

// MySQLAddr returns the host and port of the first frontend's MySQL service.
func (c *Cluster) MySQLAddr() string { return c.frontends[0].MySQLAddr() }

// A Result is the answer to a query.
type Result struct {
	Columns []string
	// Rows holds, for each cell, nil for NULL or else the string that a MySQL
	// client would receive.
	Rows [][]any
}

// Query runs statements, separated by semicolons, in a new session and returns
// the result of the last. It uses no socket, has every privilege and meets no
// [Fault].
func (c *Cluster) Query(sql string) (*Result, error) {
	s := c.newSession(nil)
	defer s.end()
	out, err := s.run(sql)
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

func (c *Cluster) newID() int64 {
	c.lastID++
	return c.lastID
}
