package doristest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// A serialized BITMAP is a flag byte and then, in little-endian order:
//
//	0       nothing: the empty set
//	1, 3    one member, of 32 or 64 bits
//	2       a portable Roaring bitmap
//	4       a varint count of buckets, each 32 high bits and a portable bitmap
//	5, 10   a count, of 8 or 32 bits, and that many 64-bit members
//	12, 13  as 2 and 4, but each bitmap is CRoaring's native form: the byte 1,
//	        a 32-bit count and 32-bit members, or the byte 2 and a portable one
const (
	bitmapEmpty    = 0
	bitmapSingle32 = 1
	bitmap32       = 2
	bitmapSingle64 = 3
	bitmap64       = 4
	bitmapSet      = 5
	bitmapSetV2    = 10
	bitmap32V2     = 12
	bitmap64V2     = 13

	nativeList     = 1
	nativePortable = 2

	maxSetMembers = 32
)

type bitmap = roaring64.Bitmap

var le = binary.LittleEndian

// A cursor reads little-endian data. Past the end it yields nothing and zeros.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) uint(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return le.Uint64(word[:])
}

// decodeBitmap reads a BITMAP. Doris looks at little but the flag, and reads
// on past the end of a short value, so most damage is a hazard.
func decodeBitmap(data []byte) (*bitmap, error) {
	if len(data) == 0 {
		return nil, hazard("the empty string is no bitmap, and Doris may use the previous row's: send AA==")
	}
	b, c, sound := roaring64.New(), &cursor{rest: data[1:]}, true
	addMembers := func(count, size, high uint64) {
		for ; count > 0 && !c.short; count-- {
			b.Add(high | c.uint(size))
		}
	}
	buckets := map[uint64][]byte{} // portable bitmaps, by their high bits
	addBucket := func(key uint64, native bool) {
		_, repeated := buckets[key]
		form := uint64(nativePortable)
		if native {
			form = c.uint(1)
		}
		buckets[key], sound = nil, !repeated
		if form == nativeList {
			addMembers(c.uint(4), 4, key<<32)
			return
		}
		start := c.rest
		containers, ok := skipPortable(c)
		if sound = sound && ok && form == nativePortable; containers > 0 {
			buckets[key] = start[:len(start)-len(c.rest)]
		}
	}

	switch flag := data[0]; flag {
	case bitmapEmpty:
	case bitmapSingle32:
		addMembers(1, 4, 0)
	case bitmapSingle64:
		addMembers(1, 8, 0)
	case bitmapSet:
		count := c.uint(1)
		addMembers(count, 8, 0)
		if !c.short && (count > maxSetMembers || count != b.GetCardinality()) {
			return nil, fmt.Errorf("a set of %d members is too long or has repeats", count)
		}
	case bitmapSetV2:
		addMembers(c.uint(4), 8, 0)
	case bitmap32, bitmap32V2:
		addBucket(0, flag == bitmap32V2)
	case bitmap64, bitmap64V2:
		count, n := binary.Uvarint(c.rest)
		sound = n > 0
		c.take(uint64(max(n, 0)))
		for ; count > 0 && sound && !c.short; count-- {
			addBucket(c.uint(4), flag == bitmap64V2)
		}
	default:
		return nil, fmt.Errorf("unknown bitmap type %d", flag)
	}

	switch {
	case c.short:
		return nil, hazard("the bitmap is cut short, and Doris would read past its end")
	case !sound:
		return nil, hazard("the bitmap is out of order or inconsistent, and Doris may miscount it")
	case len(c.rest) > 0:
		return nil, hazard("the bitmap has trailing bytes, which Doris would ignore")
	}
	all, err := joinBuckets(buckets)
	if err != nil {
		return nil, err
	}
	all.Or(b)
	return all, nil
}

// joinBuckets has the library read the buckets in its own layout: a 64-bit
// count, then each key and bitmap, ascending and none empty.
func joinBuckets(buckets map[uint64][]byte) (*bitmap, error) {
	maps.DeleteFunc(buckets, func(_ uint64, portable []byte) bool { return portable == nil })
	data := le.AppendUint64(nil, uint64(len(buckets)))
	for _, key := range slices.Sorted(maps.Keys(buckets)) {
		data = append(le.AppendUint32(data, uint32(key)), buckets[key]...)
	}
	b := roaring64.New()
	_, err := b.ReadFrom(bytes.NewReader(data))
	return b, err
}

// skipPortable checks one portable Roaring bitmap and moves past it. The
// library's own check ignores the offsets and is quadratic in a container's runs.
func skipPortable(c *cursor) (containers uint64, ok bool) {
	const plainCookie, runCookie, maxArray, bitsetSize = 12346, 12347, 4096, 8192
	size := len(c.rest)
	var runFlags []byte
	switch cookie := c.uint(4); {
	case cookie == plainCookie:
		containers = c.uint(4)
	case cookie&0xffff == runCookie:
		containers = cookie>>16 + 1
		runFlags = c.take((containers + 7) / 8)
		if len(bytes.Trim(runFlags, "\x00")) == 0 {
			return 0, false // Doris would take its size to be that of the plain form
		}
	default:
		return 0, false
	}
	headers := cursor{rest: c.take(4 * containers)}
	var offsets cursor
	if runFlags == nil || containers >= 4 {
		offsets.rest = c.take(4 * containers)
	}
	for i, nextKey := uint64(0), uint64(0); i < containers; i++ {
		key, members, offset := headers.uint(2), headers.uint(2)+1, offsets.uint(4)
		if c.short || key < nextKey || !offsets.short && offset != uint64(size-len(c.rest)) {
			return 0, false
		}
		nextKey = key + 1

		found, next := 0, 0
		switch {
		case runFlags != nil && runFlags[i/8]>>(i%8)&1 != 0:
			for body := c.take(4 * c.uint(2)); len(body) > 0; body = body[4:] {
				start, length := int(le.Uint16(body)), int(le.Uint16(body[2:]))+1
				if start < next || start+length > 1<<16 {
					return 0, false
				}
				found, next = found+length, start+length+1
			}
		case members <= maxArray:
			for body := c.take(2 * members); len(body) > 0; body = body[2:] {
				member := int(le.Uint16(body))
				if member < next {
					return 0, false
				}
				found, next = found+1, member+1
			}
		default:
			for body := c.take(bitsetSize); len(body) > 0; body = body[8:] {
				found += bits.OnesCount64(le.Uint64(body))
			}
		}
		if uint64(found) != members {
			return 0, false
		}
	}
	return containers, !c.short
}

// encodeBitmap writes a BITMAP as a server might. From 3.0 on, a small one is
// a list in no useful order, so a client that compares bytes is caught out.
func encodeBitmap(b *bitmap, v version) ([]byte, error) {
	switch count := b.GetCardinality(); {
	case count == 0:
		return []byte{bitmapEmpty}, nil
	case count <= maxSetMembers && v >= v3_0:
		out := []byte{bitmapSet, byte(count)}
		for members := b.ReverseIterator(); members.HasNext(); {
			out = le.AppendUint64(out, members.Next())
		}
		return out, nil
	case count == 1 && b.Maximum() <= math.MaxUint32:
		return le.AppendUint32([]byte{bitmapSingle32}, uint32(b.Maximum())), nil
	case count == 1:
		return le.AppendUint64([]byte{bitmapSingle64}, b.Maximum()), nil
	}
	b = b.Clone()
	b.RunOptimize()
	data, err := b.ToBytes() // a 64-bit count, then the buckets
	if err != nil {
		return nil, err
	}
	if b.Maximum() <= math.MaxUint32 {
		return append([]byte{bitmap32}, data[12:]...), nil
	}
	return append(binary.AppendUvarint([]byte{bitmap64}, le.Uint64(data)), data[8:]...), nil
}

// appendSummary tells most bitmaps apart, whatever their encoding.
func appendSummary(key []byte, b *bitmap) []byte {
	if key = le.AppendUint64(key, b.GetCardinality()); b.IsEmpty() {
		return key
	}
	return le.AppendUint64(le.AppendUint64(key, b.Minimum()), b.Maximum())
}
