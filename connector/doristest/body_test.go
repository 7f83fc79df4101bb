package doristest_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

func TestJSON(t *testing.T) {
	const two = `{"k": "a", "n": 1}` + "\n" + `{"n": true, "k": "\\N", "other": 1}`
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, two))
	must(0, w.Close())
	for name, test := range map[string]struct{ version, body, header, rows, violation string }{
		"lines":             {"2.1.7", two, "read_json_by_line true", `\N 1|a 1`, ""},
		"lines by default":  {"", two, "", `\N 1|a 1`, ""},
		"one document":      {"3.0.3", two, "", "", "read as one document"},
		"just one document": {"3.0.3", "{\n\"k\": \"a\"}\n", "", "a NULL", ""},
		"array":             {"", `[{"k": "a", "n": null}, {"k": 1.50}]`, "strip_outer_array true", "1.50 NULL|a NULL", ""},
		"case of a key":     {"", `{"k": "a", "N": 1}`, "", "a NULL", `its key "N" is ignored`},
		"invalid UTF-8":     {"", "{\"k\": \"\xff\"}", "", "", ""},
		"compressed":        {"", packed.String(), "compress_type gz", `\N 1|a 1`, ""},
		"compressed, old":   {"3.0.4", packed.String(), "compress_type gz", "", ""},
		"zstd is ignored":   {"", two, "compress_type zstd", `\N 1|a 1`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c, h := startVersion(t, test.version), headers{"format": "json"}
			if name, text, ok := strings.Cut(test.header, " "); ok {
				h[name] = text
			}
			if r := c.load(test.body, h); (r["Status"] == "Success") != (test.rows != "") {
				t.Errorf("the reply %v", r)
			}
			c.wantRows(test.rows)
			c.wantViolation(test.violation)
		})
	}
	start(t).dial().exchange(head(expect, "format: json", "Content-Length: 104857601")).want(t, "Message", "streaming_load_json_max_mb…")
}

func discardAll(string) bool { return true }

func TestDiscard(t *testing.T) {
	c := startWith(t, doristest.Options{Discard: discardAll})
	c.load("a\t1\nb\tx\nc\t3", headers{"label": "l"}).want(t, "Status", "Success", "NumberLoadedRows", "3")
	c.load("", headers{"label": "l"}).want(t, "ExistingJobStatus", "FINISHED")
	c.load("a\t1\nb\n", nil).want(t, "Status", "Fail")
	c.load("a\t1\n", headers{"compress_type": "lz4"}).want(t, "Status", "Fail")

	const insert = "INSERT INTO dw.t (k, b) VALUES "
	c.wantColumns(insert+`('),(', f(1, 2)), ('\\', "'"), ('a''\'', NULL); SHOW LAST INSERT`, "LoadedRows", "3")
	for rows, want := range map[string]string{"(1)": "Column count", "(1, 2), (1)": "Column count", "(1, '2)": "whole rows", "(1, 2), (1,": "whole rows"} {
		c.want(insert+rows, "error: "+want)
	}
	c.wantRows("")
}

// BenchmarkRows loads rows of one id each, all into one bitmap or each under its
// own key, and reads the table back. The time for a row should not grow with
// their number.
func BenchmarkRows(b *testing.B) {
	for _, rows := range []int{200_000, 2_000_000} {
		for _, keys := range []int{1, rows} {
			b.Run(fmt.Sprintf("rows=%d/keys=%d", rows, keys), func(b *testing.B) {
				var body []byte
				for i := range rows {
					body = fmt.Appendf(body, "%d\t%d\t1\n", i%keys, uint64(i)*0x9e3779b97f4a7c15>>24)
				}
				c := start(b)
				for b.Loop() {
					c.want("USE dw; DROP TABLE t; CREATE TABLE t (k BIGINT, b BITMAP BITMAP_UNION, n INT SUM)"+oneCopy, "")
					c.load(string(body), headers{"columns": "k,id,n,b=to_bitmap(id)"}).want(b, "Status", "Success")
					must(c.open("").Exec("SELECT k, bitmap_count(b), n FROM t ORDER BY k DESC"))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			})
		}
	}
}

func BenchmarkDiscard(b *testing.B) {
	const rows = 100_000
	text := strings.Repeat("AAAA", 40)
	body := strings.Repeat("key\t1\t"+text+"\n", rows)
	insert := "INSERT INTO t (k, n, b) VALUES " + strings.Repeat(",('key',1,bitmap_from_base64('"+text+"'))", rows)[1:]
	c := startWith(b, doristest.Options{Discard: discardAll})
	db := c.open("")
	b.Run("stream", func(b *testing.B) {
		b.SetBytes(int64(len(body)))
		for b.Loop() {
			must(send(http.MethodPut, c.BackendURL()+loadPath, body, headers{"columns": "k,n,x"})).want(b, "Status", "Success")
		}
	})
	b.Run("insert", func(b *testing.B) {
		b.SetBytes(int64(len(insert)))
		for b.Loop() {
			must(db.Exec(insert))
		}
	})
}
