package doris

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

// encodingFor makes the table t, and checks it against plain columns of the given names.
func encodingFor(t *testing.T, via connector.Transport, definition, names string, rows []*column.Vector) (*testcluster.Cluster, *encoding) {
	cluster := testcluster.New(t, "CREATE TABLE t "+definition+" DISTRIBUTED BY HASH(k) BUCKETS 1"+testcluster.OneReplica)
	cluster.Config.Transport = via
	client, err := connector.New(cluster.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	table, err := client.Describe(t.Context(), cluster.Table("t"))
	if err != nil {
		t.Fatal(err)
	}
	var target Target
	for i, name := range strings.Fields(names) {
		target.Columns = append(target.Columns, Column{Name: name, Type: rows[i].Type})
	}
	e, err := preflight(t.Context(), client, table, target)
	if err != nil {
		t.Fatal(err)
	}
	return cluster, e
}

func encodeAll(t *testing.T, e *encoding, rows []*column.Vector) *column.Vector {
	encoded, err := e.Encoder()(&column.Batch{Rows: rows[0].Len(), Columns: rows})
	if err != nil {
		t.Fatal(err)
	}
	return encoded.Columns[0]
}

// everyOther returns the bitmap of the even numbers below end, which takes a bit for each number.
func everyOther(t *testing.T, end int) string {
	dense := make([]uint64, end/64)
	for i := range dense {
		dense[i] = 0x5555_5555_5555_5555
	}
	value, err := dorisformat.AppendRoaring(nil, roaring.FromDense(dense, false))
	if err != nil {
		t.Fatal(err)
	}
	return string(value)
}

func TestLargeBitmapGoesInPieces(t *testing.T) {
	const span = 8*pieceBytes + 1<<16
	bitmap, integer := kind(column.Bitmap), kind(column.Int64)
	rows := []*column.Vector{
		vector(integer, 1, 2), vector(bitmap, everyOther(t, span), "\x00"), vector(bitmap, "\x01\x07\x00\x00\x00", "\x00"),
		vector(kind(column.HLL), "\x01\x01hash8byt", "\x00"), vector(integer, 5, 6), vector(integer, nil, 1), vector(integer, 3, 4), vector(integer, 8, 9),
	}
	const columns = "(k INT, big BITMAP BITMAP_UNION, small BITMAP BITMAP_UNION, uv HLL HLL_UNION, pv BIGINT SUM NOT NULL, none INT SUM, low INT MIN, last INT REPLACE"
	const names = "k big small uv pv none low last"
	for _, via := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
		cluster, e := encodingFor(t, via, columns+") AGGREGATE KEY(k)", names, rows)
		lines := encodeAll(t, e, rows)
		if lines.Len() != 3 || longest(lines) > 4<<20 {
			t.Fatalf("%d lines, of up to %d bytes", lines.Len(), longest(lines))
		}
		_, err := e.loader.Load(t.Context(), connector.Batch{Label: "l", Rows: 3, Data: bytes.NewReader(lines.Data), Size: int64(len(lines.Data))})
		if err != nil {
			t.Fatal(err)
		}
		cluster.Want(t, "SELECT bitmap_count(big), bitmap_to_string(small), hll_cardinality(uv), pv, none, low, last FROM t ORDER BY k",
			[]any{strconv.Itoa(span / 2), "7", "1", "5", nil, "3", "8"}, []any{"0", "", "0", "6", "1", "4", "9"})
	}

	for _, definition := range []string{
		columns + `, loads INT SUM DEFAULT "1") AGGREGATE KEY(k)`,
		"(k INT, big BITMAP, small BITMAP, uv HLL, pv BIGINT, none INT, low INT, last INT) DUPLICATE KEY(k)",
	} {
		if _, e := encodingFor(t, connector.StreamLoad, definition, names, rows); encodeAll(t, e, rows).Len() != 2 {
			t.Errorf("a row was split for %s", definition)
		}
	}
}

// Transactions are cut by bytes, so a row's bytes must not depend on the batch around it.
func TestRowsAreEncodedAlikeInAnyBatch(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	rows := column.NewVectors([]column.Type{
		kind(column.Int64), kind(column.String), kind(column.Date), {Kind: column.DateTime, Scale: 3},
		{Kind: column.Decimal, Precision: 9, Scale: 2}, kind(column.Bitmap),
	})
	const n = 300
	for row := range n {
		for _, v := range rows[:5] {
			switch {
			case random.IntN(5) == 0:
				v.AppendNull()
			case v.Type.IsBytes():
				v.AppendBytes([]byte("a plain'\xff\n"[:random.IntN(11)]))
			case v.Type.Kind == column.DateTime:
				v.AppendWord(1000 * random.Int64N(1e12))
			default:
				v.AppendWord(random.Int64N(2000) - 1000)
			}
		}
		rows[5].AppendBytes([]byte(everyOther(t, []int{64, 1 << 16}[column.BoolWord(row == n/2)])))
	}
	for _, via := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
		_, e := encodingFor(t, via, "(k INT, x VARCHAR(10), d DATE, s DATETIME(3), m DECIMAL(9,2), b BITMAP) DUPLICATE KEY(k)", "k x d s m b", rows)
		together := encodeAll(t, e, rows)
		for row := range n {
			alone := column.NewVectors(make([]column.Type, len(rows)))
			for i, v := range rows {
				alone[i].Slice(v, row, row+1)
			}
			if got, want := encodeAll(t, e, alone).Data, together.Bytes(row); !bytes.Equal(got, want) {
				t.Fatalf("by %s a row is %.200q alone, but %.200q among others", via, got, want)
			}
		}
	}
}

func TestOverwriteNeedNotMerge(t *testing.T) {
	integer := connector.Type{Name: "BIGINT"}
	table := &connector.Table{Model: connector.Unique, Columns: []connector.Column{
		{Name: "k", Type: integer, Key: true}, {Name: "uv", Type: integer}, {Name: "page", Type: integer},
	}}
	target := Target{Grouped: true, Overwrite: true, Columns: []Column{{"k", kind(column.Int64), Plain}, {"uv", kind(column.Int64), Finished}}}
	if _, err := bind(table, target); err != nil {
		t.Error(err)
	}
	target.Columns = append(target.Columns, Column{"page", kind(column.Int64), Plain})
	if _, err := bind(table, target); err == nil || !strings.Contains(err.Error(), `"page" is a key of the job but not of the table`) {
		t.Errorf("got %v", err)
	}
}
