package doristest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

const fuzzTable = `CREATE DATABASE d; USE d;
	CREATE TABLE t (k DATE NOT NULL, s VARCHAR(3) DEFAULT 'x', n DECIMAL(5,1) SUM, f DOUBLE MAX, b BITMAP BITMAP_UNION, h HLL HLL_UNION)
	AGGREGATE KEY(k, s) PARTITION BY RANGE (k) (PARTITION p VALUES LESS THAN ('2030-01-01'))
	DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("replication_num" = "1");
	INSERT INTO t WITH LABEL l VALUES ('2026-01-19', 'a', 1.5, 1e3, to_bitmap(1), hll_hash('a')), ('2026-01-20', NULL, NULL, NULL, bitmap_empty(), hll_empty());`

func fuzzCluster(t *testing.T) *Cluster {
	c, err := Start(Options{InProcess: true, Discard: func(table string) bool { return table == "void" }})
	if err == nil {
		err = c.Exec(fuzzTable)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// FuzzSQL runs any text as SQL, and as the columns header of a load.
func FuzzSQL(f *testing.F) {
	const body = "2026-01-19\tab\t1\n\\N\t\xff\n"
	for _, seed := range []string{
		"DROP DATABASE d; " + fuzzTable,
		"SELECT k, intersect_count(b, s, 'a', 1) c, min(f), sum(n) FROM t WHERE n IN (1.5, '2') OR NOT s IS NULL GROUP BY 1 ORDER BY c DESC LIMIT 3",
		"SELECT ifnull(s, 1), CAST(k AS DATETIME(3)) <= '2026', bitmap_to_base64(bitmap_or(b, b)), hll_to_base64(h), @@time_zone FROM `t` -- x",
		"SET NAMES utf8, enable_insert_strict = 0; INSERT INTO t (k, s) VALUES ('x', \"a\\nbcd\"); DESC t ALL; SHOW TRANSACTION WHERE id = 1001",
		"CREATE TABLE u (a INT, b CHAR) UNIQUE KEY(a, b) AUTO PARTITION BY LIST (a, b) (PARTITION p VALUES IN ((1, 'x'))) DISTRIBUTED BY HASH(a)",
		"ALTER TABLE t ADD TEMPORARY PARTITION q VALUES [('0000-01-01'), (MAXVALUE)); INSERT INTO t TEMPORARY PARTITION q SELECT * FROM t PARTITION (p);" +
			"ALTER TABLE t REPLACE PARTITION (p) WITH TEMPORARY PARTITION (q) PROPERTIES ('strict_range' = 'false'); SHOW PARTITIONS FROM t",
		"CREATE TABLE void LIKE t; INSERT INTO void (k) VALUES ('a\\'), ('), (f(1, 2)); ALTER TABLE t REPLACE WITH TABLE void; TRUNCATE TABLE t; SHOW CREATE TABLE t",
		"ALTER TABLE t SET ('dynamic_partition.time_unit' = 'week', 'dynamic_partition.prefix' = 'w', 'dynamic_partition.end' = '2'); SHOW CREATE TABLE t",
		"SELECT DISTINCT m + 1, count(DISTINCT a.s) FROM t a LEFT JOIN (SELECT s FROM t) c ON a.s = c.s LATERAL VIEW explode_bitmap(b) e AS m GROUP BY m HAVING m BETWEEN 0 AND 2",
		"SELECT orthogonal_bitmap_expr_calculate_count(b, s, '(a|b)-c') FROM t WHERE s LIKE '%a_'",
		"k, `x`, n, s=from_base64(x), b=to_bitmap(n), h=hll_hash(x)",
	} {
		f.Add(seed, body)
	}
	f.Add("k, s, n", `{"k": "2026-01-19", "n": 1.5, "x": [true]}`)
	f.Fuzz(func(t *testing.T, text, body string) {
		c := fuzzCluster(t)
		for _, format := range []string{"csv", "json"} {
			load := httptest.NewRequest(http.MethodPut, "/api/d/t/_stream_load", strings.NewReader(body))
			load.Header = http.Header{"Columns": {text}, "Format": {format}, "Max_filter_ratio": {"1"}, "Content-Length": {"1"}}
			load.SetBasicAuth("root", "")
			reply := httptest.NewRecorder()
			c.Backend(0).backendRoutes().ServeHTTP(reply, load.WithContext(context.WithValue(t.Context(), tapKey{}, &tap{})))
			if !json.Valid(reply.Body.Bytes()) {
				t.Fatalf("the reply %q", reply.Body)
			}
		}
		result, err := c.Query("USE d; " + text)
		if err != nil {
			return
		}
		for _, row := range result.Rows {
			if len(row) != len(result.Columns) {
				t.Fatalf("the row %q under the columns %q", row, result.Columns)
			}
		}
	})
}

// FuzzSketches checks that whatever decodes is sound and survives a round trip.
func FuzzSketches(f *testing.F) {
	runs := roaring64.BitmapOf(1<<16, 1<<17, 1<<18, 1<<40)
	runs.AddRange(5, 500)
	for _, b := range []*bitmap{runs, roaring64.BitmapOf(1, 9)} {
		data, _ := encodeBitmap(b, v2_1)
		f.Add(data)
	}
	f.Add([]byte{bitmap64V2, 1, 7, 0, 0, 0, 1, 1, 0, 0, 0, 9, 0, 0, 0})
	f.Add([]byte{hllSparse, 1, 0, 0, 0, 5, 0, 3})
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, err := decodeBitmap(data); err == nil {
			encoded, _ := encodeBitmap(b, v2_1)
			if again, err := decodeBitmap(encoded); err != nil || b.Validate() != nil || !again.Equals(b) {
				t.Errorf("the bitmap came back as %x: %v, %v", encoded, err, b.Validate())
			}
		}
		if h, err := decodeHLL(data); err == nil {
			if again, err := decodeHLL(h.encode()); err != nil || !bytes.Equal(again.appendSummary(nil), h.appendSummary(nil)) {
				t.Errorf("the HLL came back as %v: %v", again, err)
			}
		}
	})
}
