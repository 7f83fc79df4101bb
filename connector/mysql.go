package connector

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	// maxStatementBytes is the protocol's limit. Doris announces 16 MiB, but
	// takes more, and a single bitmap can need more.
	maxStatementBytes = 1 << 30
	accessDenied      = 1045 // the error number of a bad login
)

// mysqlProtocol is Doris's MySQL protocol. As a [driver.Connector] it makes
// connections that have the session's settings, so that one which replaces a
// broken connection has them too.
type mysqlProtocol struct {
	config    *Config
	frontends ring[queryPort]
	db        *sql.DB
	leased    *sql.DB // its connections have a short wait_timeout, which others must not meet
}

type queryPort struct {
	driver.Connector
	place string
}

func newMySQL(config *Config) (*mysqlProtocol, error) {
	m := &mysqlProtocol{config: config}
	for _, address := range config.MySQL {
		address = strings.TrimSpace(address)
		if err := checkHostPort(address); err != nil {
			return nil, err
		}
		dsn := mysql.NewConfig()
		dsn.Net, dsn.Addr, dsn.User, dsn.Passwd, dsn.DialFunc = "tcp", address, config.User, config.Password, config.dial
		dsn.MaxAllowedPacket, dsn.Logger = maxStatementBytes, &mysql.NopLogger{}
		if config.MySQLTLS {
			dsn.TLS = cmp.Or(config.TLS, new(tls.Config)).Clone()
			dsn.AllowCleartextPasswords = true // as LDAP asks for them
		}
		connector, err := mysql.NewConnector(dsn)
		if err != nil {
			return nil, err
		}
		m.frontends.members = append(m.frontends.members, queryPort{connector, "the frontend at " + address})
	}
	m.db, m.leased = m.newPool(), m.newPool()
	return m, nil
}

func (m *mysqlProtocol) newPool() *sql.DB {
	db := sql.OpenDB(m)
	db.SetConnMaxIdleTime(time.Minute) // firewalls drop idle connections without a word
	return db
}

func (m *mysqlProtocol) Driver() driver.Driver { return mysql.MySQLDriver{} }

func (m *mysqlProtocol) Connect(ctx context.Context) (conn driver.Conn, err error) {
	err = m.frontends.try(ctx, func(frontend queryPort) error {
		ctx, cancel := context.WithTimeout(ctx, m.config.dialTimeout()) // a port that is not MySQL's never greets
		defer cancel()
		if conn, err = m.open(ctx, frontend); err == nil {
			return nil
		}
		if err = m.explainAt(ctx, frontend.place, err); errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, errUnreachable) {
			return fmt.Errorf("%w; is that its HTTP port?", err)
		}
		return err
	})
	return conn, err
}

func (m *mysqlProtocol) open(ctx context.Context, frontend queryPort) (driver.Conn, error) {
	conn, err := frontend.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// The session's limit has room for a statement of 64 MiB.
	for _, setting := range sessionSettings(m.config.loadTimeout(64 << 20)) {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, setting, nil); err != nil && !isUnknownVariable(err) {
			conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

// A release that lacks a variable also lacks what it would switch off.
func isUnknownVariable(err error) bool {
	return strings.Contains(err.Error(), "Unknown system variable")
}

// explain words the error of a statement that was sent on an open connection.
func (m *mysqlProtocol) explain(ctx context.Context, err error) error {
	return m.explainAt(ctx, m.frontends.current().place, err)
}

func (m *mysqlProtocol) explainAt(ctx context.Context, place string, err error) error {
	reply, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case ok && reply.Number == accessDenied:
		return m.config.loginError(place, reply.Message)
	case ok:
		return m.config.serverError(place, reply.Message)
	case errors.Is(err, mysql.ErrNoTLS):
		return marked{fmt.Errorf("%s offers no TLS: set enable_ssl there, or turn TLS off for MySQL", place), errPermanent}
	case errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn):
		err = io.EOF
	}
	return m.config.networkError(ctx, place, err)
}

// connected lends use a connection. If it does not call use, nothing was sent.
func (m *mysqlProtocol) connected(ctx context.Context, limit time.Duration, use func(context.Context, *sql.Conn) error) error {
	if m == nil {
		return marked{ErrNeedsSQL, errPermanent}
	}
	return m.lend(ctx, m.db, limit, use)
}

func (m *mysqlProtocol) lend(ctx context.Context, pool *sql.DB, limit time.Duration, use func(context.Context, *sql.Conn) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := use(ctx, conn); err != nil {
		return m.explain(ctx, err)
	}
	return nil
}

// exec runs a statement that changes a table, once.
func (c *Client) exec(ctx context.Context, statement string) error {
	return c.mysql.connected(ctx, c.config.stallTimeout(), func(ctx context.Context, conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, statement)
		return err
	})
}

// query returns a result's rows by column name, since releases differ in their
// columns. A NULL is absent from its row.
func (m *mysqlProtocol) query(ctx context.Context, statement string) (result []map[string]string, err error) {
	if m == nil {
		return nil, marked{ErrNeedsSQL, errPermanent}
	}
	// A connection can have died while it was idle, and a query does no harm twice.
	for range 2 {
		answered := true
		err = m.connected(ctx, m.config.Timeout, func(ctx context.Context, conn *sql.Conn) error {
			rows, err := conn.QueryContext(ctx, statement)
			if err == nil {
				result, err = readRows(rows)
			}
			answered = !errors.Is(err, mysql.ErrInvalidConn) && !errors.Is(err, driver.ErrBadConn)
			return err
		})
		if answered {
			break
		}
	}
	return result, err
}

func readRows(rows *sql.Rows) ([]map[string]string, error) {
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values := make([]any, len(names))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	var result []map[string]string
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return nil, err
		}
		row := map[string]string{}
		for i, name := range names {
			if value := values[i].(*sql.NullString); value.Valid {
				row[name] = value.String
			}
		}
		result = append(result, row)
	}
	return result, rows.Err()
}

func (m *mysqlProtocol) describe(ctx context.Context, name TableName) (*Table, error) {
	rows, err := m.query(ctx, describeSQL(name))
	if err != nil {
		return nil, err
	}
	table := &Table{Name: name}
	for i, row := range rows {
		if i == 0 {
			table.Model = Model(row["IndexKeysType"])
		}
		if row["Field"] == "" { // rollups follow
			break
		}
		if row["Visible"] == "false" {
			continue
		}
		c := Column{
			Name:        row["Field"],
			Type:        parseType(cmp.Or(row["InternalType"], row["Type"])),
			Aggregation: aggregationOf(table.Model, row["Extra"]),
			NotNull:     strings.EqualFold(row["Null"], "No"),
		}
		c.Key = strings.EqualFold(row["Key"], "true")
		_, hasDefault := row["Default"]
		c.Required = c.NotNull && !hasDefault && !formOf(c.Type).isSketch() // a sketch defaults to empty
		table.Columns = append(table.Columns, c)
	}
	return table, m.clearGenerated(ctx, table)
}

// clearGenerated takes Required from the columns that Doris fills itself. Only
// the plain DESC marks them.
func (m *mysqlProtocol) clearGenerated(ctx context.Context, table *Table) error {
	rows, err := m.query(ctx, extrasSQL(table.Name))
	if err != nil {
		return err
	}
	for _, row := range rows {
		if c := table.Column(row["Field"]); c != nil && generated.MatchString(row["Extra"]) {
			c.Required = false
		}
	}
	return nil
}

var generated = regexp.MustCompile(`AUTO_INCREMENT|GENERATED`)

var lacksPrivilege = regexp.MustCompile(`Access denied(; you need| for user .* to database)`)

func (m *mysqlProtocol) transactionState(ctx context.Context, database, label string) (string, error) {
	rows, err := m.query(ctx, labelStateSQL(database, label))
	switch {
	case lacksPrivilege.MatchString(serverMessage(err)):
		return "", fmt.Errorf("%w: %w", ErrLabelsHidden, err)
	case err != nil || len(rows) == 0:
		return "UNKNOWN", err
	}
	return rows[0]["TransactionStatus"], nil
}

func (m *mysqlProtocol) countBackends(ctx context.Context) (int, error) {
	rows, err := m.query(ctx, backendsSQL)
	return len(rows), err
}
