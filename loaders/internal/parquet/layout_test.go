package parquet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

func list(name string, repeatedNode node) node {
	return group(optional, name, repeatedNode).converted(deprecated.List)
}

func standardList(physical format.Type) node {
	return list("v", group(repeated, "list", primitive(optional, "element", physical)))
}

func layoutExamples() []example {
	x := func(r format.FieldRepetitionType) node { return primitive(r, "x", format.Int32) }
	twoLevels := plainPage(4, levels(1, 0, 1, 0, 0), levels(2, 2, 2, 1, 0), littleEndian[int32](1, 2))
	return []example{
		{
			"three levels", single(standardList(format.Int32), 3, plainPage(4, levels(1, 0, 1, 0, 0), levels(3, 3, 2, 1, 0), littleEndian[int32](1))),
			"v INT: [1 NULL], [], NULL",
		},
		{"two levels", single(list("v", x(repeated)), 3, twoLevels), "v INT: [1 2], [], NULL"},
		{"Avro's list of structs", single(list("v", group(repeated, "array", x(required))), 3, twoLevels), "v.x INT: [1 2], [], NULL"},
		{"Thrift's list of structs", single(list("v", group(repeated, "v_tuple", x(required))), 3, twoLevels), "v.x INT: [1 2], [], NULL"},
		{"Hive's bag", single(list("v", group(repeated, "bag", x(required))), 3, twoLevels), "v INT: [1 2], [], NULL"},
		{"repeated member", single(group(optional, "s", x(repeated)), 3, twoLevels), "s.x INT: [1 2], [], NULL"},
		{
			"struct", single(group(optional, "s", x(optional)), 3, plainPage(3, levels(2, 0, 2, 1), littleEndian[int32](7))),
			"s.x INT: NULL, 7, NULL",
		},
		{
			"a list across pages and encodings", single(standardList(format.ByteArray), 2,
				dictionaryPage(2, prefixed("a", "b")),
				dataPage(2, format.RLEDictionary, levels(1, 0, 1), levels(3, 3, 2), codes(1)),
				plainPage(0, levels(1), levels(3)),
				plainPage(1, levels(1, 1), levels(3, 3), prefixed("c")),
				dataPage(2, format.RLEDictionary, levels(1, 1, 0), levels(3, 3, 3), codes(0, 1))),
			"v BINARY: [b NULL c a], [b]",
		},
		{
			"bit-packed levels", single(x(optional), 3, plainPage(3, []byte{0b1010_0000}, littleEndian[int32](1, 2)).with(func(h *format.PageHeader) {
				h.DataPageHeader.V.DefinitionLevelEncoding = format.BitPacked
			})),
			"x INT: 1, NULL, 2",
		},
		{
			"deltas of 33 bits", single(x(required), 3, dataPage(3, format.DeltaBinaryPacked, intcodec.AppendDeltaBinaryPacked(nil, []int64{1<<31 - 1, -1 << 31, 1<<31 - 1}))),
			"x INT: 2147483647, -2147483648, 2147483647",
		},
		{"NULLs without a dictionary", single(x(optional), 1, dataPage(1, format.RLEDictionary, levels(1, 0))), "x INT: NULL"},
		{"NULLs without a delta header", single(x(optional), 1, dataPage(1, format.DeltaBinaryPacked, levels(1, 0))), "x INT: NULL"},
		{
			"a header larger than a read", single(x(required), 1, plainPage(1, littleEndian[int32](7)).with(func(h *format.PageHeader) {
				h.DataPageHeader.V.Statistics.MaxValue = make([]byte, 300_000)
			})),
			"x INT: 7",
		},
		{
			"a chunk size that leaves out a header",
			values[int32](x(required), 7).with(func(_ *draft, c *format.ColumnChunk) { c.MetaData.TotalCompressedSize -= 14 }),
			"x INT: 7",
		},
	}
}

func TestLayouts(t *testing.T) { checkExamples(t, layoutExamples()) }

func TestUnreadableColumnsFailOnlyWhenScanned(t *testing.T) {
	number := func(name string) node { return primitive(required, name, format.Int32) }
	file := build(1, []node{
		number("secret"),
		group(optional, "m", group(repeated, "key_value", number("key"), number("value"))).converted(deprecated.Map),
		list("matrix", group(repeated, "list", standardList(format.Int32))),
		group(optional, "any", number("metadata"), number("value")).logical(&format.VariantType{}),
		number("id"),
	}, nil, nil, nil, nil, nil, nil, []page{plainPage(1, littleEndian[int32](7))})
	file.RowGroups[0].Columns[0].CryptoMetadata.Value = &format.EncryptionWithFooterKey{}
	f := must(open(file.bytes()))

	for i, want := range []string{
		`column "secret" cannot be read: it is encrypted`,
		`column "m" cannot be read: it is a map`,
		`column "matrix" cannot be read: it is a list inside a list`,
		`column "any" cannot be read: it is a variant`,
	} {
		if _, err := f.Scan(0, []int{4, i}); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	var got []string
	err := eachBatch(t, f, []int{4}, func(b *column.Batch) bool {
		got = texts(t, b.Columns[0])
		return true
	})
	if err != nil || !slices.Equal(got, []string{"7"}) {
		t.Errorf("got %v, %v from the readable column", got, err)
	}
}

func TestDictionaryGainsNullOnlyWhenNeeded(t *testing.T) {
	const n = column.BatchRows
	full := dataPage(n, format.RLEDictionary, levels(1, slices.Repeat([]uint32{1}, n)...), codes(make([]uint32, n)...))
	empty := dataPage(n, format.RLEDictionary, levels(1, make([]uint32, n)...))
	f := must(open(single(primitive(optional, "v", format.ByteArray), 4*n, dictionaryPage(1, prefixed("a")), full, full, empty, empty).bytes()))

	var seen []*column.Vector
	var got []string
	for range 2 {
		must(0, eachBatch(t, f, []int{0}, func(b *column.Batch) bool {
			dict := b.Columns[0].Dict
			if !slices.Contains(seen, dict) {
				seen = append(seen, dict)
			}
			got = append(got, fmt.Sprint(slices.Index(seen, dict), texts(t, dict)))
			return true
		}))
	}
	const want = "0 [a], 0 [a], 1 [a NULL], 1 [a NULL], 2 [a], 2 [a], 3 [a NULL], 3 [a NULL]"
	if strings.Join(got, ", ") != want {
		t.Errorf("dictionaries by batch: got %q, want %s", got, want)
	}
}

func TestLargeValuesEndBatchesEarly(t *testing.T) {
	const rows, size = 12, column.BatchBytes/3 + 1
	value := strings.Repeat("x", size)
	each := func(v int32) []byte { return intcodec.AppendDeltaBinaryPacked(nil, slices.Repeat([]int32{v}, rows)) }
	first := func(v, others int32) []byte {
		return intcodec.AppendDeltaBinaryPacked(nil, append([]int32{v}, slices.Repeat([]int32{others}, rows-1)...))
	}
	all := []byte(strings.Repeat(value, rows))

	// Beside the large values are lists [0], [1], ..., which must stay in step.
	var ids []int32
	for i := range int32(rows) {
		ids = append(ids, i)
	}
	starts, present := levels(1, make([]uint32, rows)...), levels(3, slices.Repeat([]uint32{3}, rows)...)
	idPages := []page{plainPage(rows, starts, present, littleEndian(ids...))}

	for name, test := range map[string]struct {
		field node
		pages []page
	}{
		"one page":      {scalar(format.ByteArray), []page{plainPage(rows, prefixed(slices.Repeat([]string{value}, rows)...))}},
		"a page each":   {scalar(format.ByteArray), slices.Repeat([]page{plainPage(1, prefixed(value))}, rows)},
		"fixed":         {fixed(size), []page{plainPage(rows, all)}},
		"coded":         {scalar(format.ByteArray), []page{dictionaryPage(1, prefixed(value)), dataPage(rows, format.RLEDictionary, codes(make([]uint32, rows)...))}},
		"delta lengths": {scalar(format.ByteArray), []page{dataPage(rows, format.DeltaLengthByteArray, each(size), all)}},
		"prefixes":      {scalar(format.ByteArray), []page{dataPage(rows, format.DeltaByteArray, first(0, size), first(size, 0), []byte(value))}},
		"lists":         {standardList(format.ByteArray), []page{dataPage(rows, format.DeltaLengthByteArray, starts, present, each(size), all)}},
	} {
		f := must(open(build(rows, []node{standardList(format.Int32), test.field}, idPages, test.pages).bytes()))
		var batches []string
		err := eachBatch(t, f, []int{0, 1}, func(b *column.Batch) bool {
			batches = append(batches, strings.Join(texts(t, b.Columns[0]), ""))
			for _, got := range texts(t, b.Columns[1]) {
				if strings.Trim(got, "[]") != value {
					t.Errorf("%s: a value of %d bytes is wrong", name, len(got))
				}
			}
			return true
		})
		const want = "[0][1][2] [3][4][5] [6][7][8] [9][10][11]"
		if got := strings.Join(batches, " "); err != nil || got != want {
			t.Errorf("%s: got batches %s and error %v, want %s", name, got, err, want)
		}
	}
}
