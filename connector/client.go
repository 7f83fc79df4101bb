// Package connector loads rows into Apache Doris, by Stream Load or over the
// MySQL protocol, so that a retry never stores them twice.
//
// A [Client] describes a table and makes a [Loader] for some of its columns.
// The loader encodes rows and sends them in batches. Each batch is one
// transaction under a label that the caller chooses. Doris takes a label only
// once, for as long as it remembers it (by default 12 hours or 2,000 loads into
// the database, whichever ends first), and never compares the rows: one label
// must always mean the same rows.
package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// Transport is a way of sending rows.
type Transport string

// The transports.
const (
	StreamLoad Transport = "stream" // HTTP, straight to a backend
	MySQL      Transport = "mysql"  // INSERT statements, through a frontend
)

// Config says how to reach a cluster. It needs HTTP, MySQL or both.
type Config struct {
	// HTTP lists frontends, such as "http://fe:8030". The first that answers is used.
	HTTP []string
	// MySQL is a frontend's query address, such as "fe:9030".
	MySQL string
	// User defaults to "root".
	User     string
	Password string
	// Transport defaults to StreamLoad if HTTP is set, and else to MySQL.
	Transport Transport
	// Timeout bounds each request, and the wait for a transaction whose outcome
	// is open. A load gets ten times as long, and a second more for each MiB.
	// The default is a minute.
	Timeout time.Duration
	// RetryWait is the pause before the second of a load's five attempts. Each
	// later pause is twice the last. The default is 250 ms.
	RetryWait time.Duration
}

const (
	maxDialTime = 10 * time.Second
	maxLoadTime = 72 * time.Hour // Doris refuses a longer timeout
)

func (c *Config) dialTimeout() time.Duration { return min(c.Timeout, maxDialTime) }

// loadTimeout is in whole seconds, as Doris takes it.
func (c *Config) loadTimeout(bytes int64) time.Duration {
	return min((10*c.Timeout).Truncate(time.Second)+time.Duration(1+bytes>>20)*time.Second, maxLoadTime)
}

// protocol is what both ways of talking to Doris can do.
type protocol interface {
	describe(ctx context.Context, name TableName) (*Table, error)
	labelState(ctx context.Context, database, label string) (LabelState, error)
	// send makes one attempt at a load.
	send(ctx context.Context, l *Loader, b Batch) attempt
	close() error
}

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config Config
	// Each task has the protocol that does it best, of those configured.
	schemas protocol // only MySQL tells the lengths of text columns
	labels  protocol // only HTTP tells any user the state of a label
	rows    protocol
}

// New checks the configuration and returns a client. It does not connect yet.
func New(config Config) (*Client, error) {
	config.User = cmp.Or(config.User, "root")
	config.Timeout = cmp.Or(config.Timeout, time.Minute)
	config.RetryWait = cmp.Or(config.RetryWait, 250*time.Millisecond)
	c := &Client{config: config}

	var overHTTP, overMySQL protocol
	var err error
	if len(config.HTTP) > 0 {
		c.config.Transport = cmp.Or(config.Transport, StreamLoad)
		if overHTTP, err = newHTTP(&c.config); err != nil {
			return nil, err
		}
	}
	c.config.Transport = cmp.Or(c.config.Transport, MySQL)
	switch transport := c.config.Transport; {
	case transport != StreamLoad && transport != MySQL:
		return nil, fmt.Errorf("unknown transport %q: use %s or %s", transport, StreamLoad, MySQL)
	case overHTTP == nil && config.MySQL == "":
		return nil, errors.New("no address for Doris: give a frontend's HTTP URL, its MySQL address or both")
	case transport == StreamLoad && overHTTP == nil:
		return nil, errors.New("loading by Stream Load needs a frontend's HTTP URL, such as http://fe:8030")
	case transport == MySQL && config.MySQL == "":
		return nil, errors.New("loading by MySQL needs a frontend's MySQL address, such as fe:9030")
	}
	if config.MySQL != "" {
		if overMySQL, err = newMySQL(&c.config); err != nil {
			return nil, err
		}
	}

	c.schemas, c.labels, c.rows = cmp.Or(overMySQL, overHTTP), cmp.Or(overHTTP, overMySQL), overHTTP
	if c.config.Transport == MySQL {
		c.rows = overMySQL
	}
	return c, nil
}

// Transport returns the way in which rows are sent.
func (c *Client) Transport() Transport { return c.config.Transport }

// Close closes the client's connections.
func (c *Client) Close() error { return errors.Join(c.schemas.close(), c.labels.close()) }

// Describe returns a table's columns and model.
func (c *Client) Describe(ctx context.Context, name TableName) (*Table, error) {
	table, err := c.schemas.describe(ctx, name)
	if err == nil && (table.Model == "" || len(table.Columns) == 0) {
		err = errors.New("it is a view or an external table, which takes no loads")
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	return table, nil
}

// parseFrontend reads a frontend's URL. Its errors do not repeat an address
// that may hold a password.
func parseFrontend(address string) (*url.URL, error) {
	if strings.Contains(address, "@") {
		return nil, errors.New("an HTTP URL must not hold a user or password: give them separately")
	}
	full := address
	if !strings.Contains(address, "://") {
		full = "http://" + address
	}
	u, err := url.Parse(full)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Trim(u.RequestURI(), "/") != "" {
		return nil, fmt.Errorf("%q is not a frontend's HTTP URL, such as http://fe:8030", address)
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}

func checkHostPort(address string) error {
	if strings.Contains(address, "@") {
		return errors.New("a MySQL address must not hold a user or password: give them separately")
	}
	if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" || strings.Contains(address, "/") {
		return fmt.Errorf("%q is not a MySQL address, such as fe:9030", address)
	}
	return nil
}
