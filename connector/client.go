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
	"time"
)

// protocol is what both ways of talking to Doris can do.
type protocol interface {
	describe(ctx context.Context, name TableName) (*Table, error)
	// transactionState returns Doris's word for the state of a label.
	transactionState(ctx context.Context, database, label string) (string, error)
	countBackends(ctx context.Context) (int, error)
}

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config Config
	http   *httpProtocol  // or nil
	mysql  *mysqlProtocol // or nil
	// Each task has the protocol that does it best, of those configured.
	schemas protocol // only MySQL tells the lengths of text columns
	states  protocol // only HTTP tells any user of labels and backends
}

// New checks the configuration and returns a client. It does not connect yet.
func New(config Config) (*Client, error) {
	config.setDefaults()
	err := config.check()
	if err != nil {
		return nil, err
	}
	c := &Client{config: config}
	var overHTTP, overMySQL protocol
	if len(config.HTTP) > 0 {
		if c.http, err = newHTTP(&c.config); err != nil {
			return nil, err
		}
		overHTTP = c.http
	}
	if len(config.MySQL) > 0 {
		if c.mysql, err = newMySQL(&c.config); err != nil {
			return nil, err
		}
		overMySQL = c.mysql
	}
	c.schemas, c.states = cmp.Or(overMySQL, overHTTP), cmp.Or(overHTTP, overMySQL)
	return c, nil
}

// Outlast waits until an INSERT that was announced with a lease has begun its transaction
// or never will. Half as much again is for the frontend to close or to plan it.
func (c *Client) Outlast(ctx context.Context, lease time.Duration) error {
	return c.config.Sleep(ctx, lease+lease/2)
}

// Transport returns the way in which rows are sent.
func (c *Client) Transport() Transport { return c.config.Transport }

// HasSQL reports whether the client has a MySQL address. Without one it can only
// describe tables, load them and settle transactions.
func (c *Client) HasSQL() bool { return c.mysql != nil }

// BatchLimits returns the most rows and bytes that a batch should have. A frontend
// parses and plans an INSERT value by value, so those are small. A Stream Load is
// large, since each adds a version to its tablets, but a huge one makes too many
// segments.
func (c *Client) BatchLimits() (rows, bytes int64) {
	if c.Transport() == MySQL {
		return 10_000, cmp.Or(c.config.BatchBytes, 4<<20)
	}
	return 1 << 62, cmp.Or(c.config.BatchBytes, 10<<30)
}

// Close closes the client's connections.
func (c *Client) Close() error {
	if c.mysql == nil {
		return nil
	}
	return errors.Join(c.mysql.db.Close(), c.mysql.leased.Close())
}

// Describe returns a table's columns and model, or [ErrNoTable].
func (c *Client) Describe(ctx context.Context, name TableName) (*Table, error) {
	table, err := c.schemas.describe(ctx, name)
	if err == nil && (table.Model == "" || len(table.Columns) == 0) {
		err = errors.New("it is a view or an external table, not one that Doris stores")
	}
	if err != nil {
		return nil, tableError(name, err)
	}
	return table, nil
}
