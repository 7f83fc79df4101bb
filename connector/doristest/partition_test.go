package doristest_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

const (
	daily = `USE dw; CREATE TABLE p (dt DATE NOT NULL, n INT SUM) AGGREGATE KEY(dt) `
	days  = `PARTITION BY RANGE (dt) (PARTITION old VALUES LESS THAN ('2026-01-19'), PARTITION mon VALUES [('2026-01-19'), ('2026-01-20')))`
	stage = `ALTER TABLE dw.p ADD TEMPORARY PARTITION tp VALUES [('2026-01-19'), ('2026-01-20'))`
	swap  = `ALTER TABLE dw.p REPLACE PARTITION (mon) WITH TEMPORARY PARTITION (tp)`
)

func startDays(t *testing.T) *cluster {
	c := start(t)
	c.want(daily+days+" DISTRIBUTED BY HASH(dt) BUCKETS 3"+oneCopy+"; INSERT INTO p VALUES ('2026-01-01', 1), ('2026-01-19', 2)", "")
	return c
}

func (c *cluster) loadDays(body string, h headers) reply {
	return must(send(http.MethodPut, c.BackendURL()+"/api/dw/p/_stream_load", body, h))
}

func (c *cluster) wantDays(want string) {
	c.t.Helper()
	c.want("SELECT * FROM dw.p ORDER BY dt", want)
}

func (c *cluster) wantPartitions(titles, want string) {
	c.t.Helper()
	c.wantColumns("SHOW PARTITIONS FROM dw.p", titles, want)
}

func TestReplacePartition(t *testing.T) {
	c := startDays(t)
	c.want(stage+` ("replication_allocation" = "tag.location.default: 1") DISTRIBUTED BY HASH(dt) BUCKETS 5`, "")
	c.want(stage, "error: Duplicate partition name tp")
	into := headers{"temporary_partitions": "tp"}
	outside := c.loadDays("2026-01-18\t5", into)
	must(send(http.MethodGet, outside["ErrorURL"].(string), "", nil)).want(t, "body", "no partition for this tuple. tuple=2026-01-18…")
	c.loadDays("2026-01-19\t5", into).want(t, "Status", "Success")
	c.want("INSERT INTO dw.p TEMPORARY PARTITION (tp) VALUES ('2026-01-19', 5); SELECT n FROM dw.p TEMPORARY PARTITION (tp)", "10")
	c.want("SELECT n FROM dw.p PARTITION (tp)", "error: Partition: tp is not exists")
	c.wantDays("2026-01-01 1|2026-01-19 2")

	id := must(c.Query("SHOW TEMPORARY PARTITIONS FROM dw.p")).Rows[0][0].(string)
	c.want(swap, "")
	c.want(swap, "error: Temp partition[tp] does not exist")
	c.wantDays("2026-01-01 1|2026-01-19 10")
	c.wantColumns("SHOW PARTITIONS FROM dw.p WHERE PartitionName = 'mon'", "PartitionId VisibleVersion Buckets", id+" 3 5")
	c.want("SHOW TEMPORARY PARTITIONS FROM dw.p", "")
}

func TestAlterRules(t *testing.T) {
	const wide = "ADD TEMPORARY PARTITION w VALUES [('0000-01-01'), ('2026-01-20')); ALTER TABLE p "
	for alter, want := range map[string]string{
		"ADD PARTITION x VALUES LESS THAN ('2026-02-01')":                                                                                     "old|mon|x",
		"ADD PARTITION IF NOT EXISTS mon VALUES LESS THAN (MAXVALUE)":                                                                         "old|mon",
		"DROP PARTITION old; ALTER TABLE p DROP PARTITION IF EXISTS old":                                                                      "mon",
		wide + "REPLACE PARTITION (mon, old) WITH TEMPORARY PARTITION (w)":                                                                    "w",
		wide + "DROP PARTITION old; ALTER TABLE p REPLACE PARTITION (mon) WITH TEMPORARY PARTITION (w) PROPERTIES ('strict_range' = 'false')": "mon",

		wide + "REPLACE PARTITION (mon) WITH TEMPORARY PARTITION (w)":                                       "error: 2 range lists",
		wide + "REPLACE PARTITION (mon) WITH TEMPORARY PARTITION (w) PROPERTIES ('strict_range' = 'false')": "error: conflicts with existing range",
		wide + "REPLACE PARTITION (tue) WITH TEMPORARY PARTITION (w)":                                       "error: Partition[tue] does not exist",
		wide + "DROP PARTITION w":                                             "error: Error in list of partitions",
		"ADD PARTITION x VALUES [('2026-01-10'), ('2026-01-11'))":             "error: is intersected",
		"ADD PARTITION x VALUES [('2026-03-01'), ('2026-03-01'))":             "error: must smaller",
		"ADD PARTITION x VALUES IN ('2026-03-01')":                            "error: Range partition expected",
		"ADD PARTITION `_x` VALUES LESS THAN MAXVALUE":                        "error: Incorrect partition name",
		"ADD PARTITION x VALUES LESS THAN MAXVALUE DISTRIBUTED BY RANDOM":     "error: different distribution",
		"ADD PARTITION x VALUES LESS THAN MAXVALUE ('replication_num' = '2')": "error: available backend num is 1",
		"RENAME q; ALTER TABLE t ADD PARTITION x VALUES LESS THAN (1)":        "error: Not a partitioned table",
		"REPLACE WITH TABLE t PROPERTIES ('swop' = 'false')":                  "error: Unknown properties",
	} {
		if c := startDays(t); want[0] == 'e' {
			c.want("USE dw; ALTER TABLE p "+alter, want)
		} else {
			c.wantColumns("USE dw; ALTER TABLE p "+alter+"; SHOW PARTITIONS FROM p", "PartitionName", want)
		}
	}
}

func TestReplaceDoesNotWaitForLoads(t *testing.T) {
	c := startDays(t)
	c.want(stage, "")
	release := c.HoldPublish()
	c.want("INSERT INTO dw.p TEMPORARY PARTITION tp VALUES ('2026-01-19', 5); INSERT INTO dw.p WITH LABEL late VALUES ('2026-01-19', 7)", "")
	for _, drop := range []string{"DROP TABLE dw.p", "DROP DATABASE dw", "ALTER TABLE dw.p DROP PARTITION mon"} {
		c.want(drop, "error: in the COMMITTED state")
	}
	c.want(swap, "")
	c.wantViolation("still COMMITTED")
	c.wantDays("2026-01-01 1")
	release()
	c.wantViolation("under load late")
	c.wantDays("2026-01-01 1|2026-01-19 5")
}

func TestReplaceTable(t *testing.T) {
	c := startDays(t)
	const replace = "ALTER TABLE dw.p REPLACE WITH TABLE s"
	c.want(stage+"; CREATE TABLE dw.s LIKE dw.p; SHOW TEMPORARY PARTITIONS FROM dw.s", "")
	c.want("INSERT INTO dw.s PARTITION (mon) VALUES ('2026-01-19', 9);"+replace, "")
	c.wantDays("2026-01-19 9")
	c.want(replace, "")
	c.wantDays("2026-01-01 1|2026-01-19 2")
	c.want(replace+" PROPERTIES ('swap' = 'false'); SHOW TABLES FROM dw", "p|t")
	c.want(replace, "error: unknown table")
	c.wantDays("2026-01-19 9")
}

func TestTruncate(t *testing.T) {
	c := startDays(t)
	before := must(c.Query("SHOW PARTITIONS FROM dw.p")).Rows
	c.want(stage+"; TRUNCATE TABLE dw.p PARTITION (mon)", "")
	c.wantDays("2026-01-01 1")
	if after := must(c.Query("SHOW PARTITIONS FROM dw.p")).Rows; after[0][0] != before[0][0] || after[1][0] == before[1][0] {
		t.Errorf("partitions went from %v to %v", before, after)
	}
	c.want("TRUNCATE TABLE dw.p; SHOW TEMPORARY PARTITIONS FROM dw.p", "")
	c.wantPartitions("PartitionName VisibleVersion", "old 1|mon 1")
}

func TestShownPartitions(t *testing.T) {
	c := startDays(t)
	c.wantPartitions("PartitionKey Range", "dt [types: [DATEV2]; keys: [0000-01-01]; ..types: [DATEV2]; keys: [2026-01-19]; )|"+
		"dt [types: [DATEV2]; keys: [2026-01-19]; ..types: [DATEV2]; keys: [2026-01-20]; )")
	c.want("SHOW CREATE TABLE dw.p", "p CREATE TABLE `p` (\n  `dt` date NOT NULL,\n  `n` int SUM NULL\n) ENGINE=OLAP\nAGGREGATE KEY(`dt`)\n"+
		"PARTITION BY RANGE(`dt`)\n(PARTITION old VALUES [('0000-01-01'), ('2026-01-19')),\nPARTITION mon VALUES [('2026-01-19'), ('2026-01-20')))\n"+
		"DISTRIBUTED BY HASH(`dt`) BUCKETS 3\nPROPERTIES (\n\"replication_allocation\" = \"tag.location.default: 1\"\n);")
	c.wantColumns("SHOW PARTITIONS FROM dw.t", "PartitionName PartitionKey Range", "t  ")

	c.want(`USE dw; DROP TABLE p; CREATE TABLE p (city VARCHAR(20)) PARTITION BY LIST (city)
		(PARTITION us VALUES IN ('New York', 'San Francisco'), PARTITION rest)`+oneCopy+`;
		INSERT INTO p VALUES ('Oslo'), ('New York'), (NULL); SELECT * FROM p PARTITION (rest)`, "Oslo|NULL")
	c.wantPartitions("Range", "[types: [VARCHAR]; keys: [default key]; ]|[types: [VARCHAR]; keys: [New York]; , types: [VARCHAR]; keys: [San Francisco]; ]")
}

func TestShownDefinitionMakesTheSameTable(t *testing.T) {
	for _, definition := range []string{
		"(a INT, b CHAR(2) DEFAULT 'x' COMMENT 'a \"b\"') UNIQUE KEY(a, b) COMMENT 'it''s' PARTITION BY LIST (a, b) (PARTITION p VALUES IN ((1, 'x'), (NULL, 'y'))) DISTRIBUTED BY HASH(b)",
		"(a INT, b BIGINT NOT NULL AUTO_INCREMENT(5), c DATETIME DEFAULT CURRENT_TIMESTAMP) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN MAXVALUE)",
		"(a DATETIME(3) NOT NULL, u BITMAP BITMAP_UNION) AUTO PARTITION BY RANGE (date_trunc(a, 'hour')) ()",
	} {
		c := start(t)
		shown := must(c.Query("CREATE TABLE dw.x " + definition + oneCopy + "; SHOW CREATE TABLE dw.x")).Rows[0][1].(string)
		c.want("USE dw; DROP TABLE x; "+shown+"SHOW CREATE TABLE x", "x "+shown)
	}
}

func TestAutomaticPartitions(t *testing.T) {
	for unit, want := range map[string]string{
		"day":     "p20260118000000|p20260119000000|p20260501000000",
		"week":    "p20260112000000|p20260119000000|p20260427000000",
		"quarter": "p20260101000000|p20260401000000",
	} {
		c := start(t)
		c.want(daily+"AUTO PARTITION BY RANGE (date_trunc(dt, '"+unit+"')) ()"+oneCopy+
			"; INSERT INTO p VALUES ('2026-05-01', 1), ('2026-01-19', 1), ('2026-01-18', 1), ('2026-01-19', 1)", "")
		c.wantPartitions("PartitionName", want)
		c.wantDays("2026-01-18 1|2026-01-19 2|2026-05-01 1")

		c.want(stage+"; INSERT INTO dw.p TEMPORARY PARTITION tp VALUES ('2026-01-19', 5), ('2026-05-01', 5)", "")
		c.wantViolation("went to the live partition")
		c.wantDays("2026-01-18 1|2026-01-19 2|2026-05-01 6")
	}
	c := start(t)
	c.want("USE dw; CREATE TABLE p (k VARCHAR(9)) AUTO PARTITION BY LIST (k) ()"+oneCopy+"; INSERT INTO p VALUES ('a'), ('A'), ('-é'), (NULL)", "")
	c.wantPartitions("PartitionName", "pX|p_2de92|pA1|pa1")
	c.want("USE dw; CREATE TABLE q (k INT) AUTO PARTITION BY LIST (k) ()", "")
	c.want("INSERT INTO dw.q VALUES (1)", "error: replication num is 3")
}

func TestDynamicPartitions(t *testing.T) {
	c := startWith(t, doristest.Options{InProcess: true})
	c.want(daily+`PARTITION BY RANGE (dt) () PROPERTIES ('replication_num' = '1', 'dynamic_partition.time_unit' = 'DAY',
		'dynamic_partition.prefix' = 'd', 'dynamic_partition.start' = '-1', 'dynamic_partition.end' = '1')`, "")
	c.wantPartitions("PartitionName", "d20260119|d20260120")
	c.want("INSERT INTO dw.p VALUES ('2026-01-18', 1)", "error: filtered data")
	c.want("INSERT INTO dw.p VALUES ('2026-01-19', 1)", "")
	const add = "ALTER TABLE dw.p ADD PARTITION x VALUES [('2020-01-01'), ('2020-01-02'))"
	c.want(add, "error: Cannot add/drop partition on a Dynamic Partition Table")
	c.want(stage+"; ALTER TABLE dw.p REPLACE PARTITION (d20260119) WITH TEMPORARY PARTITION (tp)", "")
	c.Advance(48 * time.Hour)
	c.wantPartitions("PartitionName", "d20260120|d20260121|d20260122")
	c.want("ALTER TABLE dw.p SET ('dynamic_partition.create_history_partition' = 'true', 'dynamic_partition.start' = '-2')", "")
	c.wantPartitions("PartitionName", "d20260119|d20260120|d20260121|d20260122")
	c.want("ALTER TABLE dw.p SET ('dynamic_partition.enable' = 'false');"+add, "")
}
