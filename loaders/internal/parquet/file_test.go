package parquet_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/parquet"
)

// kinds has for each physical type its encodings, and the value and text that a number stands for.
var kinds = []struct {
	physical  peer.Type
	encodings []encoding.Encoding
	value     func(n int64) (any, string)
}{
	{peer.BooleanType, []encoding.Encoding{&peer.Plain, &peer.RLE}, func(n int64) (any, string) { return n&1 == 1, fmt.Sprint(n & 1) }},
	{
		peer.Int32Type, []encoding.Encoding{&peer.Plain, &peer.RLEDictionary, &peer.DeltaBinaryPacked, &peer.ByteStreamSplit},
		func(n int64) (any, string) { return int32(n), fmt.Sprint(int32(n)) },
	},
	{
		peer.Int64Type, []encoding.Encoding{&peer.Plain, &peer.RLEDictionary, &peer.DeltaBinaryPacked, &peer.ByteStreamSplit},
		func(n int64) (any, string) { return n, fmt.Sprint(n) },
	},
	{
		peer.FloatType, []encoding.Encoding{&peer.Plain, &peer.RLEDictionary, &peer.ByteStreamSplit},
		func(n int64) (any, string) { return float32(n%999) / 4, fmt.Sprint(float32(n%999) / 4) },
	},
	{
		peer.DoubleType, []encoding.Encoding{&peer.Plain, &peer.RLEDictionary, &peer.ByteStreamSplit},
		func(n int64) (any, string) { return float64(n%99999) / 10, fmt.Sprint(float64(n%99999) / 10) },
	},
	{
		peer.ByteArrayType, []encoding.Encoding{&peer.Plain, &peer.RLEDictionary, &peer.DeltaLengthByteArray, &peer.DeltaByteArray},
		func(n int64) (any, string) { s := strconv.FormatInt(n, 5)[1:]; return []byte(s), s },
	},
	{
		peer.FixedLenByteArrayType(3), []encoding.Encoding{&peer.Plain, &peer.RLEDictionary, &peer.DeltaByteArray, &peer.ByteStreamSplit},
		func(n int64) (any, string) { s := fmt.Sprintf("%03x", n&0xfff); return [3]byte([]byte(s)), s },
	},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomColumn returns a node, and a function that makes one row of it with its text.
func randomColumn(r *rand.Rand, index int) (peer.Node, func() ([]peer.Value, string)) {
	kind := pick(r, kinds...)
	node := peer.Encoded(peer.Leaf(kind.physical), pick(r, kind.encodings...))
	shift, nullEvery := pick(r, 0, 54, 62), pick(r, 1, 2, 50, 5000, 1<<30)
	entry := func(nullable bool, repetition, highest int) (peer.Value, string) {
		if nullable && r.IntN(nullEvery) == 0 {
			return peer.NullValue().Level(repetition, highest-1, index), "NULL"
		}
		v, text := kind.value(int64(r.Uint64()) >> shift)
		return peer.ValueOf(v).Level(repetition, highest, index), text
	}
	if shape := r.IntN(3); shape < 2 {
		return []peer.Node{node, peer.Optional(node)}[shape], func() ([]peer.Value, string) {
			v, text := entry(shape == 1, 0, shape)
			return []peer.Value{v}, text
		}
	}
	return peer.Optional(peer.List(peer.Optional(node))), func() (values []peer.Value, text string) {
		n := r.IntN(6) - 1
		if n <= 0 {
			return []peer.Value{peer.NullValue().Level(0, n+1, index)}, []string{"NULL", "[]"}[n+1]
		}
		elements := make([]string, n)
		values = make([]peer.Value, n)
		for i := range n {
			values[i], elements[i] = entry(true, min(i, 1), 3)
		}
		return values, fmt.Sprint(elements)
	}
}

// randomFile has parquet-go write a file with random columns and settings.
func randomFile(seed uint64, columns, rows int) (file []byte, want [][]string) {
	r := rand.New(rand.NewPCG(seed, 1))
	root, makers := peer.Group{}, make([]func() ([]peer.Value, string), columns)
	for i := range makers {
		root[string(rune('a'+i))], makers[i] = randomColumn(r, i)
	}
	var out bytes.Buffer
	w := peer.NewWriter(&out, peer.NewSchema("root", root),
		peer.DataPageVersion(1+r.IntN(2)),
		peer.PageBufferSize(pick(r, 300, 5000, 1<<20)),
		peer.DictionaryMaxBytes(pick[int64](r, 200, 20_000, 1<<20)),
		peer.MaxRowsPerRowGroup(pick[int64](r, 5000, 1<<20)),
		peer.Compression(pick[compress.Codec](r, &peer.Uncompressed, &peer.Snappy, &peer.Gzip, &peer.Brotli, &peer.Zstd, &peer.Lz4Raw)))
	want = make([][]string, columns)
	for range rows {
		var row peer.Row
		for i, next := range makers {
			values, text := next()
			row, want[i] = append(row, values...), append(want[i], text)
		}
		must(w.WriteRows([]peer.Row{row}))
	}
	must(0, w.Close())
	return out.Bytes(), want
}

func TestRandomFiles(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			file, want := randomFile(seed, 6, []int{1, 100, 4097, 9000}[seed%4])
			f := must(open(file))
			got, err := readColumns(t, f)
			if err != nil {
				t.Fatal(err)
			}
			for i := range want {
				if !slices.Equal(got[i], want[i]) {
					t.Errorf("column %d differs: %+v", i, must(f.Describe()).Fields[i])
				}
			}

			spare := 0
			for _, rows := range f.Parts() {
				spare += int(rows+column.BatchRows-1) / column.BatchRows
			}
			must(0, eachBatch(t, f, allFields(f), func(*column.Batch) bool { spare--; return true }))
			if spare != 0 {
				t.Errorf("%d more batches than needed", -spare)
			}
		})
	}
}

// recorder notes the span of the file that is read.
type recorder struct {
	io.ReaderAt
	from, to int64
}

func (r *recorder) ReadAt(p []byte, offset int64) (int, error) {
	r.from, r.to = min(r.from, offset), max(r.to, offset+int64(len(p)))
	return r.ReaderAt.ReadAt(p, offset)
}

func TestOnlyNamedColumnsAreRead(t *testing.T) {
	pages := slices.Repeat([]page{plainPage(5000, make([]byte, 20_000))}, 10)
	d := build(50_000, slices.Repeat([]node{scalar(format.Int32)}, 3), pages, pages, pages)
	file := d.bytes()
	r := &recorder{ReaderAt: bytes.NewReader(file)}
	f := must(parquet.Open(r, int64(len(file))))

	r.from, r.to = int64(len(file)), 0
	for _, fields := range [][]int{nil, {1}} {
		must(0, eachBatch(t, f, fields, func(*column.Batch) bool { return true }))
	}
	if c := d.RowGroups[0].Columns; r.from != c[1].MetaData.DataPageOffset || r.to != c[2].MetaData.DataPageOffset {
		t.Errorf("read bytes %d to %d, but the column is %d to %d", r.from, r.to, c[1].MetaData.DataPageOffset, c[2].MetaData.DataPageOffset)
	}
}

func TestDescribe(t *testing.T) {
	d := arrays(fixed(2).logical(decimal(4, 1)), "ab").with(func(d *draft, c *format.ColumnChunk) {
		d.CreatedBy, c.MetaData.Codec = "by hand", format.Zstd
		c.MetaData.Encoding = []format.Encoding{format.Plain, format.RLE}
		d.RowGroups = append(d.RowGroups, d.RowGroups[0])
	})
	want := column.Description{Format: "Parquet 1", Writer: "by hand", Fields: []column.Storage{{
		Type: "FIXED_LEN_BYTE_ARRAY(2) DECIMAL(4,1)", Encodings: []string{"PLAIN", "RLE"}, Codecs: []string{"ZSTD"}, Bytes: 2 * int64(len(d.data)-4),
	}}}
	if got := must(must(open(d.bytes())).Describe()); !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestSketchMarks(t *testing.T) {
	d := build(0, []node{
		primitive(optional, "users", format.ByteArray), primitive(optional, "uv", format.ByteArray),
		primitive(optional, "blob", format.ByteArray), primitive(optional, "n", format.Int64),
	})
	d.KeyValueMetadata = []format.KeyValue{{Key: column.SketchesProperty, Value: `{"users": "BITMAP", "uv": "HLL", "n": "HLL"}`}}
	for i, want := range []column.Kind{column.Bitmap, column.HLL, column.Null, column.Null} {
		if field := must(open(d.bytes())).Fields()[i]; field.Holds != want {
			t.Errorf("%s holds kind %d, want %d", field.Path, field.Holds, want)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	type event struct {
		Plain    int64   `parquet:"plain,plain"`
		Delta    int64   `parquet:"delta,delta"`
		Nullable *int64  `parquet:"nullable,plain"`
		Coded    string  `parquet:"coded,dict"`
		Text     string  `parquet:"text,plain"`
		List     []int32 `parquet:"list,list"`
	}
	r, events := rand.New(rand.NewPCG(1, 2)), make([]event, 200_000)
	for i := range events {
		id := r.Int64N(20_000_000)
		events[i] = event{id, int64(i / 10), pick(r, &id, nil), fmt.Sprint("/p/", id%1000), fmt.Sprint("device-", id), make([]int32, id%5)}
	}
	var out bytes.Buffer
	must(0, peer.Write(&out, events))
	f := must(open(out.Bytes()))
	for i, field := range f.Fields() {
		b.Run(field.Path[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(0, eachBatch(b, f, []int{i}, func(*column.Batch) bool { return true }))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/row")
		})
	}
	small := values[int32](scalar(format.Int32), 7).bytes()
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			must(open(small))
		}
	})
}
