package decompress

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

type compressor func([]byte) []byte

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func streamed(open func(io.Writer) io.WriteCloser) compressor {
	return func(src []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		must(w.Write(src))
		must(0, w.Close())
		return out.Bytes()
	}
}

func inHalves(compress compressor) compressor {
	return func(src []byte) []byte { return append(compress(src[:len(src)/2]), compress(src[len(src)/2:])...) }
}

func compressLZ4(src []byte) []byte {
	dst := make([]byte, lz4.CompressBlockBound(len(src)))
	return dst[:must(lz4.CompressBlock(src, dst, nil))]
}

// storeLZO writes src as one run of literals, then the end mark.
func storeLZO(src []byte) []byte {
	head := []byte{byte(17 + len(src))}
	if extra := len(src) - 18; len(src) > 238 {
		head = append(make([]byte, 1+(extra-1)/255), byte((extra-1)%255+1))
	}
	return slices.Concat(head, src, []byte{0x11, 0, 0})
}

func inHadoopBlocks(compress compressor) compressor {
	return func(src []byte) (out []byte) {
		for block := range slices.Chunk(src, 5000) {
			out = binary.BigEndian.AppendUint32(out, uint32(len(block)))
			for chunk := range slices.Chunk(block, 2000) {
				packed := compress(chunk)
				out = append(binary.BigEndian.AppendUint32(out, uint32(len(packed))), packed...)
			}
		}
		return out
	}
}

var (
	compressGzip = streamed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	zstdEncoder  = must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)))
)

var framings = []struct {
	name     string
	codec    Codec
	compress compressor
}{
	{"none", None, slices.Clone[[]byte]},
	{"snappy", Snappy, func(b []byte) []byte { return snappy.Encode(nil, b) }},
	{"gzip", Gzip, compressGzip},
	{"gzip members", Gzip, inHalves(compressGzip)},
	{"deflate", Deflate, streamed(func(w io.Writer) io.WriteCloser { return must(flate.NewWriter(w, 5)) })},
	{"zstd frames", Zstd, inHalves(func(b []byte) []byte { return zstdEncoder.EncodeAll(b, nil) })},
	{"zstd stream", Zstd, streamed(func(w io.Writer) io.WriteCloser { zstdEncoder.Reset(w); return zstdEncoder })},
	{"brotli", Brotli, streamed(func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) })},
	{"lz4", LZ4, compressLZ4},
	{"legacy lz4 block", LZ4Legacy, compressLZ4},
	{"legacy lz4 frame", LZ4Legacy, streamed(func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) })},
	{"legacy lz4 hadoop", LZ4Legacy, inHadoopBlocks(compressLZ4)},
	{"lzo", LZO, storeLZO},
	{"legacy lzo block", LZOLegacy, storeLZO},
	{"legacy lzo hadoop", LZOLegacy, inHadoopBlocks(storeLZO)},
}

func sample(size int) []byte {
	rng := rand.New(rand.NewPCG(1, uint64(size)))
	var b []byte
	for len(b) < size {
		b = binary.LittleEndian.AppendUint64(b, rng.Uint64N(5000))
	}
	return b[:size]
}

func TestEveryFraming(t *testing.T) {
	for _, f := range framings {
		t.Run(f.name, func(t *testing.T) {
			for _, size := range []int{1, 30, 4999, 300_000} {
				want := sample(size)
				src, dst := f.compress(want), make([]byte, size+100)
				if err := f.codec.Exact(dst[:size], src); err != nil || !bytes.Equal(dst[:size], want) {
					t.Errorf("%d bytes: Exact gave other bytes, error %v", size, err)
				}
				clear(dst)
				if n, err := f.codec.UpTo(dst, src); err != nil || !bytes.Equal(dst[:n], want) {
					t.Errorf("%d bytes: UpTo gave %d other bytes, error %v", size, n, err)
				}
				if f.codec.Exact(dst, src) == nil {
					t.Errorf("%d bytes: too few were accepted", size)
				}
				if _, err := f.codec.UpTo(dst[:size-1], src); err == nil {
					t.Errorf("%d bytes: too many were accepted", size)
				}
				if f.codec.Exact(dst[:size], src[:len(src)/3]) == nil {
					t.Errorf("%d bytes: cut input was accepted", size)
				}
			}
		})
	}
}

func TestMaxOutputAllowsTheBestCompression(t *testing.T) {
	zeros := make([]byte, 4<<20)
	for _, f := range framings {
		if n := len(f.compress(zeros)); f.codec.MaxOutput(n) < int64(len(zeros)) {
			t.Errorf("%s: %d bytes hold %d, above the bound %d", f.name, n, len(zeros), f.codec.MaxOutput(n))
		}
	}
}

func FuzzUpTo(f *testing.F) {
	for _, framing := range framings {
		f.Add(uint8(framing.codec), uint16(300), framing.compress(sample(300)))
	}
	f.Fuzz(func(t *testing.T, codec uint8, room uint16, src []byte) {
		const guard = 64
		buffer := make([]byte, int(room)+guard)
		n, _ := Codec(int(codec)%len(codecs)).UpTo(buffer[:room], src)
		if n > int(room) || !bytes.Equal(buffer[room:], make([]byte, guard)) {
			t.Errorf("wrote past the %d bytes allowed (reported %d)", room, n)
		}
	})
}
