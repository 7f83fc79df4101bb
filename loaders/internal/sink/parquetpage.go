package sink

import (
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// parquetPage is a page that waits for the end of its row group.
type parquetPage struct {
	header meta.PageHeader
	levels []byte
	end    int // of its values, in those of its chunk

	// Once it is sealed:
	parts      [3][]byte // the header with the levels, and the body
	compressed []byte
	fullSize   int
}

// seal compresses the page's values and completes its header. Only those that are
// not compressed can have a second part.
func (p *parquetPage) seal(codec meta.CompressionCodec, values, more []byte) error {
	fullSize := len(p.levels) + len(values) + len(more)
	if codec == meta.Snappy {
		p.compressed = s2.EncodeSnappy(p.compressed[:cap(p.compressed)], values)
		values = p.compressed
	}
	var crc uint32
	for _, part := range [][]byte{p.levels, values, more} {
		crc = crc32.Update(crc, crc32.IEEETable, part)
	}
	p.header.UncompressedPageSize, p.header.CRC = int32(fullSize), int32(crc)
	p.header.CompressedPageSize = int32(len(p.levels) + len(values) + len(more))
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &p.header)
	p.parts, p.fullSize = [3][]byte{slices.Concat(header, p.levels), values, more}, len(header)+fullSize
	return err
}

// flush writes a sealed page, and counts it in its chunk's metadata.
func (p *parquetPage) flush(m *meta.ColumnMetaData, write func([]byte)) {
	for _, part := range p.parts {
		write(part)
		m.TotalCompressedSize += int64(len(part))
	}
	m.TotalUncompressedSize += int64(p.fullSize)
	p.parts = [3][]byte{}
}
