package doristest_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

// open connects to the database dw, with the driver's parameters as given.
func (c *cluster) open(parameters string) *sql.DB {
	return c.openAs(user+":"+password, "dw?"+parameters)
}

func (c *cluster) openAs(account, path string) *sql.DB {
	config := must(mysql.ParseDSN(account + "@tcp(" + c.MySQLAddr() + ")/" + path))
	return c.connect(config)
}

// dialMySQL connects to a frontend through memory.
func (c *cluster) dialMySQL(frontend int) *sql.DB {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.DBName = user, password, "dw"
	config.Addr, config.DialFunc = c.Frontend(frontend).MySQLAddr(), c.Dial
	return c.connect(config)
}

func (c *cluster) connect(config *mysql.Config) *sql.DB {
	config.Logger = &mysql.NopLogger{}
	db := sql.OpenDB(must(mysql.NewConnector(config)))
	c.t.Cleanup(func() { db.Close() })
	return db
}

func wantCode(t *testing.T, err error, code uint16, part string) {
	t.Helper()
	if e, ok := errors.AsType[*mysql.MySQLError](err); !ok || e.Number != code || !strings.Contains(e.Message, part) {
		t.Errorf("error %v, want %d with %q", err, code, part)
	}
}

func TestLogin(t *testing.T) {
	c := start(t)
	must(0, c.open("charset=utf8mb4&maxAllowedPacket=0&time_zone=%27UTC%27").Ping())
	wantCode(t, c.openAs(user+":wrong", "").Ping(), 1045, "Access denied")
	wantCode(t, c.openAs(user, "").Ping(), 1045, "using password: NO")
	wantCode(t, c.openAs("root:"+password, "").Ping(), 1045, "'root@")
	wantCode(t, c.openAs(user+":"+password, "other").Ping(), 1049, "Unknown database")
	if err := c.open("tls=true").Ping(); !errors.Is(err, mysql.ErrNoTLS) {
		t.Errorf("with TLS: %v", err)
	}
}

// The driver hides the greeting and the text of an OK packet.
func TestRawPackets(t *testing.T) {
	c := must(doristest.Start(doristest.Options{}))
	defer c.Close()
	conn := must(net.Dial("tcp", c.MySQLAddr()))
	defer conn.Close()
	exchange := func(sequence byte, message string) []byte {
		if message != "" {
			must(conn.Write(append([]byte{byte(len(message)), 0, 0, sequence}, message...)))
		}
		var header [4]byte
		must(io.ReadFull(conn, header[:]))
		payload := make([]byte, header[0])
		must(io.ReadFull(conn, payload))
		return payload
	}
	check := func(got []byte, want string) {
		t.Helper()
		if !bytes.HasPrefix(got, []byte(want)) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	greeting := exchange(0, "")
	check(greeting, "\x0a5.7.99\x00")
	check(greeting[21:], "\x8c\x82\x21\x00\x00\x08\x00") // capabilities, character set, status, capabilities
	check(greeting[52:], "mysql_native_password\x00")
	check(exchange(1, "\x00\x82\x08\x00"+strings.Repeat("\x00", 28)+"root\x00\x00caching_sha2_password\x00"), "\xfemysql_native_password")
	must(conn.Write([]byte{0, 0, 0, 3}))
	check(exchange(0, ""), "\x00")

	check(exchange(0, "\x03CREATE DATABASE d; CREATE TABLE d.t (k INT NOT NULL) DUPLICATE KEY(k)"+oneCopy), "\x00")
	check(exchange(0, "\x02d"), "\x00")
	check(exchange(0, "\x03SET enable_insert_strict = false; INSERT INTO t WITH LABEL l VALUES (1), (2), (NULL)"),
		"\x00\x02\x00\x00\x00\x01\x00\x31{'label':'l', 'status':'VISIBLE', 'txnId':'1001'}")
	check(exchange(0, "\x18\x01\x00\x00\x00"), "\xff\x17\x04#08S01") // long data: error 1047
}

func TestInsertOverTheWire(t *testing.T) {
	c := start(t)
	db := c.open("parseTime=true")
	const insert = "INSERT INTO `t` WITH LABEL `a-1` (`k`,`n`,`b`) VALUES ('a', 1, bitmap_from_base64('AQcAAAA=')), ('a', 2, to_bitmap(8))"
	if n := must(must(db.Exec(insert)).RowsAffected()); n != 2 {
		t.Errorf("%d rows affected", n)
	}
	_, err := db.Exec(insert)
	wantCode(t, err, 1105, "begin transaction failed. errCode = 2, detailMessage = Label [a-1] has already been used")

	var n, members, sketch any
	var day time.Time
	must(0, db.QueryRow("SELECT n, bitmap_count(b), b, CAST('2026-01-19' AS DATE) FROM t").Scan(&n, &members, &sketch, &day))
	if n != int64(3) || members != int64(2) || sketch != nil || day.Day() != 19 {
		t.Errorf("read %#v, %#v, %#v, %v", n, members, sketch, day)
	}

	const retry = "INSERT INTO t WITH LABEL again (k, n) VALUES ('b', 1)"
	c.Inject(doristest.Fault{At: doristest.BeforeBegin, Message: "busy"}, doristest.Fault{At: doristest.BeforeCommit}, doristest.Fault{At: doristest.AfterCommit})
	for _, want := range []string{"busy", "invalid connection", "invalid connection", "status [VISIBLE]"} {
		_, err := db.Exec(retry)
		wantError(t, err, want)
	}
	c.wantStates("VISIBLE ABORTED VISIBLE")
	c.wantRows("a 3|b 1")
}

func TestLongMessages(t *testing.T) {
	db := start(t).open("")
	const packet = 1<<24 - 1
	for _, size := range []int{251, 1 << 16, packet - len("\x03SELECT '' x"), packet - 4, packet + 1} {
		var got string
		want := strings.Repeat("x", size)
		if err := db.QueryRow("SELECT '" + want + "' x").Scan(&got); err != nil || got != want {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
}

func TestDriverTraps(t *testing.T) {
	c := start(t)
	_, err := c.open("").Exec("INSERT INTO t (k) VALUES (?)", "a")
	wantCode(t, err, 1105, "prepared")
	c.wantViolation("prepared")
	_, err = c.open("interpolateParams=true").Exec("INSERT INTO t (k) VALUES (?)", []byte("a"))
	wantCode(t, err, 1105, "_binary")
	c.wantViolation("_binary")
	_, err = c.open("").Begin()
	wantCode(t, err, 1105, "START TRANSACTION")
	c.wantViolation("START TRANSACTION")
	c.wantStates("")
}

func TestColumnTypes(t *testing.T) {
	c := start(t)
	c.want("CREATE TABLE dw.x (a SMALLINT, b DECIMAL(9,2), c LARGEINT, d DATETIME(3), e FLOAT, f STRING) DUPLICATE KEY(a)"+oneCopy, "")
	rows := must(c.open("").Query("SELECT * FROM x"))
	defer rows.Close()
	types := must(rows.ColumnTypes())
	var got []any
	for _, column := range types {
		got = append(got, column.DatabaseTypeName())
	}
	precision, scale, _ := types[1].DecimalSize()
	if got := fmt.Sprint(got, precision, scale, rows.Err()); got != "[SMALLINT DECIMAL CHAR DATETIME FLOAT TEXT] 9 2 <nil>" {
		t.Error(got)
	}
}

func TestGlobalGroupCommit(t *testing.T) {
	c := start(t)
	c.want("SET GLOBAL group_commit = async_mode", "")
	const insert = "INSERT INTO t WITH LABEL l (k, n) VALUES ('a', 1)"
	must(c.open("group_commit=off_mode").Exec(insert))
	c.wantViolation("")
	must(c.open("").Exec(insert))
	c.wantViolation("group_commit")
	c.wantRows("a 2")
}
