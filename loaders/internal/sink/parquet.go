package sink

import (
	"context"
	"encoding/binary"
	"io"
	"runtime"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/slab"
)

// Pages and row groups are cut by counting the rows and their bytes, so that the
// file does not depend on how the rows were batched. The bytes are of all columns together.
const (
	pageRows     = 1 << 15
	rowGroupRows = 1 << 20
)

func pageBytes(columns int) int     { return min(max(1<<20, columns*32<<10), 16<<20) }
func rowGroupBytes(columns int) int { return min(max(16<<20, columns*128<<10), 48<<20) }

const parquetMagic = "PAR1"

// parquetFormat takes the schema, the headers and the footer from parquet-go, and
// fills the pages itself, because that library's writer goes value by value.
type parquetFormat struct {
	w      io.Writer
	offset int64
	err    error

	columns        []Column
	footer         fileMetaData
	chunks         []*parquetChunk
	metadata       []meta.ColumnChunk // scratch
	page, rowGroup tally
}

type tally struct{ rows, bytes int }

func newParquet(w io.Writer, columns []Column) format {
	p := &parquetFormat{w: w, columns: columns, footer: parquetFooter(columns)}
	for _, c := range columns {
		p.chunks = append(p.chunks, newParquetChunk(c))
	}
	p.write([]byte(parquetMagic))
	return p
}

func (p *parquetFormat) Encoder() Encoder { return Unchanged }

func (p *parquetFormat) Write(b *column.Batch) error {
	pageLimit, rowGroupLimit := pageBytes(len(p.chunks)), rowGroupBytes(len(p.chunks))
	for start := 0; start < b.Rows && p.err == nil; {
		end, bytes := reach(b, start, min(b.Rows, start+pageRows-p.page.rows), pageLimit-p.page.bytes)
		p.page = tally{p.page.rows + end - start, p.page.bytes + bytes}
		endsRowGroup := p.page.bytes >= pageLimit && p.rowGroup.bytes+p.page.bytes >= rowGroupLimit
		for i, chunk := range p.chunks {
			chunk.add(b.Columns[i], start, end, endsRowGroup)
		}
		if p.page.rows == pageRows || p.page.bytes >= pageLimit {
			first := p.rowGroup.rows == 0 && p.footer.NumRows == 0
			if p.endPage(); first {
				p.reserve(min(rowGroupRows/float64(p.rowGroup.rows), float64(rowGroupLimit+pageLimit)/float64(p.rowGroup.bytes)))
			}
		}
		if p.rowGroup.rows >= rowGroupRows || p.rowGroup.bytes >= rowGroupLimit {
			p.endRowGroup()
		}
		start = end
	}
	return p.err
}

// reserve makes room for so many pages like the first, and some to spare. Doubling up
// to that size would touch three times the memory.
func (p *parquetFormat) reserve(pages float64) {
	for _, c := range p.chunks {
		c.values = slab.Grow(c.values, int(float64(len(c.values))*(pages*1.125-1)))
	}
}

func (p *parquetFormat) endPage() {
	for _, chunk := range p.chunks {
		chunk.endPage(p.page.rows)
	}
	p.rowGroup, p.page = tally{p.rowGroup.rows + p.page.rows, p.rowGroup.bytes + p.page.bytes}, tally{}
}

func (p *parquetFormat) endRowGroup() {
	pages := 1 + len(p.chunks[0].pages) // with the dictionary's
	p.fail(parallel.Each(context.Background(), pages*len(p.chunks), runtime.GOMAXPROCS(0), func(i int) error {
		return p.chunks[i/pages].seal(i%pages - 1)
	}))
	group := meta.RowGroup{NumRows: int64(p.rowGroup.rows), FileOffset: p.offset, Columns: p.metadata[:0]}
	for _, chunk := range p.chunks {
		metadata := chunk.flush(p.offset, p.write)
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: metadata})
		group.TotalByteSize += metadata.TotalUncompressedSize
	}
	group.TotalCompressedSize, p.metadata = p.offset-group.FileOffset, group.Columns
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &group)
	p.fail(err)
	p.footer.RowGroups = append(p.footer.RowGroups, slices.Clone(encoded))
	p.footer.NumRows += group.NumRows
	p.rowGroup = tally{}
}

func (p *parquetFormat) end() error {
	if p.page.rows > 0 {
		p.endPage()
	}
	if p.rowGroup.rows > 0 {
		p.endRowGroup()
	}
	recordNumberings(&p.footer, p.columns)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &p.footer)
	p.fail(err)
	p.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
	return p.err
}

func (p *parquetFormat) write(b []byte) {
	if p.err == nil && len(b) > 0 {
		_, p.err = p.w.Write(b)
		p.offset += int64(len(b))
	}
}

func (p *parquetFormat) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}
