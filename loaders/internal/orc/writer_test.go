package orc

import (
	"bytes"
	"maps"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/doris-etl/doris-etl/intcodec"
)

// message builds Protocol Buffers.
type message []byte

func (m message) integer(number protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), value)
}

func (m message) bytes(number protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

// integers sets fields 1, 2 and so on.
func integers(values ...uint64) (m message) {
	for i, value := range values {
		m = m.integer(protowire.Number(i+1), value)
	}
	return m
}

// testType is a schema.
type testType struct {
	kind             kind
	precision, scale uint64
	children         []testType
}

func nested(k kind, children ...testType) testType { return testType{kind: k, children: children} }

// appendTo adds the subtree to a footer, with ids from id on. A struct's members
// are named a, b and so on.
func (t testType) appendTo(footer message, id uint64) (_ message, next uint64) {
	var subtree message
	node := integers(uint64(t.kind)).integer(5, t.precision).integer(6, t.scale)
	next = id + 1
	for i, child := range t.children {
		if node = node.integer(2, next); t.kind == kindStruct {
			node = node.bytes(3, []byte(string(rune('a'+i))))
		}
		subtree, next = child.appendTo(subtree, next)
	}
	return append(footer.bytes(4, node), subtree...), next
}

type streams map[streamKind][]byte

type testColumn struct {
	encoding       encoding
	dictionarySize int
	streams        streams
}

type testStripe struct {
	rows    int
	columns []testColumn
	extra   message // added to its footer
}

// testFile is written as it is described, whether or not that makes sense.
type testFile struct {
	schema          testType
	stripes         []testStripe
	codec           uint64
	chunkBytes      int
	hive11          bool
	statistics      message // of the stripes
	extraFooter     message // a repeated scalar field replaces the earlier value
	extraPostscript message
}

// oneColumn makes a file whose only field is stored in c.
func oneColumn(t testType, rows int, c testColumn) testFile {
	return testFile{schema: nested(kindStruct, t), stripes: []testStripe{{rows: rows, columns: []testColumn{{}, c}}}}
}

func signedV1(values ...int64) []byte   { return intcodec.AppendRLEv1(nil, values, signed) }
func unsignedV1(values ...int64) []byte { return intcodec.AppendRLEv1(nil, values, unsigned) }

func (f testFile) encode() []byte {
	file := []byte("ORC")
	footer, _ := f.schema.appendTo(nil, 0)
	rows := 0
	for _, stripe := range f.stripes {
		var directory message
		start := len(file)
		for id, c := range stripe.columns {
			for _, kind := range slices.Sorted(maps.Keys(c.streams)) {
				stored := f.compress(c.streams[kind])
				file = append(file, stored...)
				directory = directory.bytes(1, integers(uint64(kind), uint64(id), uint64(len(stored))))
			}
			directory = directory.bytes(2, integers(uint64(c.encoding), uint64(c.dictionarySize)))
		}
		stored := f.compress(append(directory, stripe.extra...))
		footer = footer.bytes(3, integers(uint64(start), 0, uint64(len(file)-start), uint64(len(stored)), uint64(stripe.rows)))
		file, rows = append(file, stored...), rows+stripe.rows
	}
	stored := f.compress(append(footer.integer(6, uint64(rows)), f.extraFooter...))
	script := integers(uint64(len(stored)), f.codec, uint64(f.chunkBytes))
	if f.statistics != nil {
		statistics := f.compress(f.statistics)
		file, script = append(file, statistics...), script.integer(5, uint64(len(statistics)))
	}
	if script = append(script, f.extraPostscript...); !f.hive11 {
		script = script.bytes(4, []byte{0, 12}).bytes(8000, []byte("ORC"))
	}
	return slices.Concat(file, stored, script, []byte{byte(len(script))})
}

func (f testFile) compress(plain []byte) (stream []byte) {
	if f.codec == 0 {
		return plain
	}
	for chunk := range slices.Chunk(plain, f.chunkBytes) {
		packed, original := compressors[f.codec](chunk), 0
		if len(packed) == 0 || len(packed) > len(chunk)+8 {
			packed, original = chunk, 1
		}
		header := 2*len(packed) + original
		stream = append(append(stream, byte(header), byte(header>>8), byte(header>>16)), packed...)
	}
	return stream
}

var (
	zstdEncoder, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	deflateWriter, _ = flate.NewWriter(nil, flate.BestSpeed)
	brotliWriter     = brotli.NewWriterLevel(nil, 0)
)

// compressors is indexed by CompressionKind. One that gives up returns nothing.
var compressors = [...]func([]byte) []byte{
	1: func(b []byte) []byte {
		var out bytes.Buffer
		deflateWriter.Reset(&out)
		_, _ = deflateWriter.Write(b)
		_ = deflateWriter.Close()
		return out.Bytes()
	},
	2: func(b []byte) []byte { return s2.EncodeSnappy(nil, b) },
	3: func(b []byte) []byte { // LZO, as one run of literals and the end mark
		if len(b) < 4 || len(b) > 238 {
			return nil
		}
		return slices.Concat([]byte{byte(17 + len(b))}, b, []byte{0x11, 0, 0})
	},
	4: func(b []byte) []byte {
		out := make([]byte, lz4.CompressBlockBound(len(b)))
		n, _ := lz4.CompressBlock(b, out, nil)
		return out[:n]
	},
	5: func(b []byte) []byte { return zstdEncoder.EncodeAll(b, nil) },
	6: func(b []byte) []byte {
		var out bytes.Buffer
		brotliWriter.Reset(&out)
		_, _ = brotliWriter.Write(b)
		_ = brotliWriter.Close()
		return out.Bytes()
	},
}
