package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
	"github.com/doris-etl/doris-etl/loaders/internal/decompress"
)

const (
	// minRead keeps tiny pages from costing a system call each.
	minRead = 64 << 10
	// usualHeader is read with each page, to have the next one's header at hand.
	usualHeader = 512
	// chunkSlack allows for parquet-mr before 1.2.9, which left the dictionary
	// page's header out of a chunk's size.
	chunkSlack = 100
)

var codecs = map[format.CompressionCodec]decompress.Codec{
	format.Uncompressed: decompress.None,
	format.Snappy:       decompress.Snappy,
	format.Gzip:         decompress.Gzip,
	format.LZO:          decompress.LZOLegacy,
	format.Brotli:       decompress.Brotli,
	format.Lz4:          decompress.LZ4Legacy,
	format.Zstd:         decompress.Zstd,
	format.Lz4Raw:       decompress.LZ4,
}

var errPastChunk = errors.New("the page runs past the end of its column chunk")

// pageReader steps through the pages of a chunk. What it returns is the
// caller's to read and change until the next page.
type pageReader struct {
	source io.ReaderAt
	codec  decompress.Codec
	thrift *thriftDecoder

	window []byte // backs unread
	unread []byte
	offset int64 // in the file, of the byte after unread
	end    int64 // of the chunk: reading ahead stops here
	limit  int64 // no page goes past this

	number   int // of the current page, from 0
	header   pageHeader
	stored   []byte // its body, as in the file
	expanded []byte

	// A large compressed page, and a dictionary page's expansion, are needed only for
	// a moment. In borrowed buffers they take no room in each of a thousand columns.
	borrowed []*[]byte
}

var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (p *pageReader) borrow(size int) []byte {
	buffer := spareBuffers.Get().(*[]byte)
	*buffer = column.Resize(*buffer, size)
	p.borrowed = append(p.borrowed, buffer)
	return *buffer
}

// giveBack is called once a page has been opened.
func (p *pageReader) giveBack() {
	for _, buffer := range p.borrowed {
		if cap(*buffer) <= maxPooledBytes {
			spareBuffers.Put(buffer)
		}
	}
	clear(p.borrowed)
	p.borrowed, p.stored = p.borrowed[:0], nil
}

func (p *pageReader) reset(f *File, meta *chunkMeta) error {
	if p.thrift == nil {
		p.thrift = newThriftDecoder()
	}
	var known bool
	if p.codec, known = codecs[meta.Codec]; !known {
		return fmt.Errorf("unknown compression codec %d", meta.Codec)
	}
	start := meta.start()
	if start < 0 || meta.Bytes < 0 || start > f.dataEnd || meta.Bytes > f.dataEnd-start {
		return fmt.Errorf("the file is cut short or damaged: %d bytes at offset %d lie outside its data", meta.Bytes, start)
	}
	p.source, p.unread, p.number = f.source, nil, -1
	p.offset, p.end = start, start+meta.Bytes
	p.limit = min(p.end+chunkSlack, f.dataEnd)
	return nil
}

// next reads a page and verifies its checksum.
func (p *pageReader) next() error {
	p.number++
	if err := p.readHeader(); err != nil {
		return err
	}
	h := &p.header
	for _, size := range [...]int32{h.Size, h.StoredSize} {
		if size < 0 || size > maxPageBytes {
			return overLimit("bytes in a page", int64(size), maxPageBytes)
		}
	}
	if err := p.readStored(int(h.StoredSize)); err != nil {
		return err
	}
	if h.Checksum.Valid {
		if sum := crc32.ChecksumIEEE(p.stored); sum != uint32(h.Checksum.V) {
			return fmt.Errorf("the page is damaged: its checksum is %08x, not the recorded %08x", sum, uint32(h.Checksum.V))
		}
	}
	return nil
}

func (p *pageReader) readStored(size int) error {
	borrows := size > minRead && size > len(p.unread) && (p.isCompressed() || p.header.Type == format.DictionaryPage)
	own := p.window
	if borrows && int64(size-len(p.unread)) <= p.limit-p.offset {
		p.window = p.borrow(size + minRead)
	}
	err := p.need(size)
	if err == nil {
		p.stored, p.unread = p.unread[:size], p.unread[size:]
	}
	if borrows {
		own = append(own[:0], p.unread...)
		p.window, p.unread = own, own
	}
	return err
}

// readHeader widens the window until the header, whose length is not stored, fits.
func (p *pageReader) readHeader() error {
	for {
		p.header = pageHeader{}
		err := io.EOF
		if len(p.unread) > 0 {
			var n int
			if n, err = p.thrift.decode(p.unread, &p.header); err == nil {
				p.unread = p.unread[n:]
				return nil
			}
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("bad page header: %w", err)
		}
		if len(p.unread) >= maxHeaderBytes {
			return overLimit("bytes or more in a page header", int64(len(p.unread)), maxHeaderBytes)
		}
		more := min(int64(len(p.unread)), p.limit-p.offset)
		if err := p.need(len(p.unread) + max(int(more), 1)); err != nil {
			return err
		}
	}
}

// need makes at least n bytes unread.
func (p *pageReader) need(n int) error {
	kept := len(p.unread)
	missing := int64(n - kept)
	if missing <= 0 {
		return nil
	}
	if missing > p.limit-p.offset {
		return errPastChunk
	}
	size := max(missing, min(max(missing+usualHeader, minRead), p.end-p.offset))
	p.window = column.Resize(p.window, kept+int(size))
	copy(p.window, p.unread)
	p.unread = p.window
	p.offset += size
	return colfile.ReadAt(p.source, p.window[kept:], p.offset-size)
}

func (p *pageReader) isCompressed() bool {
	v2 := &p.header.DataV2.V
	return p.codec != decompress.None && (p.header.Type != format.DataPageV2 || !v2.IsCompressed.Valid || v2.IsCompressed.V)
}

// body decompresses the page, whose first plain bytes are not compressed.
func (p *pageReader) body(plain int) (body []byte, err error) {
	if !p.isCompressed() {
		return p.stored, nil
	}
	src, size := p.stored[plain:], int(p.header.Size)-plain
	if size < 0 || int64(size) > p.codec.MaxOutput(len(src)) {
		return nil, fmt.Errorf("%d bytes of %s data cannot hold the %d declared", len(src), p.codec, size)
	}
	if p.header.Type == format.DictionaryPage {
		body = p.borrow(size)
	} else {
		p.expanded = column.Resize(p.expanded, plain+size)
		body = p.expanded
	}
	copy(body, p.stored[:plain])
	return body, p.codec.Exact(body[plain:], src)
}
