package sink

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/slab"
	"github.com/doris-etl/doris-etl/simd"
)

// parquetChunk gathers one column of a row group. Integers, and what is stored as
// one, are DELTA_BINARY_PACKED, strings are dictionary-coded while they are few, and the rest is PLAIN.
type parquetChunk struct {
	Column
	physical meta.Type
	encoding meta.Encoding
	codec    meta.CompressionCodec

	dictionary *parquetDictionary // of strings
	coding     bool
	entries    parquetPage
	entryBytes []byte

	rows, dense column.Vector // views of what is being added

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

func newParquetChunk(c Column) *parquetChunk {
	chunk := &parquetChunk{Column: c, physical: *parquetType(c.Type).PhysicalType(), encoding: meta.Plain, codec: meta.Snappy}
	if chunk.physical == meta.Int32 || chunk.physical == meta.Int64 {
		chunk.encoding = meta.DeltaBinaryPacked
	}
	if chunk.coding = c.Type.Kind == column.String; chunk.coding {
		chunk.dictionary = newParquetDictionary(c.Type)
	}
	if c.Type.IsSketch() { // they are about as dense as Snappy would make them
		chunk.codec = meta.Uncompressed
	}
	return chunk
}

// add takes rows of a flat vector. If it is told that the row group ends with
// them, it need not copy the last, which is the only one that can be huge.
func (c *parquetChunk) add(v *column.Vector, start, end int, last bool) {
	c.rows.Slice(v, start, end)
	c.addLevels(c.rows.Nulls, end-start)
	values := c.rows.Dense(&c.dense)
	if !v.Type.IsBytes() {
		c.words.Words = append(c.words.Words, values.Words...)
		return
	}
	if c.coding && c.dictionary.add(values) {
		return
	}
	c.stopCoding()
	if n := values.Len() - 1; last && n >= 0 && c.codec == meta.Uncompressed {
		c.lent, values.Spans = values.Bytes(n), values.Spans[:n]
		c.values = binary.LittleEndian.AppendUint32(c.appendPlain(c.values, values), uint32(len(c.lent)))
	} else {
		c.values = c.appendPlain(c.values, values)
	}
}

func (c *parquetChunk) stopCoding() {
	if c.coding {
		c.values, c.coding = c.appendPlain(c.values, c.dictionary.takeBack()), false
	}
}

func (c *parquetChunk) appendPlain(dst []byte, v *column.Vector) []byte {
	dst = slab.Grow(dst, 4*v.Len()+dataBytes(v, 0, v.Len()))
	for _, span := range v.Spans {
		if c.physical == meta.ByteArray {
			dst = binary.LittleEndian.AppendUint32(dst, span.End-span.Start)
		}
		dst = column.AppendSpan(dst, v.Data, span)
	}
	return dst
}

func (c *parquetChunk) addLevels(nulls []bool, rows int) {
	c.levels = slab.Grow(c.levels, rows)[:len(c.levels)+rows]
	levels := c.levels[len(c.levels)-rows:]
	if len(nulls) == 0 {
		simd.Fill(levels, 1)
	}
	for i, null := range nulls {
		levels[i] = uint32(column.BoolWord(!null))
		c.nulls += int(column.BoolWord(null))
	}
}

func (c *parquetChunk) endPage(rows int) {
	encoding := c.encoding
	switch {
	case !c.Type.IsBytes():
		c.encodeWords()
	case c.coding && !c.dictionary.isFull() && c.dictionary.set.Len() > 0:
		c.values, encoding = c.dictionary.appendPage(c.values), meta.RLEDictionary
	default:
		c.stopCoding()
	}
	// Pages of the last row group lie past the end, and their buffers are used again.
	c.pages = slab.Grow(c.pages[:cap(c.pages)], len(c.pages)+1-cap(c.pages))[:len(c.pages)+1]
	page := &c.pages[len(c.pages)-1]
	if page.end = len(c.values); c.nulls == 0 {
		page.levels = append(binary.AppendUvarint(page.levels[:0], uint64(rows)<<1), 1) // one run
	} else {
		page.levels = intcodec.AppendHybrid(page.levels[:0], c.levels, 1)
	}
	page.header = meta.PageHeader{Type: meta.DataPageV2, DataPageHeaderV2: thrift.New(meta.DataPageHeaderV2{
		NumValues: int32(rows), NumRows: int32(rows), NumNulls: int32(c.nulls),
		Encoding:                   encoding,
		DefinitionLevelsByteLength: int32(len(page.levels)),
		IsCompressed:               thrift.New(c.codec != meta.Uncompressed),
		Statistics:                 meta.Statistics{NullCount: int64(c.nulls)},
	})}
	c.nulls, c.levels, c.words.Words = 0, c.levels[:0], c.words.Words[:0]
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

// seal compresses page i, or with -1 the dictionary if there is one. Pages can be sealed concurrently.
func (c *parquetChunk) seal(i int) error {
	if i < 0 {
		return c.sealDictionary()
	}
	values, more := c.values[:c.pages[i].end], []byte(nil)
	if i > 0 {
		values = values[c.pages[i-1].end:]
	}
	if i == len(c.pages)-1 {
		more = c.lent
	}
	return c.pages[i].seal(c.codec, values, more)
}

func (c *parquetChunk) isCoded() bool {
	return c.pages[0].header.DataPageHeaderV2.V.Encoding == meta.RLEDictionary
}

func (c *parquetChunk) sealDictionary() error {
	if !c.isCoded() {
		return nil
	}
	entries := c.dictionary.values()
	c.entries.header = meta.PageHeader{
		Type:                 meta.DictionaryPage,
		DictionaryPageHeader: thrift.New(meta.DictionaryPageHeader{NumValues: int32(entries.Len()), Encoding: meta.Plain}),
	}
	c.entryBytes = c.appendPlain(c.entryBytes[:0], entries)
	return c.entries.seal(c.codec, c.entryBytes, nil)
}

// flush writes the sealed pages, which will start at offset, and empties the chunk.
func (c *parquetChunk) flush(offset int64, write func([]byte)) meta.ColumnMetaData {
	m := meta.ColumnMetaData{Type: c.physical, Encoding: []meta.Encoding{meta.RLE, c.encoding}, Codec: c.codec, PathInSchema: []string{c.Name}}
	if c.isCoded() {
		m.DictionaryPageOffset, m.Encoding = offset, append(m.Encoding, meta.RLEDictionary)
		c.entries.flush(&m, write)
	}
	m.DataPageOffset = offset + m.TotalCompressedSize
	for i := range c.pages {
		c.pages[i].flush(&m, write)
		m.NumValues += int64(c.pages[i].header.DataPageHeaderV2.V.NumValues)
		m.Statistics.NullCount += int64(c.pages[i].header.DataPageHeaderV2.V.NumNulls)
	}
	if c.coding = c.dictionary != nil; c.coding {
		c.dictionary.reset()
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
