package dorisformat

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Other systems keep the same portable Roaring bitmaps in other wrappers:
//
//	portable, 32 bits  a portable bitmap
//	portable, 64 bits  u64 n, then n buckets as in BITMAP64
//	ClickHouse, small  byte 0, varint n, at most 32, then n ids of the column's width
//	ClickHouse, large  byte 1, varint size, then a portable bitmap: of 64 bits if the
//	                   column's ids have 64, and else of 32
const (
	clickHouseSmall    = 0
	clickHouseLarge    = 1
	maxClickHouseSmall = 32
)

// AppendFromPortable checks a Roaring bitmap in the portable format of 32 or 64 bits,
// and appends its members as a canonical BITMAP value. In this and the other
// conversions, dst comes back unchanged with an error.
func AppendFromPortable(dst, portable []byte, bits int) ([]byte, error) {
	switch {
	case bits == 32:
		return appendCanonical(dst, slices.Concat([]byte{flagBitmap32}, portable))
	case bits != 64:
		return dst, badPortableWidth(bits)
	case len(portable) < 8:
		return dst, cutShort("the count of buckets")
	}
	return appendCanonical(dst, append(binary.AppendUvarint([]byte{flagBitmap64}, le.Uint64(portable)), portable[8:]...))
}

// AppendPortable checks a BITMAP value and appends it in Roaring's portable format of
// 32 or 64 bits. It fails if a member needs more.
func AppendPortable(dst, value []byte, bits int) ([]byte, error) {
	if bits != 32 && bits != 64 {
		return dst, badPortableWidth(bits)
	}
	value, err := canonicalWithin(value, bits)
	if err != nil {
		return dst, err
	}
	return appendPortable(dst, value, bits == 64), nil
}

func badPortableWidth(bits int) error {
	return fmt.Errorf("a portable Roaring bitmap has ids of 32 or 64 bits, not %d", bits)
}

// appendPortable takes a canonical value.
func appendPortable(dst, value []byte, wide bool) []byte {
	flag, body := value[0], value[1:]
	var high uint32
	switch flag {
	case flagBitmap64:
		buckets, size := binary.Uvarint(body)
		return append(le.AppendUint64(dst, buckets), body[size:]...)
	case flagEmpty:
		if wide {
			return le.AppendUint64(dst, 0)
		}
		return le.AppendUint64(dst, cookiePlain)
	case flagSingle64:
		high = le.Uint32(body[4:])
	}
	if wide {
		dst = le.AppendUint32(le.AppendUint64(dst, 1), high)
	}
	if flag == flagBitmap32 {
		return append(dst, body...)
	}
	dst = le.AppendUint64(dst, cookiePlain|1<<32)
	dst = le.AppendUint32(dst, le.Uint32(body)>>16) // the key, and a count of one
	dst = le.AppendUint32(dst, uint32(headerOf(1, false).bodies))
	return append(dst, body[:2]...)
}

// AppendFromClickHouse checks a state of ClickHouse's groupBitmap over ids of 8, 16, 32
// or 64 bits, and appends its members as a canonical BITMAP value.
func AppendFromClickHouse(dst, state []byte, bits int) ([]byte, error) {
	if err := checkClickHouseWidth(bits); err != nil {
		return dst, err
	}
	n, size := binary.Uvarint(state[min(len(state), 1):])
	if size <= 0 {
		return dst, cutShort("ClickHouse's header")
	}
	form, body := state[0], state[1+size:]
	switch width := bits / 8; {
	case form == clickHouseSmall && n > maxClickHouseSmall:
		return dst, badBitmap("ClickHouse's small form holds at most %d ids, not %d", maxClickHouseSmall, n)
	case form == clickHouseSmall && len(body) != int(n)*width:
		return dst, badBitmap("%d ids of %d bits take %d bytes, but it has %d", n, bits, int(n)*width, len(body))
	case form == clickHouseSmall:
		set := []byte{flagSet, byte(n)}
		for id := range slices.Chunk(body, width) {
			set = append(append(set, id...), make([]byte, 8-width)...)
		}
		return appendCanonical(dst, set)
	case form != clickHouseLarge:
		return dst, badBitmap("unknown ClickHouse form %d", form)
	case n != uint64(len(body)):
		return dst, badBitmap("its header announces %d bytes, but %d follow", n, len(body))
	}
	whole, err := AppendFromPortable(dst, body, max(bits, 32))
	if err == nil && bits < 32 && !fits(whole[len(dst):], bits) {
		return dst, badBitmap("it has an id of more than %d bits", bits)
	}
	return whole, err
}

// AppendClickHouse checks a BITMAP value and appends it as a state of ClickHouse's
// groupBitmap over ids of 8, 16, 32 or 64 bits. It fails if a member needs more.
func AppendClickHouse(dst, value []byte, bits int) ([]byte, error) {
	if err := checkClickHouseWidth(bits); err != nil {
		return dst, err
	}
	value, err := canonicalWithin(value, bits)
	if err != nil {
		return dst, err
	}
	count := 0
	if eachContainer(value, func(c container) { count += c.count }); count > maxClickHouseSmall {
		portable := appendPortable(nil, value, bits == 64)
		return append(binary.AppendUvarint(append(dst, clickHouseLarge), uint64(len(portable))), portable...), nil
	}
	dst = append(dst, clickHouseSmall, byte(count))
	eachContainer(value, func(c container) {
		for _, id := range appendMembers([]uint64(nil), &c) {
			dst = le.AppendUint64(dst, id)[:len(dst)+bits/8]
		}
	})
	return dst, nil
}

func checkClickHouseWidth(bits int) error {
	if !slices.Contains([]int{8, 16, 32, 64}, bits) {
		return fmt.Errorf("ClickHouse's ids have 8, 16, 32 or 64 bits, not %d", bits)
	}
	return nil
}

// canonicalWithin returns the canonical form of a value whose members have so many bits at most.
func canonicalWithin(value []byte, bits int) ([]byte, error) {
	value, err := appendCanonical(nil, value)
	if err == nil && !fits(value, bits) {
		return nil, fmt.Errorf("the bitmap has members above 2^%d-1", bits)
	}
	return value, err
}

// fits reports whether the members of a canonical value have so many bits at most.
func fits(value []byte, bits int) bool {
	if bits >= 32 {
		return bits == 64 || value[0] != flagSingle64 && value[0] != flagBitmap64
	}
	members, _ := BitmapMembers(value)
	for id := range members {
		if id > math.MaxUint64>>(64-bits) {
			return false
		}
	}
	return true
}
