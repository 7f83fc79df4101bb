package decompress

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// stream is a reusable decompressor from a library that offers only a reader.
type stream struct {
	reader io.Reader
	reset  func(io.Reader) error
	source bytes.Reader
	excess [1]byte
}

type streamPool struct{ sync.Pool }

func poolOf(create func() (reader io.Reader, reset func(io.Reader) error)) *streamPool {
	return &streamPool{sync.Pool{New: func() any {
		s := new(stream)
		s.reader, s.reset = create()
		return s
	}}}
}

var (
	gzipStreams = poolOf(func() (io.Reader, func(io.Reader) error) {
		r := new(gzip.Reader)
		return r, r.Reset
	})
	deflateStreams = poolOf(func() (io.Reader, func(io.Reader) error) {
		r := flate.NewReader(nil)
		return r, func(src io.Reader) error { return r.(flate.Resetter).Reset(src, nil) }
	})
	brotliStreams = poolOf(func() (io.Reader, func(io.Reader) error) {
		r := brotli.NewReader(nil)
		return r, r.Reset
	})
	lz4Streams = poolOf(func() (io.Reader, func(io.Reader) error) {
		r := lz4.NewReader(nil)
		return r, func(src io.Reader) error { r.Reset(src); return nil }
	})
)

func (p *streamPool) decode(dst, src []byte) (int, error) {
	s := p.Get().(*stream)
	s.source.Reset(src)
	n, err := s.readAll(dst)
	if err == nil { // a failed decompressor may keep some of its input
		s.source.Reset(nil)
		p.Put(s)
	}
	return n, err
}

// readAll reads up to the end of the stream, where a checksum may be.
func (s *stream) readAll(dst []byte) (int, error) {
	err := s.reset(&s.source)
	written := 0
	for err == nil {
		var n int
		if written < len(dst) {
			n, err = s.reader.Read(dst[written:])
		} else if n, err = s.reader.Read(s.excess[:]); n > 0 {
			return 0, errTooLong
		}
		written += n
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return written, nil
}

func lz4Frame(dst, src []byte) (int, error) {
	const magic = "\x04\x22\x4d\x18"
	if !bytes.HasPrefix(src, []byte(magic)) {
		return 0, errFraming
	}
	return lz4Streams.decode(dst, src)
}

var zstdDecoders sync.Pool

func zstdFrames(dst, src []byte) (n int, err error) {
	d, ok := zstdDecoders.Get().(*zstd.Decoder)
	if !ok {
		if d, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return 0, err
		}
	}
	defer zstdDecoders.Put(d)
	out, err := d.DecodeAll(src, dst[:0])
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > len(dst):
		return 0, errTooLong
	case len(out) > 0 && &out[0] != &dst[0]:
		copy(dst, out) // the decoder wanted room past the end and moved
	}
	return len(out), err
}
