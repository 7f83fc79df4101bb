package group

import (
	"encoding/binary"
	"math"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/simd"
)

// bitmaps unites ids and bitmaps. It only sets them aside, and builds each
// group's bitmap once, at the end. A group that has piled up much is settled
// before that into one bitmap, so that repeats do not fill the memory.
type bitmaps struct {
	groups int
	narrow lists[uint32]
	wide   lists[uint64]
	// stored has each group's bitmaps, each after its length in 4 bytes. The first
	// is the result of the last settling, if there was one.
	stored      [][]byte
	storedBytes int64
	// Absorbed groups stay where they are. lastLoan refers to loans by index plus one.
	lastLoan []uint32
	loans    []loan

	builder dorisformat.BitmapBuilder
	present present
	ids     column.Vector
	encoder intcodec.Encoder
	decoder intcodec.Decoder
}

type loan struct {
	from     *bitmaps
	group    uint32
	previous uint32
}

// A group is settled when it has set aside at least so many bytes, and several
// times as many as its last settling left. That bounds the work done twice.
const (
	settleIDBytes     = 4 << 20
	settleStoredBytes = 256 << 10
	settleFactor      = 4
)

func newBitmaps(arena *memory.Arena) *bitmaps {
	b := new(bitmaps)
	b.narrow = lists[uint32]{arena: arena, drain: func(group uint32, ids int) bool {
		return b.settle(group, 4*ids, settleIDBytes, func() {
			for ids := range b.narrow.of(group) {
				b.builder.Add32(ids)
			}
		})
	}}
	b.wide = lists[uint64]{arena: arena, drain: func(group uint32, ids int) bool {
		return b.settle(group, 8*ids, 8*settleIDBytes, func() {
			for ids := range b.wide.of(group) {
				b.builder.Add(ids)
			}
		})
	}}
	return b
}

func (b *bitmaps) grow(groups int) { b.groups = groups }

func (b *bitmaps) size() int64 {
	return b.narrow.size() + b.wide.size() + sizeOf(b.stored) + b.storedBytes + sizeOf(b.lastLoan) + sizeOf(b.loans)
}

func (b *bitmaps) reset() {
	b.narrow.reset()
	b.wide.reset()
	clear(b.stored)
	b.stored, b.storedBytes, b.lastLoan, b.loans = b.stored[:0], 0, b.lastLoan[:0], b.loans[:0]
}

func (b *bitmaps) add(groups []uint32, arg *column.Vector) {
	if arg.Type.Kind != column.Bitmap {
		b.addIDs(b.present.rows(groups, arg.Bits(), arg.Nulls))
		return
	}
	for i, group := range groups {
		if !arg.IsNull(i) {
			b.store(group, arg.Bytes(i))
		}
	}
}

func (b *bitmaps) addIDs(groups []uint32, ids []uint64) {
	if _, largest := simd.MinMax(ids); largest <= math.MaxUint32 {
		b.narrow.push(groups, ids, b.groups)
	} else {
		b.wide.push(groups, ids, b.groups)
	}
}

func (b *bitmaps) store(group uint32, value []byte) {
	b.setStored(group, append(binary.LittleEndian.AppendUint32(b.storedOf(group), uint32(len(value))), value...))
	b.settle(group, len(b.stored[group]), settleStoredBytes, func() {})
}

func (b *bitmaps) storedOf(group uint32) []byte {
	if int(group) < len(b.stored) {
		return b.stored[group]
	}
	return nil
}

func (b *bitmaps) setStored(group uint32, values []byte) {
	b.stored = extend(b.stored, b.groups)
	b.storedBytes += int64(cap(values) - cap(b.stored[group]))
	b.stored[group] = values
}

// settle replaces a group's stored bitmaps by their union with what addIDs gives
// the builder, if so many pending bytes are worth it.
func (b *bitmaps) settle(group uint32, pending, least int, addIDs func()) bool {
	stored := b.storedOf(group)
	if pending < least || len(stored) > 0 && pending < settleFactor*int(binary.LittleEndian.Uint32(stored)) {
		return false
	}
	b.builder.Reset()
	unite(&b.builder, stored)
	addIDs()
	stored = b.builder.AppendTo(column.Resize(stored, 4))
	binary.LittleEndian.PutUint32(stored, uint32(len(stored)-4))
	b.setStored(group, stored)
	return true
}

func unite(builder *dorisformat.BitmapBuilder, stored []byte) {
	for len(stored) > 0 {
		end := 4 + int(binary.LittleEndian.Uint32(stored))
		mustBeValid(builder.Union(stored[4:end]))
		stored = stored[end:]
	}
}

// feed gives a builder everything that a group holds.
func (b *bitmaps) feed(builder *dorisformat.BitmapBuilder, group uint32) {
	for ids := range b.narrow.of(group) {
		builder.Add32(ids)
	}
	for ids := range b.wide.of(group) {
		builder.Add(ids)
	}
	unite(builder, b.storedOf(group))
	if int(group) < len(b.lastLoan) {
		for at := b.lastLoan[group]; at != 0; at = b.loans[at-1].previous {
			b.loans[at-1].from.feed(builder, b.loans[at-1].group)
		}
	}
}

func (b *bitmaps) absorb(groups []uint32, from accumulator, theirs []uint32) {
	b.lastLoan = extend(b.lastLoan, b.groups)
	for i, group := range groups {
		b.loans = append(b.loans, loan{from.(*bitmaps), theirs[i], b.lastLoan[group]})
		b.lastLoan[group] = uint32(len(b.loans))
	}
}

// The first byte of a saved state says which form follows.
const (
	savedBitmap = iota
	savedIDs
)

// save packs a group that is only a list of ids as that list, sorted. Sparse ids
// take several times fewer bytes that way than as a bitmap.
func (b *bitmaps) save(dst []byte, group uint32) []byte {
	b.builder.Reset()
	b.feed(&b.builder, group)
	if len(b.storedOf(group)) > 0 || len(b.loans) > 0 {
		return b.builder.AppendTo(append(dst, savedBitmap))
	}
	b.ids.Words = column.Resize(b.ids.Words, int(b.builder.Count()))
	b.builder.AppendMembers(b.ids.Bits()[:0])
	return b.encoder.Append(append(dst, savedIDs), b.ids.Words, intcodec.Cascade)
}

func (b *bitmaps) restore(group uint32, state []byte) (err error) {
	if state[0] == savedBitmap {
		b.store(group, state[1:])
		return nil
	}
	if b.ids.Words, _, err = b.decoder.Append(b.ids.Words[:0], state[1:], math.MaxInt32); err != nil {
		return err
	}
	if ids := b.ids.Bits(); len(ids) > 0 && ids[len(ids)-1] > math.MaxUint32 {
		b.wide.pushAll(group, ids, b.groups)
	} else {
		b.narrow.pushAll(group, ids, b.groups)
	}
	return nil
}

func (b *bitmaps) finish(group uint32, out *column.Vector) error {
	b.builder.Reset()
	b.feed(&b.builder, group)
	out.EndBytes(b.builder.AppendTo(out.Data))
	return nil
}
