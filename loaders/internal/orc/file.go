// Package orc reads ORC files of versions 0.11 and 0.12 into column batches.
//
// A file is read from its end:
//
//	"ORC" | stripe ... | stripe statistics | footer | postscript | its length, 1 byte
//
// The postscript names the codec and gives the footer's length. The footer holds
// the schema and the place of each stripe. A stripe is a run of streams, a few
// for each column, and then a footer of its own that lists them. All metadata is
// in Protocol Buffers, and everything but the postscript is compressed.
package orc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
	"github.com/doris-etl/doris-etl/loaders/internal/decompress"
)

// Limits on what a file may claim.
const (
	maxFooterBytes       = 128 << 20 // of a file or a stripe, after decompression too
	maxChunkBytes        = 1 << 23   // a chunk's header has 23 bits for its length
	maxColumns           = 100_000   // counting structs, lists and the like
	maxDepth             = 100
	maxStripes           = 1 << 20
	maxStripeRows        = 1 << 31
	maxDictionaryEntries = 1 << 26
	maxListElements      = 1 << 24
	maxHeldBytes         = column.MaxValueBytes // in a value, a list or a dictionary
)

const (
	magic             = "ORC"
	tailBytes         = 16 << 10 // read at once, in the hope that it holds the footer
	defaultChunkBytes = 256 << 10
)

// codecs is indexed by the format's CompressionKind.
var codecs = [...]decompress.Codec{
	decompress.None, decompress.Deflate, decompress.Snappy, decompress.LZO, decompress.LZ4, decompress.Zstd, decompress.Brotli,
}

// File is an open ORC file. It implements [column.File].
type File struct {
	source
	version string
	footer  footer
	fields  []column.Field
	leaves  []leaf // one for each field

	statistics    extent // of the stripes
	writerVersion uint64 // counts the faults that the writer has had mended

	stripeFooters sync.Map // by stripe, the messages that a forecast read
}

// Open reads the metadata of the ORC file that r holds, which is size bytes long.
func Open(r io.ReaderAt, size int64) (*File, error) {
	if size <= int64(len(magic)) {
		return nil, fmt.Errorf("not an ORC file, or one cut short: it has only %d bytes", size)
	}
	tail := make([]byte, min(size, tailBytes))
	if err := colfile.ReadAt(r, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	script, err := findPostscript(r, tail, size)
	if err != nil {
		return nil, err
	}
	f := &File{source: source{file: r}}
	if err = f.adopt(script); err == nil {
		err = f.readFooter(script, tail, size)
	}
	switch {
	case err == nil:
		return f, nil
	case script.magic == "": // the last bytes may only happen to look like a postscript
		return nil, fmt.Errorf("%w (%w)", errCutShort, err)
	}
	return nil, fmt.Errorf("ORC metadata: %w", err)
}

var errCutShort = errors.New("the ORC file has no proper end: it is cut short, damaged or still being written")

// findPostscript tells a file that has lost its end from one of another format.
func findPostscript(r io.ReaderAt, tail []byte, size int64) (postscript, error) {
	var script postscript
	last := len(tail) - 1
	start := last - int(tail[last])
	plausible := start >= 0 && script.parse(tail[start:last]) == nil &&
		script.footerLength > 0 && script.footerLength < uint64(size)
	if plausible && script.magic == magic {
		return script, nil
	}
	header := make([]byte, len(magic))
	if err := colfile.ReadAt(r, header, 0); err != nil {
		return script, err
	}
	switch {
	case string(header) != magic:
		return script, errors.New(`not an ORC file: it does not begin with "ORC"`)
	case plausible && script.magic == "" && len(script.version) == 0: // as Hive 0.11 wrote it
		return script, nil
	}
	return script, errCutShort
}

// adopt takes the version and the compression from the postscript.
func (f *File) adopt(script postscript) error {
	f.version = "0.11"
	if v := script.version; len(v) >= 2 {
		f.version = fmt.Sprintf("%d.%d", v[0], v[1])
	}
	switch {
	case f.version != "0.11" && f.version != "0.12":
		return fmt.Errorf("version %s is not supported, only 0.11 and 0.12", f.version)
	case script.codec >= uint64(len(codecs)):
		return fmt.Errorf("compression kind %d is not supported", script.codec)
	case script.codec != 0 && script.chunkBytes > maxChunkBytes:
		return overLimit("a compression chunk", script.chunkBytes, maxChunkBytes, "bytes")
	case script.footerLength > maxFooterBytes:
		return overLimit("the footer", script.footerLength, maxFooterBytes, "bytes")
	}
	f.codec, f.chunkBytes = codecs[script.codec], defaultChunkBytes
	if script.codec != 0 && script.chunkBytes > 0 {
		f.chunkBytes = int(script.chunkBytes)
	}
	return nil
}

func (f *File) readFooter(script postscript, tail []byte, size int64) error {
	start := size - 1 - int64(tail[len(tail)-1]) - int64(script.footerLength)
	if start < 0 {
		return errors.New("the footer is longer than the file")
	}
	from, place := f.source, extent{start, int64(script.footerLength)}
	if tailOffset := size - int64(len(tail)); start >= tailOffset {
		from.file, place.offset = bytes.NewReader(tail), start-tailOffset
	}
	message, err := from.readMessage(place)
	if err != nil {
		return err
	}
	if err := f.footer.parse(message); err != nil {
		return err
	}
	if err := f.footer.checkStripes(uint64(start)); err != nil {
		return err
	}
	if length := script.statisticsLength; length <= uint64(start) {
		f.statistics, f.writerVersion = extent{start - int64(length), int64(length)}, script.writerVersion
	}
	f.fields, f.leaves, err = flatten(f.footer.types, f.footer.encrypted)
	return err
}

// Fields lists the columns, with each struct replaced by its members.
func (f *File) Fields() []column.Field { return f.fields }

// Parts gives the number of rows in each stripe.
func (f *File) Parts() []int64 {
	rows := make([]int64, len(f.footer.stripes))
	for i, stripe := range f.footer.stripes {
		rows[i] = int64(stripe.rows)
	}
	return rows
}

func overLimit(what string, size, limit uint64, unit string) error {
	return fmt.Errorf("%s has %d %s, and the limit is %d", what, size, unit, limit)
}
