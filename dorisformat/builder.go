package dorisformat

import (
	"cmp"
	"math"
	"slices"

	"github.com/doris-etl/doris-etl/internal/slab"
	"github.com/doris-etl/doris-etl/simd"
)

// A BitmapBuilder collects ids and stored bitmaps into one BITMAP value. The
// zero value is an empty set. Reading it does not end its use, but does
// rearrange it, so no method may be called concurrently with another.
type BitmapBuilder struct {
	// The set is the union of four stores. Most sets end up in just one.
	narrow pile[uint32]
	wide   pile[uint64]
	window window
	// packed has what neither suits: dense containers that lie far apart, and
	// long runs. Its values are canonical, each under half the size of the last.
	packed [][]byte

	combiner
	dense []container // scratch for union
	spare []byte
}

// Sizes from which a pile is searched for repeats. Ids are usually added once
// and sorted once; stored bitmaps are likely to overlap.
const (
	addedLimit  = 1 << 23
	unitedLimit = 1 << 18
)

// Reset empties the set and keeps its memory for the next one.
func (b *BitmapBuilder) Reset() {
	b.narrow.reset()
	b.wide.reset()
	b.window.reset()
	b.packed = b.packed[:0]
}

// Add32 adds ids, in any order and with any repeats. It does not keep the slice.
func (b *BitmapBuilder) Add32(ids []uint32) {
	for len(ids) > 0 {
		n := min(len(ids), b.narrow.room())
		b.narrow.ids, ids = append(slab.Grow(b.narrow.ids, n), ids[:n]...), ids[n:]
		b.narrow.tend(&b.window, addedLimit)
	}
}

// Add adds ids, in any order and with any repeats. It does not keep the slice.
func (b *BitmapBuilder) Add(ids []uint64) {
	for len(ids) > 0 {
		chunk := ids[:min(len(ids), drainStep)]
		ids = ids[len(chunk):]
		if !b.addIfNarrow(chunk) {
			b.wide.ids = append(slab.Grow(b.wide.ids, len(chunk)), chunk...)
			b.wide.tend(&b.window, addedLimit)
		}
	}
}

func (b *BitmapBuilder) addIfNarrow(ids []uint64) bool {
	if ids[0] > math.MaxUint32 {
		return false
	}
	whole, out := extend(b.narrow.ids, len(ids))
	var all uint64
	for i, id := range ids {
		out[i] = uint32(id)
		all |= id
	}
	if all > math.MaxUint32 {
		return false
	}
	b.narrow.ids = whole
	b.narrow.tend(&b.window, addedLimit)
	return true
}

// Union adds the members of a BITMAP value with any flag. A damaged value adds
// nothing. It does not keep the slice.
func (b *BitmapBuilder) Union(value []byte) error {
	s, err := checkBitmap(value)
	if err == nil {
		b.union(value, s)
	}
	return err
}

func (b *BitmapBuilder) union(value []byte, s summary) {
	if s.count == 0 {
		return
	}
	// A value pays for the window with its size, not its count: a few bytes of
	// runs can stand for billions of members.
	covered := b.window.cover(s.minKey, s.maxKey, int(min(s.count, uint64(len(value)/2))))
	eachContainer(value, func(c container) {
		switch {
		case covered && !c.isList():
			c.orInto(b.window.at(c.key))
		case c.kind == kindBitset || c.count > len(c.body):
			b.dense = append(b.dense, c)
		case isNarrow(s.maxKey):
			b.narrow.ids = appendMembers(b.narrow.ids, &c)
		default:
			b.wide.ids = appendMembers(b.wide.ids, &c)
		}
	})
	b.narrow.tend(&b.window, unitedLimit)
	b.wide.tend(&b.window, unitedLimit)
	if len(b.dense) > 0 {
		slices.SortFunc(b.dense, func(x, y container) int { return cmp.Compare(x.key, y.key) })
		b.pack(func() {
			for _, c := range b.dense {
				b.add(c)
			}
		})
		clear(b.dense)
		b.dense = b.dense[:0]
	}
}

// pack adds to packed the value that write puts together. Uniting values of
// like size keeps both their number and the total work logarithmic.
func (b *BitmapBuilder) pack(write func()) {
	var slot [][]byte
	b.packed, slot = extend(b.packed, 1)
	b.begin(slot[0][:0])
	write()
	slot[0] = b.finish()
	for n := len(b.packed); n > 1 && 2*len(b.packed[n-1]) >= len(b.packed[n-2]); n-- {
		b.uniteLastPacked()
	}
}

func (b *BitmapBuilder) uniteLastPacked() {
	last := len(b.packed) - 1
	b.spare = b.combine(b.spare[:0], opOr, b.packed[last-1], b.packed[last])
	b.packed[last-1] = append(b.packed[last-1][:0], b.spare...)
	b.packed = b.packed[:last]
}

// settle brings the whole set into one store, and sorts it if that is a pile.
func (b *BitmapBuilder) settle() {
	b.narrow.drain(&b.window)
	if len(b.wide.ids) > 0 {
		for _, id := range b.narrow.ids {
			b.wide.ids = append(b.wide.ids, uint64(id))
		}
		b.narrow.reset()
		b.wide.drain(&b.window)
		b.wide.sort()
	}
	b.narrow.sort()

	piled, windowed := len(b.narrow.ids)+len(b.wide.ids) > 0, b.window.keys() > 0
	if oneIf(piled)+oneIf(windowed)+len(b.packed) <= 1 {
		return
	}
	if piled {
		b.pack(b.writePiles)
		b.narrow.reset()
		b.wide.reset()
	}
	if windowed {
		b.pack(func() { b.window.writeTo(&b.writer) })
		b.window.reset()
	}
	for len(b.packed) > 1 {
		b.uniteLastPacked()
	}
}

// writePiles writes the one pile that settle has left.
func (b *BitmapBuilder) writePiles() {
	if len(b.wide.ids) > 0 {
		addSorted(&b.writer, b.wide.ids)
	} else {
		addSorted(&b.writer, b.narrow.ids)
	}
}

// AppendTo appends the set as a canonical BITMAP value.
func (b *BitmapBuilder) AppendTo(dst []byte) []byte {
	b.settle()
	if len(b.packed) > 0 {
		return append(dst, b.packed[0]...)
	}
	if value, ok := appendSmall(dst, b.narrow.ids); ok {
		return value
	}
	b.begin(slab.Grow(dst, sizeBound(b.wide.ids)+sizeBound(b.narrow.ids)+simd.BucketRoom))
	b.window.writeTo(&b.writer)
	b.writePiles()
	return b.finish()
}

// SizeHint returns about how many bytes AppendTo would append at most.
func (b *BitmapBuilder) SizeHint() int {
	b.settle()
	size := sizeBound(b.narrow.ids) + sizeBound(b.wide.ids)
	if len(b.packed) > 0 {
		return len(b.packed[0])
	}
	b.eachUnpiled(func(c container) { size += 9 + min(2*c.count, bitsetBytes) })
	return size
}

// sizeBound returns the most bytes that distinct ascending ids take in containers.
func sizeBound[T id](ids []T) int {
	if len(ids) == 0 {
		return 0
	}
	n, first, last := uint64(len(ids)), uint64(ids[0]), uint64(ids[len(ids)-1])
	buckets, containers := min(n, last>>32-first>>32+1), min(n, last>>16-first>>16+1)
	return int(12*buckets + 9*containers + 2*n)
}

// Count returns the number of members.
func (b *BitmapBuilder) Count() uint64 {
	b.settle()
	count := uint64(len(b.narrow.ids) + len(b.wide.ids))
	b.eachUnpiled(func(c container) { count += uint64(c.count) })
	return count
}

// AppendMembers appends the members in ascending order. They take 8 bytes each
// however small the values that held them, so ask Count first if those came
// from elsewhere.
func (b *BitmapBuilder) AppendMembers(dst []uint64) []uint64 {
	b.settle()
	for _, id := range b.narrow.ids {
		dst = append(dst, uint64(id))
	}
	dst = append(dst, b.wide.ids...)
	b.eachUnpiled(func(c container) { dst = appendMembers(dst, &c) })
	return dst
}

// eachUnpiled visits the containers of the stores other than the piles.
func (b *BitmapBuilder) eachUnpiled(visit func(container)) {
	for i := range b.window.keys() {
		key := b.window.firstKey + i
		body := b.window.at(key)[:]
		count, _ := simd.CountBits(body)
		visit(container{key, count, kindBitset, body})
	}
	for _, value := range b.packed {
		eachContainer(value, visit)
	}
}
