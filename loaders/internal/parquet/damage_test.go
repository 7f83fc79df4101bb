package parquet_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

func damageExamples() []example {
	number, text := scalar(format.Int32), scalar(format.ByteArray)
	seven := plainPage(1, littleEndian[int32](7))
	header := func(change func(*format.PageHeader)) *draft { return single(number, 1, seven.with(change)) }
	footer := func(change func(*draft, *format.ColumnChunk)) *draft { return single(number, 1, seven).with(change) }
	lists := func(rows int, repetitions, definitions []byte) *draft {
		return single(standardList(format.Int32), rows, plainPage(2, repetitions, definitions))
	}
	deltas := func(v ...int32) []byte { return intcodec.AppendDeltaBinaryPacked(nil, v) }
	deep := number
	for range 64 {
		deep = group(required, "s", deep)
	}

	return []example{
		{
			"checksum", single(number, 2, seven, seven.with(func(h *format.PageHeader) { h.CRC = 1 })),
			`column "v", row group 0, page 1: the page is damaged: its checksum is bc93e7a5, not the recorded 00000001`,
		},
		{"huge page", header(func(h *format.PageHeader) { h.UncompressedPageSize = math.MaxInt32 }), "2147483647 bytes in a page: the limit is 1073741824"},
		{"long page", header(func(h *format.PageHeader) { h.CompressedPageSize = 1 << 29 }), "past the end of its column chunk"},
		{"unknown encoding", single(number, 1, dataPage(1, 99, []byte{0})), "is not supported for INT32 values"},
		{"missing values", single(number, 2, plainPage(2, littleEndian[int32](7))), "the data ends too soon"},
		{"long string", single(text, 1, plainPage(1, littleEndian[uint32](math.MaxUint32))), "the data ends too soon"},
		{"long prefix", single(text, 1, dataPage(1, format.DeltaByteArray, deltas(1), deltas(0))), "a value of 1 shared and 0 new bytes"},
		{"huge dictionary", single(text, 1, dictionaryPage(1<<26, prefixed("a")), seven), "the data ends too soon"},
		{"two dictionaries", single(number, 1, dictionaryPage(0, nil), dictionaryPage(0, nil), seven), "a dictionary page is out of place"},
		{"bad code", single(text, 1, dictionaryPage(1, prefixed("a")), dataPage(1, format.RLEDictionary, codes(1))), "dictionary of 1 entries"},
		{"high level", single(group(optional, "s", primitive(optional, "v", format.Int32)), 1, plainPage(1, levels(3, 3))), "above the column's highest, 2"},
		{"headless list", lists(1, levels(1, 1, 1), levels(3, 2, 2)), "continues a list that never started"},
		{"empty element", lists(1, levels(1, 0, 1), levels(3, 2, 1)), "continue a list without an element"},
		{"too few lists", lists(2, levels(1, 0, 1), levels(3, 2, 2)), "fewer rows than its row group"},
		{"too many lists", lists(1, levels(1, 0, 0), levels(3, 2, 2)), "more rows than its row group"},
		{
			"impossible ratio", header(func(h *format.PageHeader) { h.UncompressedPageSize = 1 << 29 }).with(func(_ *draft, c *format.ColumnChunk) {
				c.MetaData.Codec = format.Snappy
			}),
			"4 bytes of snappy data cannot hold the 536870912 declared",
		},
		{"unknown codec", footer(func(_ *draft, c *format.ColumnChunk) { c.MetaData.Codec = 99 }), "unknown compression codec 99"},
		{"other type", footer(func(_ *draft, c *format.ColumnChunk) { c.MetaData.Type = format.Float }), "stored as FLOAT, but the schema says INT32"},
		{"other file", footer(func(_ *draft, c *format.ColumnChunk) { c.FilePath = "b" }), `its data is in another file, "b"`},
		{"far chunk", footer(func(_ *draft, c *format.ColumnChunk) { c.MetaData.DataPageOffset = math.MaxInt64 }), "lie outside its data"},
		{"wrong rows", footer(func(d *draft, _ *format.ColumnChunk) { d.RowGroups[0].NumRows = 2 }), "it has 1 values for 2 rows"},
		{"huge rows", footer(func(d *draft, _ *format.ColumnChunk) { d.RowGroups[0].NumRows = 1 << 62 }), "rows in a row group: the limit is 68719476736"},
		{"missing chunk", footer(func(d *draft, _ *format.ColumnChunk) { d.RowGroups[0].Columns = nil }), "has 0 columns and the schema has 1"},
		{"cut schema", footer(func(d *draft, _ *format.ColumnChunk) { d.Schema[0].NumChildren = thrift.New[int32](2) }), "the schema ends inside a group"},
		{"deep schema", single(deep, 1, seven), "65 levels in the schema: the limit is 64"},
	}
}

func TestDamage(t *testing.T) { checkExamples(t, damageExamples()) }

func TestFilesThatDoNotOpen(t *testing.T) {
	whole := values[int32](scalar(format.Int32), 7).bytes()
	for _, test := range []struct {
		file []byte
		want string
	}{
		{nil, "not a Parquet file"},
		{[]byte("id,name\n1,somebody\n"), "not a Parquet file"},
		{whole[:4], "cut short"},
		{whole[:len(whole)-1], "cut short"},
		{whole[len(whole)-20:], "cut short"},
		{[]byte("PARE\x00\x00\x00\x00PARE"), "encrypted"},
		{withFooter(whole, []byte("\x29\xfc\xff\xff\xff\xff\x07")), "a list of 2147483647 items"},
		{withFooter(whole, bytes.Repeat([]byte{0xfc}, 1<<20)), "33 levels of nesting"},
		{withFooter(whole, bytes.Repeat([]byte{0x19}, 1<<20)), "a kind of container"},
	} {
		if got := contents(t, test.file); !strings.Contains(got, test.want) {
			t.Errorf("%.20q: got %q, want %q", test.file, got, test.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range slices.Concat(typeExamples(), layoutExamples(), damageExamples()) {
		if file := e.file.bytes(); len(file) < 4096 {
			f.Add(file)
		}
	}
	for seed := range uint64(40) {
		file, _ := randomFile(seed, 1, 20)
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := open(data)
		if err != nil {
			return
		}
		if d, err := file.Describe(); err != nil || len(d.Fields) != len(file.Fields()) {
			t.Fatalf("%d of %d fields described: %v", len(d.Fields), len(file.Fields()), err)
		}
		for field := range file.Fields() {
			if ranges, err := file.Ranges([]int{field}); err != nil || len(ranges) != len(file.Parts()) {
				t.Fatalf("%d of %d row groups have ranges: %v", len(ranges), len(file.Parts()), err)
			}
			for part := range file.Parts() {
				file.Forecast(part, []int{field})
			}
			batches := 0 // a few valid bytes can hold billions of rows
			_ = eachBatch(t, file, []int{field}, func(b *column.Batch) bool {
				if v := b.Columns[0]; v.Elements == nil || v.Elements.Len() < 1<<16 {
					texts(t, v)
				}
				batches++
				return batches < 4
			})
		}
	})
}
