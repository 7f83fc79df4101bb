package doristest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestDefinitionRules(t *testing.T) {
	c := start(t)
	for definition, want := range map[string]string{
		"(a INT, b INT) DUPLICATE KEY(b)":                                             "ordered prefix",
		"(a INT) DUPLICATE KEY(a, b)":                                                 "number of key columns",
		"(a INT, A INT) DUPLICATE KEY(a)":                                             "Duplicate column",
		"(a DOUBLE) DUPLICATE KEY(a)":                                                 "Float or double",
		"(a STRING) DUPLICATE KEY(a)":                                                 "String Type",
		"(a BITMAP) DUPLICATE KEY(a)":                                                 "complex type",
		"(a JSON) DUPLICATE KEY(a)":                                                   "does not support the type json",
		"(a VARCHAR(65534)) DUPLICATE KEY(a)":                                         "1 to 65533",
		"(a CHAR(256)) DUPLICATE KEY(a)":                                              "1 to 255",
		"(a DECIMAL(5,6)) DUPLICATE KEY(a)":                                           "0 to 5",
		"(a DATE(3)) DUPLICATE KEY(a)":                                                "fewer sizes",
		"(order INT) DUPLICATE KEY(order)":                                            "reserved word",
		"(a INT SUM) AGGREGATE KEY(a)":                                                "can not set aggregation",
		"(a INT, b INT) AGGREGATE KEY(a)":                                             "should set aggregation",
		"(a INT, b INT NULL SUM) AGGREGATE KEY(a)":                                    "syntax error",
		"(a INT, b DATE SUM) AGGREGATE KEY(a)":                                        "not compatible",
		"(a INT, b HLL BITMAP_UNION) AGGREGATE KEY(a)":                                "not compatible",
		"(a INT, b HLL HLL_UNION NULL) AGGREGATE KEY(a)":                              "must be not nullable",
		"(a INT, b HLL HLL_UNION DEFAULT '') AGGREGATE KEY(a)":                        "can not set default",
		"(a INT, b INT SUM) DUPLICATE KEY(a)":                                         "should not specify aggregate",
		"(a INT DEFAULT 'x') DUPLICATE KEY(a)":                                        "not a valid int",
		"(a INT, b INT) UNIQUE KEY(a) DISTRIBUTED BY HASH(b)":                         "not key column",
		"(a INT, b INT) UNIQUE KEY(a) DISTRIBUTED BY RANDOM":                          "random distribution",
		"(a DATE) DUPLICATE KEY(a) AUTO PARTITION BY RANGE (a) ()":                    "date_trunc",
		"(a CHAR) DUPLICATE KEY(a) PARTITION BY RANGE (a) ()":                         "cannot be a partition key",
		"(a INT, b INT MAX) AGGREGATE KEY(a) PARTITION BY LIST (b) ()":                "must be a key",
		"(a DATE) DUPLICATE KEY(a) AUTO PARTITION BY RANGE (date_trunc(a, 'day')) ()": "NULL column",
		"(a INT) DUPLICATE KEY(a) PARTITION BY RANGE (a) (PARTITION p VALUES [(1), (5)), PARTITION q VALUES [(4), (9)))": "intersected",
	} {
		c.want("CREATE TABLE dw.x "+definition+oneCopy, "error: "+want)
	}
	c.want("CREATE TABLE dw.x (a INT) DUPLICATE KEY(a)", "error: replication num is 3")
	c.want("CREATE TABLE dw.x (a INT) DUPLICATE KEY(a) PROPERTIES ('dynamic_partition.enable' = 'true')", "error: single-column range")
	c.want("CREATE TABLE x (a INT) DUPLICATE KEY(a)"+oneCopy, "error: No database selected")
	c.want("CREATE TABLE dw.t (a INT) DUPLICATE KEY(a)"+oneCopy, "error: already exists")
	c.want("CREATE TABLE IF NOT EXISTS dw.t (a INT) DUPLICATE KEY(a)"+oneCopy+"; SHOW TABLES FROM dw", "t")
	c.want("USE dw; DROP TABLE t; DROP TABLE IF EXISTS t FORCE; DROP TABLE t", "error: Unknown table 't'")
	c.want("CREATE DATABASE IF NOT EXISTS dw; CREATE DATABASE dw", "error: database exists")
	c.want("DROP DATABASE dw; DROP DATABASE IF EXISTS dw; USE dw", "error: Unknown database")
}

func TestDescribe(t *testing.T) {
	const create = "CREATE TABLE dw.`a``b` (`d` DATE NOT NULL, c VARCHAR(20), n BIGINT SUM DEFAULT '0', u BITMAP BITMAP_UNION %s) " +
		"ENGINE = OLAP AGGREGATE KEY(d, c) AUTO PARTITION BY RANGE (date_trunc(`d`, 'day')) () DISTRIBUTED BY HASH(c) BUCKETS AUTO" +
		oneCopy + "; DESC dw.`a``b` %s"
	start(t).want(fmt.Sprintf(create, "NOT NULL", ""),
		"d date No true NULL |c varchar(20) Yes true NULL |n bigint Yes false 0 SUM|u bitmap No false \x00 BITMAP_UNION")
	startVersion(t, "2.1.7").want(fmt.Sprintf(create, "NULL", "ALL"),
		"a`b AGG_KEYS d DATE DATEV2 No true NULL  true  |  c VARCHAR(20) VARCHAR(20) Yes true NULL  true  |"+
			"  n BIGINT BIGINT Yes false 0 SUM true  |  u bitmap bitmap No false \x00 BITMAP_UNION true  ")
}

func TestTableModels(t *testing.T) {
	const rows = "(1, 5, 5, 5, 5, 5), (1, 7, 7, 7, 7, 7), (2, NULL, NULL, NULL, NULL, NULL), (1, NULL, NULL, NULL, NULL, NULL)"
	const nulls = " NULL NULL NULL NULL NULL"
	for definition, want := range map[string]string{
		"(k INT, a INT SUM, b INT MIN, c INT MAX, d INT REPLACE, e INT REPLACE_IF_NOT_NULL) AGGREGATE": "1 12 5 7 NULL 7|2" + nulls,
		"(k INT, a INT, b INT, c INT, d INT, e INT) UNIQUE":                                            "1" + nulls + "|2" + nulls,
		"(k INT, a INT, b INT, c INT, d INT, e INT) DUPLICATE":                                         "1 5 5 5 5 5|1 7 7 7 7 7|1" + nulls + "|2" + nulls,
	} {
		start(t).want("USE dw; CREATE TABLE m "+definition+" KEY(k) DISTRIBUTED BY HASH(k)"+oneCopy+
			"; INSERT INTO m VALUES "+rows+"; SELECT * FROM m ORDER BY k", want)
	}
	c := start(t)
	c.want("INSERT INTO dw.t (k, n) VALUES ('a', 2147483647), ('a', 1)", "")
	c.wantRows("a -2147483648")
	c.wantViolation("overflows")
}

func TestPartitionsFilterRows(t *testing.T) {
	for clause, admitted := range map[string]string{
		"PARTITION BY RANGE (k) (PARTITION p VALUES LESS THAN (1), PARTITION q VALUES [('2'), ('4')))":  "023",
		"PARTITION BY RANGE (k) (PARTITION p VALUES [(2), (3)), PARTITION q VALUES LESS THAN MAXVALUE)": "234",
		"PARTITION BY LIST (k) (PARTITION p VALUES IN (1, 3), PARTITION q VALUES IN ((4)))":             "134",
		"AUTO PARTITION BY LIST (k) ()": "01234",
	} {
		c := start(t)
		c.want("CREATE TABLE dw.p (k INT) DUPLICATE KEY(k) "+clause+oneCopy, "")
		for _, k := range "01234" {
			if err := c.Exec("INSERT INTO dw.p VALUES (" + string(k) + ")"); (err == nil) != strings.ContainsRune(admitted, k) {
				t.Errorf("%s: inserting %c: %v", clause, k, err)
			}
		}
	}
}

func TestStoredValues(t *testing.T) {
	const filtered = "error: Insert has filtered data in strict mode"
	for _, test := range []struct{ typ, literal, want, violation string }{
		{"BOOLEAN", "'TRUE'", "1", ""},
		{"TINYINT", "-128", "-128", ""},
		{"TINYINT", "128", filtered, ""},
		{"SMALLINT", "'010'", "10", ""},
		{"INT", "'0x10'", filtered, ""},
		{"INT", "-1.9", "-1", "stored as -1"},
		{"BIGINT", "9223372036854775808", filtered, ""},
		{"LARGEINT", "-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728", ""},
		{"LARGEINT", "'018446744073709551615'", "18446744073709551615", ""},
		{"FLOAT", "0.1", "0.1", ""},
		{"FLOAT", "16777215", "1.677722e+07", ""},
		{"DOUBLE", "0.30000000000000004", "0.3", ""},
		{"DOUBLE", "CAST(0.1 AS FLOAT)", "0.1000000014901161", ""},
		{"STRING", "CAST(CAST(16777215 AS FLOAT) AS STRING)", "1.677722e+07", ""},
		{"DOUBLE", "1.5e300", "1.5e+300", ""},
		{"DOUBLE", "'-inf'", "-Infinity", ""},
		{"DECIMAL(4,2)", "-0.5", "-0.50", ""},
		{"DECIMAL(4,2)", "1.005", "1.01", "stored as 1.01"},
		{"DECIMAL(4,2)", "99.999", filtered, ""},
		{"DATE", "'0001-01-01'", "0001-01-01", ""},
		{"DATE", "'2026-02-30'", filtered, ""},
		{"DATE", "'1969-12-31 23:00:00'", "1969-12-31", "stored as"},
		{"DATETIME", "'2026-01-19'", "2026-01-19 00:00:00", ""},
		{"DATETIME(6)", "'2026-01-19 01:02:03.45'", "2026-01-19 01:02:03.450000", ""},
		{"DATETIME(1)", "'2026-01-19 23:59:59.96'", "2026-01-20 00:00:00.0", "stored as"},
		{"CHAR(2)", "'abc'", "ab", "is cut"},
		{"VARCHAR(2)", "'éé'", filtered, ""},
		{"VARCHAR(9)", "from_base64('/wA=')", "\xff\x00", ""},
		{"VARCHAR(9)", "from_base64('a')", "NULL", "gives NULL"},
		{"VARCHAR(9)", "'\xff'", "\ufffd", "not valid UTF-8"},
		{"STRING", `'''\'\\\n\0\Z\%\q"; --'`, "''\\\n\x00\x1a\\%q\"; --", ""},
		{"BITMAP", "to_bitmap(-1)", "NULL", "empty bitmap"},
		{"HLL", "'AA=='", "error: hll_from_base64", "is given text"},
	} {
		t.Run(test.typ, func(t *testing.T) {
			c := start(t)
			c.want("USE dw; CREATE TABLE v (k INT, v "+test.typ+") DUPLICATE KEY(k)"+oneCopy, "")
			c.want("USE dw; INSERT INTO v VALUES (1, "+test.literal+"); SELECT v FROM v", test.want)
			c.wantViolation(test.violation)
		})
	}
}

func TestSessionVariables(t *testing.T) {
	c := start(t)
	c.want("SET NAMES utf8mb4, SESSION time_zone = '+08:00', @@session.insert_timeout = 5, group_commit = off_mode;"+
		"SELECT @@time_zone, @@insert_timeout", "+08:00 5")
	c.want("SET colour = 1", "error: Unknown system variable")
	c.want("SET enable_insert_strict = 2", "error: can't be set")
	c.want("SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "error: does not support")
	c.want("SET enable_insert_value_auto_cast = false; INSERT INTO dw.t (k) VALUES ('abcde')", "error: filtered data")
	c.want("SET return_object_data_as_binary = ON; SELECT hll_empty(), to_bitmap(7)", "\x00 \x05\x01\x07\x00\x00\x00\x00\x00\x00\x00")
	c.wantViolation("")
	c.want("SET group_commit = 'sync_mode'; INSERT INTO dw.t WITH LABEL l (k) VALUES ('a'); SHOW TRANSACTION FROM dw WHERE label = 'l'", "error: does not exist")
	c.wantViolation("group_commit")
	c.want("SET enable_insert_strict = false; INSERT INTO dw.t (k) VALUES (NULL)", "")
	c.wantViolation("dropped rows")
}

func TestShowTransaction(t *testing.T) {
	c := start(t)
	c.want("SHOW TRANSACTION FROM dw WHERE label = 'l'", "error: transaction with label l does not exist")
	c.want("INSERT INTO dw.t WITH LABEL 'l' (k) VALUES ('a')", "error: syntax error")
	c.want("INSERT INTO dw.t WITH LABEL l (k) VALUES ('a', 1)", "error: Column count")
	c.want("INSERT INTO dw.t WITH LABEL l (k) VALUES ('a')", "")
	for _, condition := range []string{"label = 'l'", "id = 1001"} {
		result := must(c.Query("SHOW TRANSACTION FROM `dw` WHERE " + condition))
		row := reply{}
		for i, name := range result.Columns {
			row[name] = result.Rows[0][i]
		}
		row.want(t, "TransactionId", "1001", "Label", "l", "TransactionStatus", "VISIBLE", "ErrMsg", "")
	}
}

const visits = `USE dw;
	CREATE TABLE v (dt DATE, page VARCHAR(9), u BITMAP BITMAP_UNION, h HLL HLL_UNION, pv INT SUM) AGGREGATE KEY(dt, page)` + oneCopy + `;
	INSERT INTO v VALUES
		('2026-01-19', 'a',  bitmap_from_string('1,2'),   hll_hash(1), 10),
		('2026-01-19', 'b',  bitmap_from_string('2,3'),   hll_hash(2), 9),
		('2026-01-20', 'a',  bitmap_from_string('2,3,4'), hll_hash(1), NULL),
		('2026-01-20', NULL, bitmap_from_string('2'),     hll_hash(1), 1)`

var queries = map[string]string{
	"SELECT dt, bitmap_union_count(u) uv, hll_union_agg(h), sum(pv) FROM v GROUP BY dt ORDER BY dt DESC":      "2026-01-20 3 1 1|2026-01-19 3 2 19",
	"SELECT page p, count(*), count(pv) FROM v GROUP BY p ORDER BY 2 DESC, p LIMIT 2":                         "a 2 1|NULL 1 1",
	"SELECT page FROM v GROUP BY 1 ORDER BY max(pv)":                                                          "NULL|b|a",
	"SELECT intersect_count(u, dt, '2026-01-19', '2026-01-20') FROM v":                                        "2",
	"SELECT intersect_count(u, dt, '2026-01-19', '2026-01-21') FROM v":                                        "0",
	"SELECT bitmap_to_string(bitmap_intersect(u)), bitmap_to_string(bitmap_union(u)) FROM v":                  "2 1,2,3,4",
	"SELECT min(page), max(dt), hll_cardinality(hll_union(h)) FROM v":                                         "a 2026-01-20 2",
	"SELECT count(*), sum(pv), bitmap_union_count(u) FROM v WHERE false":                                      "0 NULL 0",
	"SELECT pv FROM v WHERE dt < '2026-01-19 00:00:01' AND page IN ('b', 'c') OR page IS NULL":                "9|1",
	"SELECT pv FROM v WHERE pv NOT IN (9, NULL) OR NOT (pv <= '9.5')":                                         "10",
	"SELECT 1.50, -2, 1e3, NULL = NULL, NULL <=> NULL, ifnull(NULL, 'x'), to_base64('a'), hex('\n') /* */":    "1.50 -2 1000 NULL 1 x YQ== 0A",
	"SELECT bitmap_count(bitmap_and(to_bitmap(1), to_bitmap(1))), bitmap_count(NULL), length('é')":            "1 0 2",
	"SELECT bitmap_to_string(bitmap_xor(bitmap_or(u, NULL), bitmap_and_not(u, to_bitmap(1)))) FROM v LIMIT 1": "1",
	"SELECT " + strings.Repeat("(", 60) + "1" + strings.Repeat(" IN (0, 1))", 60):                             "1",

	"SELECT DISTINCT page FROM v WHERE page LIKE '_' ORDER BY 1 DESC":                                                                        "b|a",
	"SELECT count(DISTINCT page), count(DISTINCT u), count(DISTINCT h) FROM v":                                                               "2 4 2",
	"SELECT page, sum(pv) pv FROM v GROUP BY page HAVING pv > 1 AND max(pv) < 10":                                                            "b 9",
	"SELECT pv FROM v WHERE pv BETWEEN 1 AND 10 ORDER BY pv LIMIT 1 OFFSET 1":                                                                "9",
	"SELECT x.pv, 1 + 2 * 3, -7 DIV 2, -7 % 2, 1 DIV 0 FROM v x ORDER BY x.pv LIMIT 2, 1":                                                    "9 7 -3 -1 NULL",
	"SELECT pv FROM v WHERE dt IN ('2026-01-20', NULL) AND pv IN (1.0, 2)":                                                                   "1",
	`SELECT 'a%c' LIKE 'a\%_', 'abc' LIKE 'a\%_', 'abab' LIKE '%a_', 'é' NOT LIKE '_', '' LIKE '%%'`:                                         "1 0 1 0 1",
	"SELECT concat(database(), '@', now()), to_date('2026-01-19 01:02:03'), version()":                                                       "dw@2026-01-19 12:00:00 2026-01-19 5.7.99",
	"SELECT max(n) FROM (SELECT dt, sum(pv) n FROM v GROUP BY dt) s":                                                                         "19",
	"SELECT a.page, bitmap_count(bitmap_and(a.u, b.u)) FROM v a JOIN v b ON b.page = a.page AND a.dt < b.dt":                                 "a 1",
	"SELECT a.pv, b.pv FROM v a LEFT JOIN v b ON a.pv = b.pv + 1 ORDER BY 1":                                                                 "NULL NULL|1 NULL|9 NULL|10 9",
	"SELECT a.pv FROM v a LEFT ANTI JOIN v b ON a.page = b.page":                                                                             "1",
	"SELECT count(*) FROM v a CROSS JOIN v b WHERE bitmap_contains(a.u, 1)":                                                                  "4",
	"SELECT id, count(*) FROM v LATERAL VIEW explode_bitmap(u) m AS id GROUP BY id ORDER BY id":                                              "1 1|2 4|3 2|4 1",
	"SELECT table_name FROM information_schema.tables WHERE table_schema = 'dw'":                                                             "t|v",
	"SELECT column_name, data_type, column_key, extra FROM information_schema.columns WHERE table_name = 'v' AND ordinal_position IN (1, 3)": "dt date AGG |u bitmap  ",
	"SET sql_select_limit = 1; SELECT page FROM v":                                                                                           "a",
	"SET default_order_by_limit = 1; SELECT pv FROM v ORDER BY pv DESC":                                                                      "10",
	"SHOW TABLES LIKE 'v%'": "v",
	"SELECT 1e-1 + 2e-1 - CAST(CAST(1e-1 + 2e-1 AS STRING) AS DOUBLE), 9223372036854775807 + 1": "5.551115123125783e-17 -9223372036854775808",
	"SELECT 'a' IN ('a') FROM v GROUP BY 'a'":                                                   "1",
	"SHOW DATABASES": "dw",

	"SELECT pv FROM v a JOIN v b ON true":             "error: ambiguous",
	"SELECT page, sum(pv) FROM v":                     "error: GROUP BY",
	"SELECT pv FROM v ORDER BY u":                     "error: specific functions",
	"SELECT pv FROM v WHERE u = u":                    "error: cannot compare",
	"SELECT bitmap_count(h) FROM v":                   "error: function signature",
	"SELECT sum(sum(pv)) FROM v":                      "error: does not support",
	"SELECT nothing FROM v":                           "error: Unknown column 'nothing'",
	"SELECT pv FROM v UNION SELECT 1":                 "error: does not support",
	"DELETE FROM v":                                   "error: does not support",
	"SELECT 'open":                                    "error: no closing",
	"SELECT " + strings.Repeat("(", 300) + "1 nested": "error: nested more than",
}

func TestSelect(t *testing.T) {
	c := start(t)
	c.want(visits, "")
	for query, want := range queries {
		c.want("USE dw; "+query, want)
	}
	c.want("SELECT bitmap_to_string(u) FROM dw.v", "1,2|2,3|2,3,4|2") // no query changed what is stored
	if got := fmt.Sprint(must(c.Query("SELECT `dt`, max( pv ), 1 AS `a b` FROM dw.v GROUP BY dt")).Columns); got != "[dt max( pv ) a b]" {
		t.Errorf("columns %s", got)
	}
}

func TestOrthogonalCounts(t *testing.T) {
	c := start(t)
	c.want(`USE dw; CREATE TABLE o (tag VARCHAR(3), hid INT, u BITMAP BITMAP_UNION) DISTRIBUTED BY HASH(hid)`+oneCopy+`;
		INSERT INTO o VALUES ('a', 0, bitmap_from_string('1,2')), ('a', 1, bitmap_from_string('11,12')),
			('b', 0, bitmap_from_string('2,3')), ('b', 1, to_bitmap(11)), ('c-d', 1, bitmap_from_string('11,13'))`, "")
	const counts = `SELECT orthogonal_bitmap_union_count(u), orthogonal_bitmap_intersect_count(u, tag, 'a', 'b'),
		orthogonal_bitmap_expr_calculate_count(u, tag, 'a | b - (c\\-d & a)') FROM dw.o`
	c.want(counts, "6 2 4")
	c.want("SELECT orthogonal_bitmap_expr_calculate_count(u, tag, '(a|') FROM dw.o", "error: not well formed")
	c.wantViolation("")
	c.want("INSERT INTO dw.o VALUES ('z', 2, to_bitmap(1));"+counts, "7 2 4")
	c.wantViolation("union_count miscounts")
}

func TestAutoIncrement(t *testing.T) {
	c := start(t)
	c.want(`USE dw; CREATE TABLE d (k VARCHAR(4), id BIGINT NOT NULL AUTO_INCREMENT(100)) UNIQUE KEY(k) DISTRIBUTED BY HASH(k)`+oneCopy+`;
		INSERT INTO d (k) VALUES ('a'), ('b'); INSERT INTO t (k) VALUES ('b'), ('c');
		INSERT INTO d (k) SELECT t.k FROM t LEFT ANTI JOIN d ON t.k = d.k;
		SET enable_unique_key_partial_update = true; INSERT INTO d (k) VALUES ('a')`, "")
	must(send(http.MethodPut, c.BackendURL()+"/api/dw/d/_stream_load", "b", headers{"columns": "k", "partial_columns": "true"})).want(t, "Status", "Success")
	c.want("SELECT k, id FROM dw.d ORDER BY k", "a 101|b 100|c 109")
	c.wantViolation("")
	c.want("INSERT INTO dw.d (k) VALUES ('a'); SELECT count(*) FROM dw.d WHERE id = 101", "0")
	c.wantViolation("new AUTO_INCREMENT value")
	c.wantColumns("DESC dw.d", "Extra", "|NONE,AUTO_INCREMENT")
	c.want("CREATE TABLE dw.x (k BIGINT NOT NULL AUTO_INCREMENT) AGGREGATE KEY(k)"+oneCopy, "error: only supported in duplicate")
	c.load("a", headers{"columns": "k", "partial_columns": "true"}).want(t, "Message", "Only unique key…")
}

func TestCurrentTimestamp(t *testing.T) {
	c := start(t)
	const insert = "INSERT INTO dw.log WITH LABEL %s (k) VALUES ('a');"
	c.want("CREATE TABLE dw.log (k CHAR, at DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)) DUPLICATE KEY(k)"+oneCopy+";"+
		fmt.Sprintf(insert+insert, "one", "two")+"SELECT at FROM dw.log", "2026-01-19 12:00:00.000000|2026-01-19 12:00:00.000001")
	c.want(fmt.Sprintf(insert, "one"), "error: already been used") // and no violation, though the time differs
}

func TestRollupsAndColumns(t *testing.T) {
	c := start(t)
	c.want("ALTER TABLE dw.t ADD ROLLUP r (k, b)", "")
	c.wantColumns("DESC dw.t ALL", "IndexName Field", "t k| n| b| h| |r k| b")
	c.wantColumns("CREATE TABLE dw.a LIKE dw.t; DESC dw.a ALL", "Field", "k|n|b|h")
	c.wantColumns("CREATE TABLE dw.b LIKE dw.t WITH ROLLUP; DESC dw.b ALL", "Field", "k|n|b|h||k|b")
	c.wantColumns("DESC dw.t", "Field", "k|n|b|h")
	c.wantColumns("SHOW FULL COLUMNS FROM t FROM dw", "Field Null Key Extra", "k NO YES |n YES NO SUM|b NO NO BITMAP_UNION|h NO NO HLL_UNION")
}

func TestInferredKeys(t *testing.T) {
	for definition, want := range map[string]string{
		"(a INT, b VARCHAR(9), c INT)" + oneCopy: "true|true|false",
		"(a INT, b DOUBLE)" + oneCopy:            "true|false",
		"(a INT, b INT, c INT SUM)" + oneCopy:    "true|true|false",
		"(a DOUBLE) PROPERTIES ('replication_num' = '1', 'enable_duplicate_without_keys_by_default' = 'true')": "false",
	} {
		start(t).wantColumns("CREATE TABLE dw.x "+definition+"; DESC dw.x", "Key", want)
	}
}

func TestBegin(t *testing.T) {
	c := start(t)
	c.want("BEGIN WITH LABEL l; INSERT INTO dw.t (k, n) VALUES ('a', 1); INSERT INTO dw.t (k, n) VALUES ('a', 2); COMMIT", "")
	c.want("BEGIN; INSERT INTO dw.t (k, n) VALUES ('a', 4); ROLLBACK", "")
	c.want("BEGIN WITH LABEL l; COMMIT", "")
	c.want("BEGIN WITH LABEL l; INSERT INTO dw.t (k) VALUES ('a')", "error: already been used")
	c.want("BEGIN; INSERT INTO dw.t (k, b) VALUES ('a', to_bitmap(1))", "error: do not support non-literal expr")
	c.want("BEGIN; SELECT 1", "error: This is in a transaction")
	c.want("BEGIN; INSERT INTO dw.t (k, n) VALUES ('a', 8)", "")
	c.wantStates("VISIBLE ABORTED ABORTED")
	c.wantRows("a 3")
	c.want("INSERT INTO dw.t WITH LABEL m (k) VALUES ('b'); SHOW LAST INSERT", "1004 m dw t VISIBLE 1 0")
}

func TestJunkAfterAnHLL(t *testing.T) {
	const sparse = "hll_from_base64('AgEAAAAFAAM=')" // one register, in 8 bytes
	for version, want := range map[string]string{"3.0.3": "16385", "4.0.0": "8"} {
		c := startVersion(t, version)
		c.want("SELECT length(from_base64(hll_to_base64("+sparse+")))", want)
		if raw := must(c.Query("SET return_object_data_as_binary = true; SELECT " + sparse)).Rows[0][0].(string); len(raw) != 16385 {
			t.Errorf("%s: the raw value has %d bytes", version, len(raw))
		}
	}
}
