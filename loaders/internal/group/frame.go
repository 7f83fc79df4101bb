package group

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// A frame is a batch as a log holds it. Shards keep frames in their files, so a
// change here needs a new version of those.
//
//	header   kind (1 byte), rows (4), length of the rest (8)
//	columns  each: 1 if it has NULLs, else 0; if so, a FOR block of ones and zeros;
//	         then a FOR block of its words, or one of its lengths and the bytes
type frameKind uint8

const (
	rowFrame   frameKind = iota // keys, and each aggregate's argument
	stateFrame                  // keys, and each aggregate's saved state

	frameHeaderSize = 13
)

// framer writes and reads frames.
type framer struct {
	buffer []byte
	small  []uint32
}

func (f *framer) encode(kind frameKind, b *column.Batch) []byte {
	dst := column.Resize(f.buffer, frameHeaderSize)
	for _, v := range b.Columns {
		if v != nil {
			dst = f.appendVector(dst, v)
		}
	}
	dst[0] = byte(kind)
	binary.LittleEndian.PutUint32(dst[1:], uint32(b.Rows))
	binary.LittleEndian.PutUint64(dst[5:], uint64(len(dst)-frameHeaderSize))
	f.buffer = dst
	return dst
}

func (f *framer) appendVector(dst []byte, v *column.Vector) []byte {
	f.small = column.Resize(f.small, v.Len())
	if !slices.Contains(v.Nulls, true) {
		dst = append(dst, 0)
	} else {
		for i, null := range v.Nulls {
			f.small[i] = uint32(column.BoolWord(null))
		}
		dst = intcodec.AppendFOR(append(dst, 1), f.small)
	}
	if !v.Type.IsBytes() {
		return intcodec.AppendFOR(dst, v.Words)
	}
	for i, span := range v.Spans {
		f.small[i] = span.End - span.Start
	}
	dst = intcodec.AppendFOR(dst, f.small)
	return v.AppendValues(dst)
}

// decode reads the next frame into the batch for its kind, whose byte strings
// then lie in the framer's buffer. After the last frame it returns io.EOF.
func (f *framer) decode(r io.Reader, batches *[2]column.Batch) (frameKind, error) {
	f.buffer = column.Resize(f.buffer, frameHeaderSize)
	if _, err := io.ReadFull(r, f.buffer); err != nil {
		return 0, err
	}
	kind := frameKind(f.buffer[0] & 1)
	b := &batches[kind]
	b.Rows = int(binary.LittleEndian.Uint32(f.buffer[1:]))
	f.buffer = column.Resize(f.buffer, int(binary.LittleEndian.Uint64(f.buffer[5:])))
	_, err := io.ReadFull(r, f.buffer)
	if err == nil {
		err = f.readColumns(b, f.buffer)
	}
	if err != nil {
		// Not wrapped: an early end must not pass for the end of the log.
		return 0, fmt.Errorf("reading back spilled rows: %s", err.Error())
	}
	return kind, nil
}

var errFrameSize = errors.New("a frame's size does not fit its columns")

func (f *framer) readColumns(b *column.Batch, src []byte) (err error) {
	for _, v := range b.Columns {
		if v != nil && err == nil {
			src, err = f.readVector(v, b.Rows, src)
		}
	}
	if err == nil && len(src) > 0 {
		return errFrameSize
	}
	return err
}

func (f *framer) readVector(v *column.Vector, rows int, src []byte) (rest []byte, err error) {
	if len(src) == 0 {
		return nil, errFrameSize
	}
	v.Reset(v.Type)
	f.small = column.Resize(f.small, rows)
	hasNulls, rest := src[0] == 1, src[1:]
	if hasNulls {
		if rest, err = fill(f.small, rest); err != nil {
			return nil, err
		}
		for _, flag := range f.small {
			v.Nulls = append(v.Nulls, flag == 1)
		}
	}
	if !v.Type.IsBytes() {
		v.Words = column.Resize(v.Words, rows)
		return fill(v.Words, rest)
	}
	if rest, err = fill(f.small, rest); err != nil {
		return nil, err
	}
	var end uint64
	for _, length := range f.small {
		v.Spans = append(v.Spans, column.Span{Start: uint32(end), End: uint32(end) + length})
		end += uint64(length)
	}
	if end > min(uint64(len(rest)), math.MaxUint32) {
		return nil, errFrameSize
	}
	v.Data = rest[:end]
	return rest[end:], nil
}

// fill decodes a FOR block that has a value for each of dst.
func fill[T intcodec.Word](dst []T, src []byte) (rest []byte, err error) {
	n, rest, err := intcodec.DecodeFOR(dst, src)
	if err == nil && n < len(dst) {
		return nil, errFrameSize
	}
	return rest, err
}
