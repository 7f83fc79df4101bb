// Package testcluster gives an end-to-end test a Doris cluster and a database of
// its own there. The cluster is a stand-in from doristest, unless DORIS_TEST_HTTP
// and DORIS_TEST_MYSQL name a real one. DORIS_TEST_USER and DORIS_TEST_PASSWORD
// are then an account that may create databases.
package testcluster

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

// OneReplica ends a CREATE TABLE that any cluster takes.
const OneReplica = ` PROPERTIES ("replication_num" = "1")`

// Cluster is a cluster with a fresh database.
type Cluster struct {
	// Config reaches the cluster by both protocols.
	Config   connector.Config
	Database string
	// Double is the stand-in, or nil on a real cluster.
	Double *doristest.Cluster

	real *sql.DB
}

// IsReal reports whether tests run against a real cluster.
func IsReal() bool { return os.Getenv("DORIS_TEST_HTTP")+os.Getenv("DORIS_TEST_MYSQL") != "" }

// New returns a cluster on which the statements have run. The test fails if it
// does anything that Doris would mishandle in silence.
func New(t testing.TB, statements ...string) *Cluster {
	t.Helper()
	return start(t, doristest.Options{}, statements)
}

// NewDouble is [New] for a test that needs faults or options. On a real cluster it skips the test.
func NewDouble(t testing.TB, options doristest.Options, statements ...string) *Cluster {
	t.Helper()
	if IsReal() {
		t.Skip("needs the stand-in, and not a real cluster")
	}
	return start(t, options, statements)
}

func start(t testing.TB, options doristest.Options, statements []string) *Cluster {
	t.Helper()
	c, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	for _, statement := range statements {
		c.Rows(t, statement)
	}
	return c
}

// Open is for callers without a [testing.TB]. A real cluster ignores the options.
func Open(options doristest.Options) (*Cluster, error) {
	if IsReal() {
		return openReal()
	}
	options.User, options.Password = cmp.Or(options.User, "etl"), cmp.Or(options.Password, "s3cret")
	double, err := doristest.Start(options)
	if err != nil {
		return nil, err
	}
	return &Cluster{Database: "db", Double: double, Config: connector.Config{
		HTTP: []string{double.URL()}, MySQL: []string{double.MySQLAddr()},
		User: options.User, Password: options.Password, RetryWait: time.Millisecond,
	}}, double.Exec("CREATE DATABASE db")
}

func openReal() (*Cluster, error) {
	c := &Cluster{Database: "doris_etl_test_" + strings.ToLower(rand.Text()[:12]), Config: connector.Config{
		HTTP: strings.Split(os.Getenv("DORIS_TEST_HTTP"), ","), MySQL: strings.Split(os.Getenv("DORIS_TEST_MYSQL"), ","),
		User: cmp.Or(os.Getenv("DORIS_TEST_USER"), "root"), Password: os.Getenv("DORIS_TEST_PASSWORD"),
	}}
	if c.Config.HTTP[0] == "" || c.Config.MySQL[0] == "" {
		return nil, errors.New("set both DORIS_TEST_HTTP and DORIS_TEST_MYSQL, or neither")
	}
	dsn := mysql.NewConfig()
	dsn.Net, dsn.Addr, dsn.User, dsn.Passwd = "tcp", c.Config.MySQL[0], c.Config.User, c.Config.Password
	connect := func() (*sql.DB, error) { return sql.Open("mysql", dsn.FormatDSN()) }
	server, err := connect()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	if _, err := server.Exec("CREATE DATABASE " + c.Database); err != nil {
		return nil, err
	}
	dsn.DBName = c.Database
	c.real, err = connect()
	return c, err
}

// Close drops the database. It fails if the stand-in saw a violation.
func (c *Cluster) Close() error {
	if c.real != nil {
		_, err := c.real.Exec("DROP DATABASE " + c.Database + " FORCE")
		return errors.Join(err, c.real.Close())
	}
	c.Double.Close()
	if violations := c.Double.Violations(); len(violations) > 0 {
		return fmt.Errorf("a real cluster would have mishandled: %q", violations)
	}
	return nil
}

// Table names a table of the database.
func (c *Cluster) Table(name string) connector.TableName {
	return connector.TableName{Database: c.Database, Table: name}
}

// Env returns variables for a script: HTTP, MYSQL and DB, and the account as the
// command reads it.
func (c *Cluster) Env() map[string]string {
	return map[string]string{
		"HTTP": strings.Join(c.Config.HTTP, ","), "MYSQL": strings.Join(c.Config.MySQL, ","), "DB": c.Database,
		"DORIS_ETL_USER": c.Config.User, "DORIS_PASSWORD": c.Config.Password,
	}
}

// Query runs a statement in the database. Each cell is nil or a string.
func (c *Cluster) Query(statement string) (result [][]any, err error) {
	if c.real == nil {
		answer, err := c.Double.Query("USE " + c.Database + "; " + statement)
		if err != nil {
			return nil, err
		}
		return answer.Rows, nil
	}
	rows, err := c.real.Query(statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row := make([]any, len(names))
		for i := range row {
			row[i] = new(sql.NullString)
		}
		err = rows.Scan(row...)
		for i, cell := range row {
			row[i], _ = cell.(*sql.NullString).Value() // never fails
		}
		result = append(result, row)
	}
	return result, cmp.Or(err, rows.Err())
}

// Rows is [Cluster.Query] for a statement that must succeed.
func (c *Cluster) Rows(t testing.TB, statement string) [][]any {
	t.Helper()
	rows, err := c.Query(statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	return rows
}

// Want checks the result of a query.
func (c *Cluster) Want(t testing.TB, query string, want ...[]any) {
	t.Helper()
	if diff := gocmp.Diff(want, c.Rows(t, query)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}
