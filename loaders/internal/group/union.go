package group

import (
	"encoding/binary"
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/slab"
	"github.com/doris-etl/doris-etl/simd"
)

// unions unites numbers and sketches into one sketch for each group. It only sets
// them aside and builds the sketch once, at the end, which costs far less than
// updating it row by row. A group that has piled up much is settled before that,
// so that repeats do not fill the memory.
type unions struct {
	shop   *workshop
	sketch sketch // in the shop
	policy policy
	groups int
	narrow lists[uint32]
	wide   lists[uint64]
	// stored has each group's sketches, each after its length in 4 bytes. The first
	// is the result of the last settling, if there was one and that is not kept.
	stored    lists[byte]
	weights   []int        // what building takes, for a group's stored sketches
	kept      []*hllSketch // by group, if the policy keeps any
	keptBytes int64
	loans     loans

	present present
	touched int // keeps the compiler from dropping the reads of warm
}

func newUnions(shop *workshop, s sketch, p policy, arena *memory.Arena) *unions {
	u := &unions{shop: shop, sketch: s, policy: p}
	u.narrow.arena, u.wide.arena, u.stored.arena = arena, arena, arena
	return u
}

func (u *unions) grow(groups int) { u.groups = groups }

func (u *unions) size() int64 {
	return u.narrow.size() + u.wide.size() + u.stored.size() + sizeOf(u.weights) +
		sizeOf(u.kept) + u.keptBytes + u.loans.size()
}

func (u *unions) reset() {
	u.narrow.reset()
	u.wide.reset()
	u.stored.reset()
	clear(u.kept)
	u.kept, u.keptBytes = u.kept[:0], 0
	u.weights = u.weights[:0]
	u.loans.reset()
}

func (u *unions) add(groups []uint32, arg *column.Vector) {
	if !arg.Type.IsSketch() {
		u.addNumbers(u.present.rows(groups, arg.Bits(), arg.Nulls))
		return
	}
	for i, group := range groups {
		if !arg.IsNull(i) {
			u.addSketch(group, arg.Bytes(i))
		}
	}
}

func (u *unions) addNumbers(groups []uint32, numbers []uint64) {
	if u.policy.narrow > 0 {
		if _, largest := simd.MinMax(numbers); largest <= math.MaxUint32 {
			deal(u, &u.narrow, &u.shop.narrow, u.policy.narrow, groups, numbers)
			return
		}
	}
	deal(u, &u.wide, &u.shop.wide, u.policy.wide, groups, numbers)
}

func deal[T uint32 | uint64, S int32 | int64](u *unions, l *lists[T], p *packer[T, S], limit int, groups []uint32, numbers []uint64) {
	l.grow(u.groups)
	for i := 0; i < len(groups); {
		if i += simd.Deal(l.tails, groups[i:], numbers[i:]); i == len(groups) || u.settle(groups[i], l.bytes(groups[i]), limit) {
			continue
		}
		if packed := p.pack(l.tails[groups[i]]); packed != nil {
			l.advancePacked(groups[i], packed)
		} else {
			l.advance(groups[i])
		}
	}
}

func (u *unions) addSketch(group uint32, value []byte) {
	if kept := u.keptFor(group); kept != nil {
		mustBeValid(kept.unite(value))
		return
	}
	u.store(group, value)
	u.settle(group, u.stored.bytes(group), u.policy.stored)
}

func (u *unions) store(group uint32, value []byte) {
	var length [4]byte
	binary.LittleEndian.PutUint32(length[:], uint32(len(value)))
	u.stored.grow(u.groups)
	u.stored.append(group, length[:])
	u.stored.append(group, value)
	u.weights = extend(u.weights, u.groups)
	u.weights[group] += u.sketch.weigh(value)
}

// weight returns about how many bytes it takes to build a group, without its loans.
func (u *unions) weight(group uint32) int {
	weight := u.policy.narrowWeight*u.narrow.bytes(group) + u.policy.wideWeight*u.wide.bytes(group)
	if int(group) < len(u.weights) {
		weight += u.weights[group]
	}
	return weight
}

// isDue reports whether a group should be settled, now that one of its lists holds
// so many bytes. Waiting until that is several times what the last settling left
// bounds the work done twice, but the group must not outgrow the workshop.
func (u *unions) isDue(group uint32, bytes, limit int) bool {
	if bytes < min(limit, u.shop.room/sparseIDWeight) {
		return false
	}
	weight := u.weight(group)
	if u.shop.makeRoom(weight); weight > u.shop.room/8*9 {
		return !u.shop.outgrown && u.shop.err == nil
	}
	for first := range u.stored.of(group) {
		return bytes >= max(limit, u.policy.factor*int(binary.LittleEndian.Uint32(first)))
	}
	return bytes >= limit
}

// settle replaces what a group has set aside by its union, if that is due.
func (u *unions) settle(group uint32, bytes, limit int) bool {
	if u.policy.keeps {
		return u.keep(group, bytes, limit)
	} else if !u.isDue(group, bytes, limit) {
		return false
	}
	u.sketch.Reset()
	u.drain(u.sketch, group)
	u.shop.buffer = u.sketch.save(u.shop.buffer[:0])
	u.store(group, u.shop.buffer)
	u.weights[group] = u.sketch.weigh(u.shop.buffer)
	u.shop.settled(u.weights[group])
	return true
}

// keep settles a group into an HLL of its own.
func (u *unions) keep(group uint32, bytes, limit int) bool {
	if u.keptFor(group) == nil {
		if bytes < limit {
			return false
		}
		u.kept = extend(u.kept, u.groups)
		u.kept[group] = new(hllSketch)
		u.keptBytes += hllSketchBytes
	} else if bytes < limit/2 { // fewer would not pay for bringing the registers into the cache
		return false
	}
	u.drain(u.kept[group], group)
	return true
}

func (u *unions) keptFor(group uint32) *hllSketch {
	if int(group) >= len(u.kept) {
		return nil
	}
	return u.kept[group]
}

func (u *unions) drain(into sketch, group uint32) {
	u.pour(into, u, group)
	u.narrow.clear(group)
	u.wide.clear(group)
	u.stored.clear(group)
}

// feed gives the workshop's sketch all that a group of some table has, without its loans.
func (u *unions) feed(from *unions, group uint32) {
	if kept := from.keptFor(group); kept != nil {
		u.shop.hll.Merge(&kept.HLL)
	}
	u.pour(u.sketch, from, group)
}

// pour gives a sketch what a group of some table has set aside.
func (u *unions) pour(into sketch, from *unions, group uint32) {
	for numbers, packed := range from.narrow.of(group) {
		if packed {
			numbers = u.shop.narrow.unpack(column.AsBytes(numbers))
		}
		into.Add32(numbers)
	}
	for numbers, packed := range from.wide.of(group) {
		if packed {
			numbers = u.shop.wide.unpack(column.AsBytes(numbers))
		}
		into.Add(numbers)
	}
	if len(from.stored.tails) == 0 {
		return
	}
	// Sketches that lie across chunks are put together in the buffer.
	pending := u.shop.buffer[:0]
	for chunk := range from.stored.of(group) {
		pending = append(slab.Grow(pending, len(chunk)), chunk...)
		if rest := uniteWhole(into, pending); len(rest) < len(pending) {
			pending = append(pending[:0], rest...)
		}
	}
	u.shop.buffer = pending
}

func uniteWhole(into sketch, stored []byte) (rest []byte) {
	for len(stored) >= 4 {
		end := 4 + int(binary.LittleEndian.Uint32(stored))
		if end > len(stored) {
			break
		}
		mustBeValid(into.unite(stored[4:end]))
		stored = stored[end:]
	}
	return stored
}

// warm reads the start of each list of some groups, without their loans.
func (u *unions) warm(groups []uint32) int {
	return u.narrow.warm(groups) + u.wide.warm(groups) + u.stored.warm(groups)
}

// build leaves all of a group in the sketch.
func (u *unions) build(group uint32) {
	u.sketch.Reset()
	if u.feed(u, group); u.loans.latest(group) != 0 {
		weight := u.weight(group)
		u.loans.each(group, func(from *unions, group uint32) {
			weight += from.weight(group)
			u.shop.makeRoom(weight)
			u.feed(from, group)
		})
	}
}

func (u *unions) absorb(groups []uint32, from accumulator, theirs []uint32) {
	u.loans.add(groups, from.(*unions), theirs, u.groups)
}

func (u *unions) save(dst []byte, group uint32) []byte {
	u.build(group)
	return u.sketch.save(dst)
}

func (u *unions) restore(group uint32, state []byte) error {
	u.addSketch(group, state)
	return nil
}

func (u *unions) finish(group uint32, out *column.Vector) error {
	u.build(group)
	out.EndBytes(u.sketch.AppendTo(out.Data))
	return u.shop.err
}
