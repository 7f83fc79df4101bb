package dorisformat

import (
	"iter"
	"math"
	"sync"
)

// A BITMAP is a set of uint64. Its first byte says what follows:
//
//	 0 EMPTY        nothing
//	 1 SINGLE32     u32
//	 2 BITMAP32     a portable Roaring bitmap
//	 3 SINGLE64     u64
//	 4 BITMAP64     varint n, then n buckets: the u32 high half that the
//	                members share, and a portable bitmap of their low halves
//	 5 SET          u8 n, at most 32, then n distinct u64 in any order
//	10 SET_V2       u32 n, then n u64 in any order, perhaps repeated
//	12 BITMAP32_V2  a native Roaring bitmap: byte 1, u32 n and n u32;
//	                or byte 2 and a portable bitmap
//	13 BITMAP64_V2  as BITMAP64, with native bitmaps
//
// The canonical form is the first of flags 0, 1, 3, 2 and 4 that can hold the
// set, with buckets ascending and none empty.
const (
	flagEmpty      = 0
	flagSingle32   = 1
	flagBitmap32   = 2
	flagSingle64   = 3
	flagBitmap64   = 4
	flagSet        = 5
	flagSetV2      = 10
	flagBitmap32V2 = 12
	flagBitmap64V2 = 13

	maxSetMembers = 32

	nativeList     = 1
	nativePortable = 2
)

// A portable Roaring bitmap of n containers has one of two headers:
//
//	without run containers      with some
//	u32 12346, u32 n            u16 12347, u16 n-1
//	                            ceil(n/8) bytes: bit i marks a run container
//	n × (u16 key, u16 count-1)  the same
//	n × u32 offset of the body  the same, but only if n >= 4
//
// The containers' bodies follow, in the same order: by ascending key.
const (
	cookiePlain    = 12346
	cookieRuns     = 12347
	minWithOffsets = 4
	maxContainers  = 1 << 16
)

// builders serves the functions that need working memory for a moment.
var builders = sync.Pool{New: func() any { return new(BitmapBuilder) }}

func borrowBuilder() *BitmapBuilder {
	b := builders.Get().(*BitmapBuilder)
	b.Reset()
	return b
}

// BitmapCount checks a BITMAP value and returns its number of members, like
// bitmap_count.
func BitmapCount(value []byte) (uint64, error) {
	s, err := checkBitmap(value)
	if err != nil || !s.mayRepeat {
		return s.count, err
	}
	b := borrowBuilder()
	defer builders.Put(b)
	b.union(value, s)
	return b.Count(), nil
}

// BitmapContains checks a BITMAP value and reports whether id is a member, like
// bitmap_contains.
func BitmapContains(value []byte, id uint64) (bool, error) {
	if _, err := checkBitmap(value); err != nil {
		return false, err
	}
	found := false
	eachContainer(value, func(c container) { found = found || c.contains(id) })
	return found, nil
}

// BitmapMembers checks a BITMAP value and returns its members in ascending
// order. They are decoded as the loop asks for them, so value must not change
// until it ends.
func BitmapMembers(value []byte) (iter.Seq[uint64], error) {
	s, err := checkBitmap(value)
	if err != nil {
		return nil, err
	}
	if !s.ordered {
		b := borrowBuilder()
		defer builders.Put(b)
		b.union(value, s)
		value = b.AppendTo(nil)
	}
	return func(yield func(uint64) bool) {
		var members []uint64
		_ = walkBitmap(value, func(c container) error { // only errStop is possible
			members = appendMembers(members[:0], &c)
			for _, id := range members {
				if !yield(id) {
					return errStop
				}
			}
			return nil
		})
	}, nil
}

// isNarrow reports whether the members of the container with this key fit in
// 32 bits.
func isNarrow(key uint64) bool { return key <= math.MaxUint16 }
