package parquet

import (
	"fmt"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// deltaArrays reads the two delta encodings of byte arrays. Their lengths are
// DELTA_BINARY_PACKED, and a prefix is shared with the value before.
//
//	DELTA_LENGTH_BYTE_ARRAY  lengths | bytes
//	DELTA_BYTE_ARRAY         prefix lengths | suffix lengths | bytes of the suffixes
type deltaArrays struct {
	lengths     deltaLengths
	hasPrefixes bool
	size        int // of every value, or 0
	src         []byte

	prefixes, suffixes []int32
	data               []byte // the values last read, if they had prefixes
	previous           []byte
}

// deltaLengths is a position in the lengths. A copy can read ahead.
type deltaLengths struct{ prefixes, suffixes intcodec.DeltaDecoder[int32] }

func (d *deltaArrays) reset(src []byte, hasPrefixes bool, size int) (err error) {
	d.hasPrefixes, d.size, d.previous = hasPrefixes, size, d.previous[:0]
	if hasPrefixes {
		if src, err = startDeltas(&d.lengths.prefixes, src); err != nil {
			return err
		}
	}
	d.src, err = startDeltas(&d.lengths.suffixes, src)
	return err
}

func startDeltas(d *intcodec.DeltaDecoder[int32], src []byte) (rest []byte, err error) {
	if err := d.Reset(src); err != nil {
		return nil, err
	}
	return d.Rest()
}

func (d *deltaArrays) readLengths(from *deltaLengths, n int) error {
	d.prefixes, d.suffixes = column.Resize(d.prefixes, n), column.Resize(d.suffixes, n)
	if !d.hasPrefixes {
		clear(d.prefixes)
	} else if err := from.prefixes.Read(d.prefixes); err != nil {
		return err
	}
	return from.suffixes.Read(d.suffixes)
}

// fit is [valueDecoder.fit]. With prefixes, even a small page can hold a lot.
func (d *deltaArrays) fit(n int) (int, error) {
	if !d.hasPrefixes && len(d.src) <= column.BatchBytes {
		return n, nil
	}
	ahead := d.lengths
	if err := d.readLengths(&ahead, min(n, ahead.suffixes.Len())); err != nil {
		return 0, err
	}
	var total int64
	for i, suffix := range d.suffixes {
		if total += int64(uint32(d.prefixes[i])) + int64(uint32(suffix)); total > column.BatchBytes {
			return i + 1, nil
		}
	}
	return n, nil
}

// read fills spans and returns the data that they refer to.
func (d *deltaArrays) read(spans []column.Span) ([]byte, error) {
	if err := d.readLengths(&d.lengths, len(spans)); err != nil {
		return nil, err
	}
	var end uint32
	data, previous, src := d.data[:0], d.previous, d.src
	for i := range spans {
		prefix, suffix := int(d.prefixes[i]), int(d.suffixes[i])
		if prefix < 0 || prefix > len(previous) || suffix < 0 || suffix > len(src) || d.size > 0 && prefix+suffix != d.size {
			return nil, fmt.Errorf("%w: a value of %d shared and %d new bytes", intcodec.ErrCorrupt, prefix, suffix)
		}
		if d.hasPrefixes {
			data = append(append(data, previous[:prefix]...), src[:suffix]...)
			previous = data[end:]
		}
		spans[i] = column.Span{Start: end, End: end + uint32(prefix+suffix)}
		end, src = spans[i].End, src[suffix:]
	}
	if d.hasPrefixes {
		d.data, d.previous = data, append(d.previous[:0], previous...)
	} else {
		data = d.src[:end]
	}
	d.src = src
	return data, nil
}
