package sink

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/slab"
	"github.com/doris-etl/doris-etl/simd"
)

// parquetChunk gathers one column of a row group. Integers, and what is stored as
// one, are DELTA_BINARY_PACKED, and the rest is PLAIN.
type parquetChunk struct {
	Column
	physical meta.Type
	encoding meta.Encoding
	codec    meta.CompressionCodec

	// The open page.
	nulls  int
	levels []uint32      // 1 for a value and 0 for a NULL
	words  column.Vector // not NULL, and not yet in values
	narrow []int32

	values []byte // of all pages
	lent   []byte // ends the last page, in memory that is the caller's
	pages  []parquetPage
	bounds column.Vector // the least and the greatest integer of each page
}

type parquetPage struct {
	rows, nulls int
	end         int // in values
	levels      []byte
	head        []byte // the header and the levels, once it is sealed
	compressed  []byte
	body        [2][]byte
	fullSize    int
}

func newParquetChunk(c Column) *parquetChunk {
	chunk := &parquetChunk{Column: c, physical: *parquetType(c.Type).PhysicalType(), encoding: meta.Plain, codec: meta.Snappy}
	if chunk.physical == meta.Int32 || chunk.physical == meta.Int64 {
		chunk.encoding = meta.DeltaBinaryPacked
	}
	if c.Type.IsSketch() { // they are about as dense as Snappy would make them
		chunk.codec = meta.Uncompressed
	}
	return chunk
}

// add takes rows of a flat vector. If it is told that the row group ends with
// them, it need not copy the last, which is the only one that can be huge.
func (c *parquetChunk) add(v *column.Vector, start, end int, last bool) {
	c.addLevels(v, start, end)
	if !v.Type.IsBytes() {
		c.addWords(v, start, end)
		return
	}
	if last && c.codec == meta.Uncompressed {
		c.lent = v.Bytes(end - 1)
	}
	values := slab.Grow(c.values, 4*(end-start)+dataBytes(v, start, end)-len(c.lent))
	for i, span := range v.Spans[start:end] {
		if c.physical == meta.ByteArray && !v.IsNull(start+i) {
			values = binary.LittleEndian.AppendUint32(values, span.End-span.Start)
		}
		if c.lent == nil || start+i < end-1 {
			values = column.AppendSpan(values, v.Data, span)
		}
	}
	c.values = values
}

func (c *parquetChunk) addLevels(v *column.Vector, start, end int) {
	c.levels = slab.Grow(c.levels, end-start)[:len(c.levels)+end-start]
	levels := c.levels[len(c.levels)-(end-start):]
	if len(v.Nulls) == 0 {
		simd.Fill(levels, 1)
		return
	}
	for i, null := range v.Nulls[start:end] {
		levels[i] = uint32(column.BoolWord(!null))
		c.nulls += int(column.BoolWord(null))
	}
}

func (c *parquetChunk) addWords(v *column.Vector, start, end int) {
	n := len(c.words.Words)
	c.words.Words = append(c.words.Words, v.Words[start:end]...)
	if words := c.words.Words; len(v.Nulls) > 0 {
		for i, null := range v.Nulls[start:end] {
			words[n] = v.Words[start+i]
			n += int(column.BoolWord(!null))
		}
		c.words.Words = words[:n]
	}
}

func (c *parquetChunk) endPage(rows int) {
	if !c.Type.IsBytes() {
		c.encodeWords()
	}
	c.pages = slab.Grow(c.pages[:cap(c.pages)], len(c.pages)+1-cap(c.pages))[:len(c.pages)+1]
	page := &c.pages[len(c.pages)-1]
	page.rows, page.nulls, page.end = rows, c.nulls, len(c.values)
	if c.nulls == 0 {
		page.levels = append(binary.AppendUvarint(page.levels[:0], uint64(rows)<<1), 1) // one run
	} else {
		page.levels = intcodec.AppendHybrid(page.levels[:0], c.levels, 1)
	}
	c.nulls, c.levels, c.words.Words = 0, c.levels[:0], c.words.Words[:0]
}

// reserve makes room for so many pages like the first, and some to spare. Doubling up
// to that size would touch three times the memory.
func (c *parquetChunk) reserve(pages float64) {
	c.values = slab.Grow(c.values, int(float64(len(c.values))*(pages*1.125-1)))
}

func (c *parquetChunk) encodeWords() {
	words := c.words.Words
	c.values = slab.Grow(c.values, 8*len(words))
	switch c.physical {
	case meta.Boolean:
		c.values = intcodec.AppendPacked(c.values, words, 1)
	case meta.Float:
		for row := range words {
			c.values = binary.LittleEndian.AppendUint32(c.values, math.Float32bits(float32(c.words.Float(row))))
		}
	case meta.Double:
		c.values = intcodec.AppendPacked(c.values, words, 64)
	case meta.Int32:
		c.narrow = column.Resize(c.narrow, len(words))
		for i, word := range words {
			c.narrow[i] = int32(word)
		}
		c.values = intcodec.AppendDeltaBinaryPacked(c.values, c.narrow)
	case meta.Int64:
		if inMillis(c.Type) {
			for i := range words {
				words[i] /= 1000
			}
		}
		c.values = intcodec.AppendDeltaBinaryPacked(c.values, words)
	}
	if c.encoding == meta.DeltaBinaryPacked && len(words) > 0 {
		least, greatest := c.boundsOf(&c.words)
		c.bounds.Words = append(c.bounds.Words, least, greatest)
	}
}

func (c *parquetChunk) boundsOf(v *column.Vector) (least, greatest int64) {
	if c.Type.Kind == column.Uint64 {
		lo, hi := simd.MinMax(v.Bits())
		return int64(lo), int64(hi)
	}
	return simd.MinMax(v.Words)
}

// seal compresses page i and gives it a header. Pages can be sealed concurrently.
func (c *parquetChunk) seal(i int) error {
	page := &c.pages[i]
	page.body = [2][]byte{c.values[:page.end]}
	if i > 0 {
		page.body[0] = page.body[0][c.pages[i-1].end:]
	}
	if i == len(c.pages)-1 {
		page.body[1] = c.lent
	}
	fullSize := len(page.levels) + len(page.body[0]) + len(page.body[1])
	if c.codec == meta.Snappy {
		page.compressed = s2.EncodeSnappy(page.compressed[:cap(page.compressed)], page.body[0])
		page.body[0] = page.compressed
	}
	crc := crc32.ChecksumIEEE(page.levels)
	for _, part := range page.body {
		crc = crc32.Update(crc, crc32.IEEETable, part)
	}
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &meta.PageHeader{
		Type:                 meta.DataPageV2,
		UncompressedPageSize: int32(fullSize),
		CompressedPageSize:   int32(len(page.levels) + len(page.body[0]) + len(page.body[1])),
		CRC:                  int32(crc),
		DataPageHeaderV2: thrift.New(meta.DataPageHeaderV2{
			NumValues: int32(page.rows), NumRows: int32(page.rows), NumNulls: int32(page.nulls),
			Encoding:                   c.encoding,
			DefinitionLevelsByteLength: int32(len(page.levels)),
			IsCompressed:               thrift.New(c.codec != meta.Uncompressed),
			Statistics:                 meta.Statistics{NullCount: int64(page.nulls)},
		}),
	})
	page.head, page.fullSize = slices.Concat(header, page.levels), len(header)+fullSize
	return err
}

// flush writes the sealed pages, which will start at offset, and empties the chunk.
func (c *parquetChunk) flush(offset int64, write func([]byte)) meta.ColumnMetaData {
	m := meta.ColumnMetaData{
		Type: c.physical, Encoding: []meta.Encoding{meta.RLE, c.encoding}, Codec: c.codec,
		PathInSchema: []string{c.Name}, DataPageOffset: offset,
	}
	for _, page := range c.pages {
		for _, part := range [][]byte{page.head, page.body[0], page.body[1]} {
			write(part)
			m.TotalCompressedSize += int64(len(part))
		}
		m.TotalUncompressedSize += int64(page.fullSize)
		m.NumValues += int64(page.rows)
		m.Statistics.NullCount += int64(page.nulls)
	}
	if len(c.bounds.Words) > 0 {
		least, greatest := c.boundsOf(&c.bounds)
		m.Statistics.MinValue, m.Statistics.MaxValue = c.plain(least), c.plain(greatest)
	}
	c.values, c.lent, c.pages, c.bounds.Words = c.values[:0], nil, c.pages[:0], c.bounds.Words[:0]
	return m
}

func (c *parquetChunk) plain(word int64) []byte {
	if c.physical == meta.Int32 {
		return binary.LittleEndian.AppendUint32(nil, uint32(word))
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(word))
}
