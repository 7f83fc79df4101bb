package intcodec

import (
	"errors"
	"io"

	"github.com/doris-etl/doris-etl/simd"
)

// A Decoder reads what an [Encoder] wrote, with whichever pipeline. It keeps
// its scratch space from one call to the next, so it is for one goroutine at a
// time. The zero value is ready to use.
type Decoder struct{ scratch }

// Append decodes the output of one [Encoder.Append] from the start of src. It
// returns dst with the values appended, and the bytes that follow. A few bytes
// can stand for thousands of values, so more than limit of them is an error.
func (d *Decoder) Append(dst []int64, src []byte, limit int) (values []int64, rest []byte, err error) {
	for room, more := limit, true; more; {
		var header uint64
		if header, src, err = readUvarint(src); err != nil {
			return nil, nil, err
		}
		count := header >> 1
		if more = header&1 == 1; count > maxBlockLen {
			return nil, nil, corruptf("a block of %d values", count)
		}
		if room -= int(count); room < 0 || limit < 0 {
			return nil, nil, corruptf("more than the limit of %d values", limit)
		}
		var block []int64
		dst, block = extend(dst, int(count))
		if src, err = d.node(block, src, 0); err != nil {
			return nil, nil, err
		}
	}
	return dst, src, nil
}

// node fills dst from the node at the start of src, which has depth nodes above
// it, and returns the bytes that follow.
func (d *Decoder) node(dst []int64, src []byte, depth int) (rest []byte, err error) {
	if len(src) == 0 {
		return nil, ErrTruncated
	}
	if depth > maxNesting {
		return nil, corruptf("schemes nested more than %d deep", maxNesting)
	}
	var decodeCounted func(d *Decoder, dst, part []int64, src []byte, depth int) ([]byte, error)
	switch scheme(src[0]) {
	case frameScheme:
		return decodeFrame(dst, src[1:])
	case deltaScheme:
		return d.delta(dst, src[1:], 1, depth+1)
	case scaledScheme:
		unit, src, err := readUvarint(src[1:])
		if err != nil {
			return nil, err
		}
		return d.delta(dst, src, int64(unit), depth+1)
	case runsScheme:
		decodeCounted = (*Decoder).runs
	case dictionaryScheme:
		decodeCounted = (*Decoder).dictionary
	case patchedScheme:
		decodeCounted = (*Decoder).patched
	default:
		return nil, corruptf("unknown scheme %d", src[0])
	}
	n, src, err := readUvarint(src[1:])
	if err != nil {
		return nil, err
	}
	if n > uint64(len(dst)) {
		return nil, corruptf("%d runs, entries or outliers among %d values", n, len(dst))
	}
	part := d.borrow(int(n))
	defer d.release(part)
	return decodeCounted(d, dst, part, src, depth+1)
}

// decodeFrame is DecodeFOR for a frame that must fill dst.
func decodeFrame[T Word](dst []T, src []byte) (rest []byte, err error) {
	n, rest, err := DecodeFOR(dst, src)
	if err == nil && n < len(dst) || err != nil && errors.Is(err, io.ErrShortBuffer) {
		return nil, corruptf("a frame does not hold the %d values expected", len(dst))
	}
	return rest, err
}

func (d *Decoder) delta(dst []int64, src []byte, unit int64, depth int) (rest []byte, err error) {
	if len(dst) == 0 {
		return nil, corruptf("a delta of no values")
	}
	if dst[0], src, err = readVarint(src); err != nil {
		return nil, err
	}
	if src, err = d.node(dst[1:], src, depth); err != nil {
		return nil, err
	}
	if unit == 1 {
		simd.PrefixSum(dst[1:], dst[0])
		return src, nil
	}
	sum, steps := dst[0], dst[1:]
	for i, step := range steps {
		sum += step * unit
		steps[i] = sum
	}
	return src, nil
}

func (d *Decoder) runs(dst, heads []int64, src []byte, depth int) (rest []byte, err error) {
	lengths := d.borrow(len(heads))
	defer d.release(lengths)
	if src, err = d.twoNodes(heads, lengths, src, depth); err != nil {
		return nil, err
	}
	return src, ExpandRuns(dst, heads, lengths)
}

func (d *Decoder) dictionary(dst, entries []int64, src []byte, depth int) (rest []byte, err error) {
	if src, err = d.node(entries, src, depth); err != nil {
		return nil, err
	}
	codes := d.codeBuffer(len(dst))
	if src, err = decodeFrame(codes, src); err != nil {
		return nil, err
	}
	return src, Lookup(dst, entries, codes)
}

func (d *Decoder) patched(dst, positions []int64, src []byte, depth int) (rest []byte, err error) {
	if src, err = decodeFrame(dst, src); err != nil {
		return nil, err
	}
	outliers := d.borrow(len(positions))
	defer d.release(outliers)
	if src, err = d.twoNodes(positions, outliers, src, depth); err != nil {
		return nil, err
	}
	for i, at := range positions {
		if uint64(at) >= uint64(len(dst)) {
			return nil, corruptf("an outlier at position %d among %d values", at, len(dst))
		}
		dst[at] = outliers[i]
	}
	return src, nil
}

func (d *Decoder) twoNodes(first, second []int64, src []byte, depth int) (rest []byte, err error) {
	if src, err = d.node(first, src, depth); err != nil {
		return nil, err
	}
	return d.node(second, src, depth)
}
