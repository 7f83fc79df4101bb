package connector

import (
	"cmp"
	"context"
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

// mysqlProtocol is Doris's MySQL protocol.
type mysqlProtocol struct {
	config *Config
	place  string
	db     *sql.DB
}

func newMySQL(config *Config) (*mysqlProtocol, error) {
	if err := checkHostPort(config.MySQL); err != nil {
		return nil, err
	}
	dsn := mysql.NewConfig()
	dsn.Net, dsn.Addr, dsn.User, dsn.Passwd = "tcp", config.MySQL, config.User, config.Password
	dsn.MaxAllowedPacket, dsn.Logger = maxStatementBytes, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	// The session's limit has room for a statement of 64 MiB.
	db := sql.OpenDB(sessions{connector, config.dialTimeout(), sessionSettings(config.loadTimeout(64 << 20))})
	return &mysqlProtocol{config, "the frontend at " + config.MySQL, db}, nil
}

func (m *mysqlProtocol) close() error { return m.db.Close() }

// sessions makes connections that have the settings, so that one which replaces
// a broken connection has them too.
type sessions struct {
	driver.Connector
	timeout  time.Duration // a port that is not MySQL's never sends the greeting
	settings []string
}

func (s sessions) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	conn, err := s.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, setting := range s.settings {
		_, err := conn.(driver.ExecerContext).ExecContext(ctx, setting, nil)
		// A release that lacks the variable also lacks what it would switch off.
		if err != nil && !strings.Contains(err.Error(), "Unknown system variable") {
			conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

func (m *mysqlProtocol) explain(ctx context.Context, err error) error {
	reply, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case ok && reply.Number == accessDenied:
		return m.config.loginError(m.place, reply.Message)
	case ok:
		return m.config.serverError(m.place, reply.Message)
	case errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn):
		err = io.EOF
	}
	return m.config.networkError(ctx, m.place, err)
}

// query returns a result's rows by column name, since releases differ in their
// columns. A NULL is absent from its row.
func (m *mysqlProtocol) query(ctx context.Context, statement string) (result []map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	rows, err := m.db.QueryContext(ctx, statement)
	if err == nil {
		result, err = readRows(rows)
	}
	if err != nil {
		return nil, m.explain(ctx, err)
	}
	return result, nil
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

func (m *mysqlProtocol) labelState(ctx context.Context, database, label string) (LabelState, error) {
	rows, err := m.query(ctx, labelStateSQL(database, label))
	switch said := serverMessage(err); {
	case missingLabel.MatchString(said), err == nil && len(rows) == 0:
		return LabelUnknown, nil
	case lacksPrivilege.MatchString(said):
		return 0, fmt.Errorf("%w: %w", ErrLabelsHidden, err)
	case err != nil:
		return 0, err
	}
	return parseLabelState(rows[0]["TransactionStatus"])
}

// usedLabel matches the error for a label that is held. Older releases do not
// add the holder's state.
var usedLabel = regexp.MustCompile(`Label \[\S+\] has already been used(?:.*status \[(\w+)\])?`)

// send makes one INSERT. It takes a connection first, to tell a failure to
// connect, which commits nothing, from a lost reply.
func (m *mysqlProtocol) send(ctx context.Context, l *Loader, b Batch) attempt {
	if b.Size >= maxStatementBytes {
		return attempt{verdict: refused, err: fmt.Errorf("%d bytes are too many for one INSERT: use Stream Load", b.Size)}
	}
	var statement strings.Builder
	head, size := insertSQL(l.table.Name, b.Label, l.columns), b.Size-int64(len(sqlRowEnd))
	statement.Grow(len(head) + int(size))
	statement.WriteString(head)
	if _, err := io.CopyN(&statement, io.NewSectionReader(b.Data, 0, size), size); err != nil {
		return attempt{verdict: refused, err: fmt.Errorf("reading the rows: %w", err)}
	}

	ctx, cancel := context.WithTimeout(ctx, m.config.loadTimeout(b.Size))
	defer cancel()
	conn, err := m.db.Conn(ctx)
	if err != nil {
		if err = m.explain(ctx, err); isPermanent(err) {
			return attempt{verdict: refused, err: err}
		}
		return attempt{verdict: notSent, err: err}
	}
	defer conn.Close()

	var a attempt
	result, err := conn.ExecContext(ctx, statement.String())
	if err == nil {
		if a.rows, err = result.RowsAffected(); err == nil {
			return attempt{verdict: committed, rows: a.rows}
		}
	}
	a.err = m.explain(ctx, err)
	switch used := usedLabel.FindStringSubmatch(serverMessage(a.err)); {
	case used != nil && (used[1] == "VISIBLE" || used[1] == "COMMITTED"):
		return attempt{verdict: labelTaken}
	case used != nil:
		a.verdict, a.begun = labelBusy, true
	case isPermanent(a.err):
		a.verdict = refused
	default:
		a.verdict = unsure
	}
	return a
}
