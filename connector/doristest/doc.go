// Package doristest is a strict stand-in for an Apache Doris cluster, for
// testing programs that load data into one.
//
// [Start] opens loopback sockets for each frontend's HTTP and MySQL ports and
// each backend's HTTP port. Rows sent by Stream Load or INSERT pass through
// labelled transactions into aggregate, unique or duplicate tables held in
// memory, so a batch that is sent twice shows in the totals, as it would in
// production. BITMAP and HLL values are decoded by code that shares nothing
// with the rest of this module.
//
// The package was written from Doris's source and has not been compared with
// a running server.
//
// # Strictness
//
// Doris accepts some mistakes without a word: it cuts long text, stores NULL
// for a bad number, gives a row the previous row's bitmap when its own is the
// empty string. Each such event is added to [Cluster.Violations], which a test
// should require to be empty. Where Doris's result is well defined the cluster
// gives that result too; where it is not, the request fails.
//
// Anything that is not modelled is refused with an error that says "doristest
// does not support", and never ignored.
//
// # Faults and time
//
// Every request passes a few [Point]s, at which a [Fault] can lose its reply,
// fail it or delay its effect. [Cluster.Inject] queues faults, and
// [Cluster.SetHook] decides at each event. Timeouts, delays, label expiry and
// dynamic partitions follow one clock, which [Cluster.Advance] moves on.
//
// # HTTP
//
//	PUT /api/{db}/{table}/_stream_load        CSV or JSON: plain, gz, lz4 or deflate
//	PUT /api/{db}[/{table}]/_stream_load_2pc  by txn_id or by label
//	GET /api/{db}/get_load_state?label=
//	GET /api/{db}/{table}/_schema
//	GET /api/backends
//	GET /api/health                           on a backend
//	GET /api/_load_error_log?file=            on a backend: a reply's ErrorURL
//
// # SQL
//
//	CREATE DATABASE, CREATE TABLE [LIKE], DROP DATABASE, DROP TABLE, TRUNCATE TABLE
//	ALTER TABLE t {ADD | DROP} [TEMPORARY] PARTITION, REPLACE PARTITION,
//	    REPLACE WITH TABLE, RENAME, ADD ROLLUP, SET (dynamic_partition.*)
//	INSERT INTO t [partitions] [WITH LABEL l] [(columns)] {VALUES | SELECT}
//	BEGIN, COMMIT, ROLLBACK, SET [GLOBAL], USE, SYNC
//	SELECT [DISTINCT] list [FROM] [WHERE] [GROUP BY] [HAVING] [ORDER BY] [LIMIT]
//	DESC t [ALL], SHOW CREATE TABLE, SHOW [FULL] COLUMNS, SHOW [TEMPORARY] PARTITIONS
//	SHOW {BACKENDS | DATABASES | TABLES | TRANSACTION | LAST INSERT}
//
// FROM takes a table or some of its partitions, a subquery, inner, left, left
// anti and cross joins, LATERAL VIEW explode_bitmap, and the main columns of
// information_schema.tables and information_schema.columns.
//
// Columns are BOOLEAN, TINYINT to LARGEINT, FLOAT, DOUBLE, DECIMAL, DATE,
// DATETIME, CHAR, VARCHAR, STRING, BITMAP or HLL. Dates and times are read in
// the form 2006-01-02 15:04:05.999999 alone, and the server's zone is UTC. With
// one backend, a table needs the property "replication_num" = "1".
//
// Expressions are literals, columns, comparisons, IN, BETWEEN, LIKE, IS NULL,
// AND, OR, NOT, CAST, integer arithmetic and these functions:
//
//	from_base64  to_base64  hex  length  concat  ifnull  to_date
//	now  database  version
//	to_bitmap  bitmap_empty  bitmap_from_base64  bitmap_from_string
//	bitmap_and  bitmap_or  bitmap_xor  bitmap_and_not  bitmap_contains
//	bitmap_count  bitmap_to_base64  bitmap_to_string
//	hll_hash  hll_empty  hll_from_base64  hll_cardinality  hll_to_base64
//
// The aggregates are:
//
//	count [DISTINCT]  sum  min  max
//	bitmap_union  bitmap_union_count  bitmap_intersect  intersect_count
//	orthogonal_bitmap_union_count  orthogonal_bitmap_intersect_count
//	orthogonal_bitmap_expr_calculate_count
//	hll_union  hll_union_agg
package doristest
