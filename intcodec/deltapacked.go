package intcodec

import (
	"encoding/binary"
	"math"

	"github.com/doris-etl/doris-etl/simd"
)

// Parquet's DELTA_BINARY_PACKED holds a first value and then the differences
// between neighbours, which wrap. Numbers are varints; * marks zigzag.
//
//	header  values per block | miniblocks per block | count | first value*
//	block   least difference* | a width byte for each miniblock | miniblocks
//
// A miniblock is bit-packed, low bit first, and holds differences less the
// least. A block has a multiple of 128 values and a miniblock of 32. The last
// miniblock is padded to full size. Those after it have a width byte, which
// may hold anything, and no body.

const (
	deltaBlockUnit     = 128
	deltaMiniblockUnit = 32

	// Pages count their values in 32 signed bits.
	maxDeltaCount = math.MaxInt32
)

// AppendDeltaBinaryPacked appends src in Parquet's DELTA_BINARY_PACKED
// encoding, in blocks of 128 values with four miniblocks.
func AppendDeltaBinaryPacked[T ~int32 | ~int64](dst []byte, src []T) []byte {
	const miniblocks = deltaBlockUnit / deltaMiniblockUnit
	dst = AppendVarints(dst, []int64{deltaBlockUnit, miniblocks, int64(len(src))})
	if len(src) == 0 {
		return binary.AppendVarint(dst, 0)
	}
	dst = binary.AppendVarint(dst, int64(src[0]))

	var buffer [deltaBlockUnit]T
	var noWidths [miniblocks]byte
	for at := 1; at < len(src); at += deltaBlockUnit {
		deltas := buffer[:min(deltaBlockUnit, len(src)-at)]
		simd.Differences(deltas, src[at:at+len(deltas)], src[at-1])
		least, _ := simd.MinMax(deltas)
		dst = binary.AppendVarint(dst, int64(least))
		widthAt := len(dst)
		dst = append(dst, noWidths[:]...)
		for ; len(deltas) > 0; widthAt++ {
			miniblock := deltas[:min(deltaMiniblockUnit, len(deltas))]
			deltas = deltas[len(miniblock):]
			_, most := simd.MinMax(miniblock)
			width := Width(most - least)
			dst[widthAt] = byte(width)
			dst = appendPadded(dst, miniblock, deltaMiniblockUnit, width, least)
		}
	}
	return dst
}

// A DeltaDecoder reads Parquet's DELTA_BINARY_PACKED encoding in pieces of any
// size. T must be the type that was written, since sums wrap at its size. The
// zero value is an empty stream.
type DeltaDecoder[T ~int32 | ~int64] struct {
	miniblocks   int // in a block
	miniblockLen int

	src      []byte // from the current miniblock, or block if widths is empty
	widths   []byte // of the current miniblock and the rest of its block
	position int    // in the current miniblock
	least    T      // difference of the current block

	left    int  // values not yet read
	atFirst bool // last is the header's value and has not been read
	last    T
}

// Reset starts on the stream at the start of src. The decoder keeps src.
func (d *DeltaDecoder[T]) Reset(src []byte) error {
	*d = DeltaDecoder[T]{}
	var header [4]uint64
	src, err := DecodeVarints(header[:], src)
	if err != nil {
		return err
	}
	blockLen, miniblocks, count := header[0], header[1], header[2]
	if blockLen == 0 || blockLen > maxDeltaCount || blockLen%deltaBlockUnit != 0 ||
		miniblocks == 0 || blockLen/deltaMiniblockUnit%miniblocks != 0 {
		return corruptf("delta blocks of %d values in %d miniblocks", blockLen, miniblocks)
	}
	if count > maxDeltaCount {
		return corruptf("a delta stream of %d values", count)
	}
	d.miniblocks, d.miniblockLen = int(miniblocks), int(blockLen/miniblocks)
	d.src, d.left, d.atFirst, d.last = src, int(count), count > 0, T(fromStored(header[3], true))
	return nil
}

// Len returns the number of values not yet read. That is the stream's own
// claim: check it before allocating by it.
func (d *DeltaDecoder[T]) Len() int { return d.left }

// Read fills dst with the next values.
func (d *DeltaDecoder[T]) Read(dst []T) error {
	if len(dst) > d.left {
		return ErrTruncated
	}
	if d.atFirst && len(dst) > 0 {
		dst[0], dst = d.last, dst[1:]
		d.atFirst = false
		d.left--
	}
	for len(dst) > 0 {
		if len(d.widths) == 0 && len(dst) >= deltaBlockUnit {
			if n, size := simd.DeltaBlocks(dst, d.src, d.miniblocks, d.miniblockLen, d.last); n > 0 {
				d.src, d.left, d.last, dst = d.src[size:], d.left-n, dst[n-1], dst[n:]
				continue
			}
		}
		n, err := d.unpackInBlock(dst)
		if err != nil {
			return err
		}
		d.last, dst = simd.PrefixSum(dst[:n], d.last), dst[n:]
	}
	return nil
}

// unpackInBlock unpacks differences until dst is full or the block ends.
func (d *DeltaDecoder[T]) unpackInBlock(dst []T) (done int, err error) {
	for {
		n, width, err := d.open(len(dst) - done)
		if err != nil {
			return 0, err
		}
		unpackFrom(dst[done:done+n], d.src, d.position, width, d.least)
		d.advance(n, width)
		if done += n; done == len(dst) || len(d.widths) == 0 {
			return done, nil
		}
	}
}

// Rest returns the bytes after the stream, where the delta encodings of byte
// arrays go on. It may be called at any position, and does not move it.
func (d *DeltaDecoder[T]) Rest() ([]byte, error) {
	ahead := *d
	if ahead.atFirst {
		ahead.left--
	}
	for ahead.left > 0 {
		n, width, err := ahead.open(ahead.left)
		if err != nil {
			return nil, err
		}
		ahead.advance(n, width)
	}
	return ahead.src, nil
}

// open returns how many of the next limit values are in the current miniblock and
// those that follow it at the same width, having checked that their bytes are there.
func (d *DeltaDecoder[T]) open(limit int) (n, width int, err error) {
	if len(d.widths) == 0 {
		least, src, err := readVarint(d.src)
		if err != nil {
			return 0, 0, err
		}
		if len(src) < d.miniblocks {
			return 0, 0, ErrTruncated
		}
		d.least, d.widths, d.src = T(least), src[:d.miniblocks], src[d.miniblocks:]
	}
	n, width = d.miniblockLen-d.position, int(d.widths[0])
	for i := 1; n < limit && i < len(d.widths) && d.widths[i] == d.widths[0]; i++ {
		n += d.miniblockLen
	}
	n = min(n, limit)
	return n, width, checkPacked[T](d.src, d.position+n, width)
}

func (d *DeltaDecoder[T]) advance(n, width int) {
	d.position += n
	d.left -= n
	for d.position >= d.miniblockLen || d.position > 0 && d.left == 0 {
		// Some writers leave out the padding of the last miniblock.
		d.src = d.src[min(len(d.src), PackedLen(d.miniblockLen, width)):]
		d.widths, d.position = d.widths[1:], max(d.position-d.miniblockLen, 0)
	}
}
