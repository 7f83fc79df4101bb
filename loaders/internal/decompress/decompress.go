// Package decompress undoes the block compression of Parquet and ORC. Output
// goes into the caller's buffer and never past its length, so damaged input
// cannot choose how much memory is used. Decoders are pooled: every function
// may be called concurrently.
package decompress

import (
	"errors"
	"fmt"

	"github.com/anchore/go-lzo"
	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"

	"github.com/doris-etl/doris-etl/simd"
)

// Codec is a compression algorithm with its framing.
type Codec uint8

// The codecs.
const (
	None      Codec = iota
	Snappy          // one raw block
	Gzip            // one or more members
	Deflate         // a raw stream, which ORC calls ZLIB
	Zstd            // one or more frames
	Brotli          // one stream
	LZ4             // one raw block: ORC's LZ4 and Parquet's LZ4_RAW
	LZ4Legacy       // Parquet's LZ4: Hadoop's framing, an LZ4 frame or a raw block
	LZO             // one raw LZO1X block, as in ORC
	LZOLegacy       // Parquet's LZO: Hadoop's framing or a raw block
)

// decoder fills the start of dst and returns how many bytes it wrote.
type decoder func(dst, src []byte) (int, error)

var codecs = [...]struct {
	name   string
	decode decoder
	ratio  int64 // the most output that the format can get from a byte of input
}{
	None:      {"uncompressed", copyBlock, 1},
	Snappy:    {"snappy", snappyBlock, 22},
	Gzip:      {"gzip", gzipStreams.decode, 1032},
	Deflate:   {"deflate", deflateStreams.decode, 1032},
	Zstd:      {"zstd", zstdFrames, 1 << 15},
	Brotli:    {"brotli", brotliStreams.decode, 1 << 23},
	LZ4:       {"LZ4", lz4Block, 255},
	LZ4Legacy: {"LZ4", firstOf(hadoop(lz4Block), lz4Frame, lz4Block), 255},
	LZO:       {"LZO", lzoBlock, 255},
	LZOLegacy: {"LZO", firstOf(hadoop(lzoBlock), lzoBlock), 255},
}

var errTooLong = errors.New("it holds more bytes than declared")

// String returns the algorithm's name.
func (c Codec) String() string { return codecs[c].name }

// MaxOutput returns the most that n compressed bytes can hold, so that a larger
// claim can be refused before a buffer is made for it.
func (c Codec) MaxOutput(n int) int64 { return int64(n) * codecs[c].ratio }

// UpTo decompresses src into the start of dst and returns the number of bytes
// written. It is an error if they do not fit. The rest of dst is left arbitrary.
func (c Codec) UpTo(dst, src []byte) (int, error) {
	if len(src) == 0 {
		return 0, nil // some writers store nothing at all for no bytes
	}
	n, err := codecs[c].decode(dst[:len(dst):len(dst)], src)
	if err != nil {
		return 0, fmt.Errorf("corrupt %s data: %w", c, err)
	}
	return n, nil
}

// Exact decompresses src into dst. It is an error unless that fills dst exactly.
func (c Codec) Exact(dst, src []byte) error {
	n, err := c.UpTo(dst, src)
	if err == nil && n != len(dst) {
		return fmt.Errorf("corrupt %s data: it holds %d bytes, not the %d declared", c, n, len(dst))
	}
	return err
}

func copyBlock(dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, errTooLong
	}
	return copy(dst, src), nil
}

func snappyBlock(dst, src []byte) (int, error) {
	n, err := s2.DecodedLen(src)
	if err != nil {
		return 0, err
	}
	if n > len(dst) {
		return 0, errTooLong
	}
	if !simd.DecodeSnappy(dst[:n], src) {
		return 0, errors.New("an element reaches outside the block")
	}
	return n, nil
}

func lz4Block(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }

func lzoBlock(dst, src []byte) (int, error) { return lzo.Decompress(src, dst) }
