package parquet_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/parquet"
)

// This file builds files page by page, for what no library writes any more or
// should ever write, and reads files back as text.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func marshal(v any) []byte { return must(thrift.Marshal(new(thrift.CompactProtocol), v)) }

// node is a subtree of a schema.
type node []format.SchemaElement

const (
	required = format.Required
	optional = format.Optional
	repeated = format.Repeated
)

func primitive(repetition format.FieldRepetitionType, name string, physical format.Type) node {
	return node{{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(physical)}}
}

func group(repetition format.FieldRepetitionType, name string, members ...node) node {
	self := node{{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(len(members)))}}
	return append(self, slices.Concat(members...)...)
}

func scalar(physical format.Type) node { return primitive(required, "v", physical) }

func fixed(size int32) node {
	n := scalar(format.FixedLenByteArray)
	n[0].TypeLength = thrift.New(size)
	return n
}

func (n node) logical(t format.LogicalTypeValue) node {
	n[0].LogicalType.Value = t
	return n
}

func (n node) converted(t deprecated.ConvertedType) node {
	n[0].ConvertedType = thrift.New(t)
	return n
}

func littleEndian[T any](values ...T) []byte {
	return must(binary.Append(nil, binary.LittleEndian, values))
}

func prefixed(values ...string) (out []byte) {
	for _, v := range values {
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(v))), v...)
	}
	return out
}

// levels encodes the levels of a version 1 page.
func levels(highest uint32, values ...uint32) []byte {
	return prefixed(string(intcodec.AppendHybrid(nil, values, bits.Len32(highest))))
}

func codes(values ...uint32) []byte { return intcodec.AppendHybrid([]byte{8}, values, 8) }

type page struct {
	header format.PageHeader
	body   []byte
}

func dataPage(entries int, encoding format.Encoding, parts ...[]byte) page {
	return page{body: slices.Concat(parts...), header: format.PageHeader{DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(entries), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})}}.sized()
}

func plainPage(entries int, parts ...[]byte) page { return dataPage(entries, format.Plain, parts...) }

func dictionaryPage(entries int, body []byte) page {
	return page{body: body, header: format.PageHeader{
		Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(entries)}),
	}}.sized()
}

func (p page) sized() page {
	p.header.CompressedPageSize, p.header.UncompressedPageSize = int32(len(p.body)), int32(len(p.body))
	return p
}

func (p page) with(change func(*format.PageHeader)) page {
	change(&p.header)
	return p
}

// draft is a file of one row group whose footer can still be changed.
type draft struct {
	format.FileMetaData
	data []byte
}

// build takes the top-level fields, and the pages of each leaf.
func build(rows int, fields []node, chunks ...[]page) *draft {
	d := &draft{data: []byte("PAR1")}
	d.Version, d.Schema = 1, thrift.Slice[format.SchemaElement](group(required, "root", fields...))
	g := format.RowGroup{NumRows: int64(rows)}
	for _, e := range d.Schema {
		if !e.Type.Valid {
			continue
		}
		meta := format.ColumnMetaData{Type: e.Type.V, DataPageOffset: int64(len(d.data))}
		if len(chunks) > 0 {
			for _, p := range chunks[0] {
				d.data = append(append(d.data, marshal(&p.header)...), p.body...)
				meta.NumValues += int64(p.header.DataPageHeader.V.NumValues)
			}
			chunks = chunks[1:]
		}
		meta.TotalCompressedSize = int64(len(d.data)) - meta.DataPageOffset
		g.Columns = append(g.Columns, format.ColumnChunk{MetaData: meta})
	}
	d.RowGroups = append(d.RowGroups, g)
	return d
}

func single(field node, rows int, pages ...page) *draft { return build(rows, []node{field}, pages) }

func (d *draft) with(change func(*draft, *format.ColumnChunk)) *draft {
	change(d, &d.RowGroups[0].Columns[0])
	return d
}

func (d *draft) bytes() []byte { return withFooter(d.data, marshal(&d.FileMetaData)) }

func withFooter(data, footer []byte) []byte {
	return slices.Concat(data, footer, littleEndian(uint32(len(footer))), []byte("PAR1"))
}

func open(file []byte) (*parquet.File, error) {
	return parquet.Open(bytes.NewReader(file), int64(len(file)))
}

func allFields(f column.File) (fields []int) {
	for i := range f.Fields() {
		fields = append(fields, i)
	}
	return fields
}

// eachBatch scans until visit returns false, and checks the shape of each batch.
func eachBatch(t testing.TB, f column.File, fields []int, visit func(*column.Batch) bool) error {
	for part, rows := range f.Parts() {
		s, err := f.Scan(part, fields)
		if err != nil {
			return err
		}
		var b *column.Batch
		for b, err = s.Next(); err == nil; b, err = s.Next() {
			if rows -= int64(b.Rows); b.Rows < 1 || b.Rows > column.BatchRows || rows < 0 {
				t.Fatalf("a batch of %d rows leaves %d", b.Rows, rows)
			}
			for i, v := range b.Columns {
				if field := f.Fields()[fields[i]]; v.Len() != b.Rows || v.Type != field.Type || (v.Elements != nil) != field.List {
					t.Fatalf("%d rows of %s in a batch of %d for %+v", v.Len(), v.Type, b.Rows, field)
				}
			}
			if !visit(b) {
				s.Close()
				return nil
			}
		}
		s.Close()
		if !errors.Is(err, io.EOF) {
			return err
		}
		if rows != 0 {
			t.Fatalf("part %d ended %d rows early", part, rows)
		}
	}
	return nil
}

// texts returns the rows of a vector of any form.
func texts(t testing.TB, v *column.Vector) (rows []string) {
	if v.Elements != nil {
		elements, start := texts(t, v.Elements), uint32(0)
		for i, end := range v.Ends {
			if rows = append(rows, fmt.Sprint(elements[start:end])); v.IsNull(i) {
				rows[i] = "NULL"
			}
			start = end
		}
		return rows
	}
	v = v.Flat(new(column.Vector))
	for i := range v.Len() {
		switch {
		case !v.IsNull(i):
			rows = append(rows, string(v.AppendText(nil, i)))
		case v.Type.IsBytes() && len(v.Bytes(i)) > 0, !v.Type.IsBytes() && v.Words[i] != 0:
			t.Fatalf("NULL row %d holds something", i)
		default:
			rows = append(rows, "NULL")
		}
	}
	return rows
}

// readColumns returns the rows of every field.
func readColumns(t testing.TB, f column.File) ([][]string, error) {
	columns := make([][]string, len(f.Fields()))
	return columns, eachBatch(t, f, allFields(f), func(b *column.Batch) bool {
		for i, v := range b.Columns {
			columns[i] = append(columns[i], texts(t, v)...)
		}
		return true
	})
}

// contents returns a line such as "a.b INT: 1, NULL" for each field, or else the error.
func contents(t testing.TB, file []byte) string {
	f, err := open(file)
	if err != nil {
		return err.Error()
	}
	columns, err := readColumns(t, f)
	if err != nil {
		return err.Error()
	}
	var lines []string
	for i, field := range f.Fields() {
		lines = append(lines, fmt.Sprintf("%s %s: %s", strings.Join(field.Path, "."), field.Type, strings.Join(columns[i], ", ")))
	}
	return strings.Join(lines, "\n")
}

type example struct {
	name string
	file *draft
	want string // the end of its contents
}

func checkExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if got := contents(t, e.file.bytes()); !strings.HasSuffix(got, e.want) {
				t.Errorf("\n got %s\nwant %s", got, e.want)
			}
		})
	}
}
