package intcodec

import (
	"encoding/binary"
	"math"

	"github.com/doris-etl/doris-etl/simd"
)

// Parquet's RLE/bit-packed hybrid holds levels, booleans and dictionary codes
// as a series of runs, each opened by a varint:
//
//	count<<1       one value, repeated: little-endian, in as few bytes as the width allows
//	groups<<1 | 1  groups of 8 values, bit-packed low bit first
//
// The width and the number of values are not in the stream. Neither is the
// length or width prefix that some pages put before it.

// maxHybridRun is the format's limit on the number in a run's header.
const maxHybridRun = math.MaxInt32

// AppendHybrid appends the low width bits of each value in Parquet's
// RLE/bit-packed hybrid encoding. The width is at most 32.
func AppendHybrid(dst []byte, src []uint32, width int) []byte {
	// A shorter run saves less than the headers around it cost.
	worthwhile := max(8, 32/max(width, 1))
	written := 0
	for at := 0; at < len(src); {
		n := 1
		for at+n < len(src) && n < maxHybridRun && src[at+n] == src[at] {
			n++
		}
		if n < worthwhile {
			at += 8 // A packed run can only end after a whole group.
			continue
		}
		dst = appendPackedRun(dst, src[written:at], width)
		dst = binary.AppendUvarint(dst, uint64(n)<<1)
		dst = AppendPacked(dst, src[at:at+1], width)
		at += n
		written = at
	}
	return appendPackedRun(dst, src[written:], width)
}

func appendPackedRun(dst []byte, src []uint32, width int) []byte {
	if len(src) == 0 {
		return dst
	}
	groups := (len(src) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	return appendPadded(dst, src, 8*groups, width, 0)
}

// appendPadded packs src less base, and then zeros up to n values.
func appendPadded[T Word](dst []byte, src []T, n, width int, base T) []byte {
	dst, packed := extend(dst, PackedLen(n, width))
	simd.Pack(packed, src, width, base)
	clear(packed[PackedLen(len(src), width):])
	return dst
}

// DecodeHybrid fills dst from the start of a hybrid stream.
func DecodeHybrid(dst []uint32, src []byte, width int) error {
	var d HybridDecoder
	if err := d.Reset(src, width); err != nil {
		return err
	}
	return d.Read(dst)
}

// A HybridDecoder reads Parquet's RLE/bit-packed hybrid encoding in pieces of
// any size. The zero value is an empty stream.
type HybridDecoder struct {
	src   []byte // after the current run
	width int

	left     int // values of the current run not yet read
	repeated bool
	value    uint32 // of a repeated run
	packed   []byte // from the start of a packed run
	position int    // in a packed run
}

// Reset starts on a stream of values of width bits. The decoder keeps src.
func (d *HybridDecoder) Reset(src []byte, width int) error {
	*d = HybridDecoder{}
	if err := checkPacked[uint32](nil, 0, width); err != nil {
		return err
	}
	d.src, d.width = src, width
	return nil
}

// Read fills dst with the next values.
func (d *HybridDecoder) Read(dst []uint32) error {
	for len(dst) > 0 {
		if d.left == 0 {
			n, size := simd.HybridRuns(dst, d.src, d.width)
			dst, d.src = dst[n:], d.src[size:]
			if err := d.nextRun(); err != nil {
				return err
			}
		}
		n := min(len(dst), d.left)
		if d.repeated {
			simd.Fill(dst[:n], d.value)
		} else {
			unpackFrom(dst[:n], d.packed, d.position, d.width, 0)
			d.position += n
		}
		d.left -= n
		dst = dst[n:]
	}
	return nil
}

// SkipRepeated reports whether the next n values are stored as repeats of one
// value, and if so skips them and returns it. Otherwise it consumes nothing,
// and leaves any error for Read to find.
func (d *HybridDecoder) SkipRepeated(n int) (value uint32, ok bool) {
	if d.left == 0 && d.nextRun() != nil {
		return 0, false
	}
	if !d.repeated || uint(n) > uint(d.left) {
		return 0, false
	}
	d.left -= n
	return d.value, true
}

// nextRun opens the next run, which may be empty. On error it changes nothing.
func (d *HybridDecoder) nextRun() error {
	header, src, err := readUvarint(d.src)
	if err != nil {
		return err
	}
	count := header >> 1
	if count > maxHybridRun {
		return corruptf("a run of length %d", count)
	}
	if header&1 == 1 {
		// Some writers leave out the padding of the last run, so the run is
		// cut to the values that are there.
		size, values := count*uint64(d.width), 8*count
		if size > uint64(len(src)) {
			size = uint64(len(src))
			values = 8 * size / uint64(d.width)
		}
		d.src, d.left, d.repeated = src[size:], int(min(values, math.MaxInt)), false
		d.packed, d.position = src, 0
		return nil
	}
	size := PackedLen(1, d.width)
	if size > len(src) {
		return ErrTruncated
	}
	var value uint32
	for i, b := range src[:size] {
		value |= uint32(b) << (8 * i)
	}
	if Width(value) > d.width {
		return corruptf("repeated value %d does not fit %d bits", value, d.width)
	}
	d.src, d.left, d.repeated, d.value = src[size:], int(count), true, value
	return nil
}
