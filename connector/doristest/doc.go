// Package doristest is a strict stand-in for an Apache Doris cluster, for
// testing programs that load data into one.
//
// [Start] opens three loopback sockets: a frontend's HTTP and MySQL ports and
// a backend's HTTP port. Rows sent by Stream Load or INSERT pass through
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
// # HTTP
//
//	PUT /api/{db}/{table}/_stream_load        CSV: plain, gz, lz4 or deflate
//	PUT /api/{db}[/{table}]/_stream_load_2pc  by txn_id or by label
//	GET /api/{db}/get_load_state?label=
//	GET /api/{db}/{table}/_schema
//	GET /api/backends
//	GET /api/_load_error_log?file=            on the backend: a reply's ErrorURL
//
// # SQL
//
//	CREATE DATABASE, CREATE TABLE, DROP DATABASE, DROP TABLE, TRUNCATE TABLE
//	INSERT INTO t [WITH LABEL l] [(columns)] VALUES ...
//	SELECT list [FROM t [WHERE] [GROUP BY]] [ORDER BY] [LIMIT]
//	DESC t [ALL], SHOW TABLES, SHOW TRANSACTION, SET, USE
//
// Columns are BOOLEAN, TINYINT to LARGEINT, FLOAT, DOUBLE, DECIMAL, DATE,
// DATETIME, CHAR, VARCHAR, STRING, BITMAP or HLL. Dates and times are read in
// the form 2006-01-02 15:04:05.999999 alone, without a zone. There is one
// backend, so a table needs the property "replication_num" = "1".
//
// Expressions are literals, columns, comparisons, IN, IS NULL, AND, OR, NOT,
// CAST and these functions:
//
//	from_base64  to_base64  hex  length  ifnull
//	to_bitmap  bitmap_empty  bitmap_from_base64  bitmap_from_string
//	bitmap_and  bitmap_or  bitmap_xor  bitmap_and_not
//	bitmap_count  bitmap_to_base64  bitmap_to_string
//	hll_hash  hll_empty  hll_from_base64  hll_cardinality  hll_to_base64
//
// The aggregates are:
//
//	count  sum  min  max
//	bitmap_union  bitmap_union_count  bitmap_intersect  intersect_count
//	hll_union  hll_union_agg
package doristest
