package sink

import (
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Pages and row groups are cut by counting the rows and their bytes, so that the
// file does not depend on how the rows were batched.
const (
	pageRows      = 1 << 15
	pageBytes     = 1 << 20
	rowGroupRows  = 1 << 20
	rowGroupBytes = 16 << 20
)

type parquetFormat struct {
	writer         *parquet.Writer
	page, rowGroup tally
	values         []parquet.Value
}

type tally struct{ rows, bytes int }

func newParquet(w io.Writer, columns []Column) format {
	const never = 1<<31 - 1
	return &parquetFormat{writer: parquet.NewWriter(w,
		parquetSchema(columns),
		parquet.KeyValueMetadata(column.SketchesProperty, sketchesProperty(columns)),
		parquet.DefaultEncoding(&parquet.Plain),
		parquet.DataPageVersion(2),
		parquet.DataPageStatistics(false),
		parquet.PageBufferSize(never),
		parquet.ColumnPageBuffers(parquet.NewChunkBufferPool(256<<10)),
	)}
}

func (p *parquetFormat) Encoder() Encoder { return Unchanged }

func (p *parquetFormat) Write(b *column.Batch) error {
	for start := 0; start < b.Rows; {
		end := start
		for ; end < b.Rows && !p.pageIsFull(); end++ {
			p.page.rows++
			p.page.bytes += b.RowBytes(end)
		}
		for i, writer := range p.writer.ColumnWriters() {
			p.values = appendParquetValues(p.values[:0], b.Columns[i], start, end, i)
			if _, err := writer.WriteRowValues(p.values); err != nil {
				return err
			}
		}
		if p.pageIsFull() {
			if err := p.endPage(); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}

func (p *parquetFormat) pageIsFull() bool {
	return p.page.rows >= pageRows || p.page.bytes >= pageBytes
}

func (p *parquetFormat) endPage() error {
	p.rowGroup, p.page = tally{p.rowGroup.rows + p.page.rows, p.rowGroup.bytes + p.page.bytes}, tally{}
	if p.rowGroup.rows >= rowGroupRows || p.rowGroup.bytes >= rowGroupBytes {
		p.rowGroup = tally{}
		return p.writer.Flush()
	}
	for _, writer := range p.writer.ColumnWriters() {
		if err := writer.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (p *parquetFormat) end() error { return p.writer.Close() }

func appendParquetValues(dst []parquet.Value, v *column.Vector, start, end, index int) []parquet.Value {
	physical, millis := parquetLeaf(v.Type).Type().Kind(), inMillis(v.Type)
	for row := start; row < end; row++ {
		var value parquet.Value
		if v.IsNull(row) {
			dst = append(dst, value.Level(0, 0, index))
			continue
		}
		switch physical {
		case parquet.Boolean:
			value = parquet.BooleanValue(v.Words[row] != 0)
		case parquet.Int32:
			value = parquet.Int32Value(int32(v.Words[row]))
		case parquet.Int64:
			if value = parquet.Int64Value(v.Words[row]); millis {
				value = parquet.Int64Value(v.Words[row] / 1000)
			}
		case parquet.Float:
			value = parquet.FloatValue(float32(v.Float(row)))
		case parquet.Double:
			value = parquet.DoubleValue(v.Float(row))
		case parquet.FixedLenByteArray:
			value = parquet.FixedLenByteArrayValue(v.Bytes(row))
		default:
			value = parquet.ByteArrayValue(v.Bytes(row))
		}
		dst = append(dst, value.Level(0, 1, index))
	}
	return dst
}
