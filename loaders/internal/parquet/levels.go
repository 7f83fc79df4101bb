package parquet

import (
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// levelDecoder reads the repetition or the definition levels of a page. They
// are not stored if the highest possible is 0.
type levelDecoder struct {
	intcodec.HybridDecoder
	highest uint32
	levels  []uint32
	recoded []byte
}

func (d *levelDecoder) start(src []byte) error { return d.Reset(src, bits.Len32(d.highest)) }

// startV1 starts on the n levels at the start of a version 1 page, and returns the rest.
func (d *levelDecoder) startV1(src []byte, encoding format.Encoding, n int) (rest []byte, err error) {
	switch {
	case d.highest == 0:
		return src, nil
	case encoding == format.RLE:
		src, rest, err = cutPrefixed(src)
	case encoding == format.BitPacked:
		src, rest, err = d.recode(src, n)
	default:
		err = fmt.Errorf("encoding %d (%s) is not supported for levels", encoding, encoding)
	}
	if err != nil {
		return nil, err
	}
	return rest, d.start(src)
}

// recode turns levels in the obsolete BIT_PACKED encoding into a hybrid stream.
func (d *levelDecoder) recode(src []byte, n int) (hybrid, rest []byte, err error) {
	width := bits.Len32(d.highest)
	d.recoded = d.recoded[:0]
	for ; n > 0; n -= len(d.levels) {
		d.levels = column.Resize(d.levels, min(n, column.BatchRows))
		if err := intcodec.UnpackMSB(d.levels, src, width); err != nil {
			return nil, nil, err
		}
		d.recoded = intcodec.AppendHybrid(d.recoded, d.levels, width)
		src = src[intcodec.PackedLen(len(d.levels), width):]
	}
	return d.recoded, src, nil
}

// read returns the next n levels, which last until the next call.
func (d *levelDecoder) read(n int) ([]uint32, error) {
	d.levels = column.Resize(d.levels, n)
	if err := d.Read(d.levels); err != nil {
		return nil, fmt.Errorf("levels: %w", err)
	}
	if _, top := simd.MinMax(d.levels); top > d.highest {
		return nil, fmt.Errorf("level %d is above the column's highest, %d", top, d.highest)
	}
	return d.levels, nil
}

// skipHighest skips n levels if they are stored as a run of the highest, as they
// are in an optional column without NULLs.
func (d *levelDecoder) skipHighest(n int) bool {
	if d.highest == 0 {
		return true
	}
	ahead := d.HybridDecoder
	if level, ok := ahead.SkipRepeated(n); !ok || level != d.highest {
		return false
	}
	d.HybridDecoder = ahead
	return true
}
