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
	sketch sketch
	groups int
	narrow lists[uint32]
	wide   lists[uint64]
	// stored has each group's sketches, each after its length in 4 bytes. The first
	// is the result of the last settling, if there was one.
	stored lists[byte]
	// Absorbed groups stay where they are. lastLoan refers to loans by index plus one.
	lastLoan []uint32
	loans    []loan

	present present
	same    []uint32
	buffer  []byte
	touched byte // keeps the compiler from dropping the reads of warm
}

type loan struct {
	from     *unions
	group    uint32
	previous uint32
}

func newUnions(s sketch, arena *memory.Arena) *unions {
	u := &unions{sketch: s}
	u.narrow.arena, u.wide.arena, u.stored.arena = arena, arena, arena
	return u
}

func (u *unions) grow(groups int) { u.groups = groups }

func (u *unions) size() int64 {
	return u.narrow.size() + u.wide.size() + u.stored.size() + sizeOf(u.lastLoan) + sizeOf(u.loans)
}

func (u *unions) reset() {
	u.narrow.reset()
	u.wide.reset()
	u.stored.reset()
	u.lastLoan, u.loans = u.lastLoan[:0], u.loans[:0]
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
	limits := u.sketch.limits()
	if limits.narrow > 0 {
		if _, largest := simd.MinMax(numbers); largest <= math.MaxUint32 {
			deal(u, &u.narrow, limits.narrow, groups, numbers)
			return
		}
	}
	deal(u, &u.wide, limits.wide, groups, numbers)
}

func deal[T uint32 | uint64](u *unions, l *lists[T], limit int, groups []uint32, numbers []uint64) {
	l.grow(u.groups)
	for i := 0; i < len(groups); {
		if i += simd.Deal(l.tails, groups[i:], numbers[i:]); i < len(groups) && !u.settle(groups[i], l.bytes(groups[i]), limit) {
			l.advance(groups[i])
		}
	}
}

func (u *unions) addSketch(group uint32, value []byte) {
	u.store(group, value)
	u.settle(group, u.stored.bytes(group), u.sketch.limits().stored)
}

func (u *unions) store(group uint32, value []byte) {
	var length [4]byte
	binary.LittleEndian.PutUint32(length[:], uint32(len(value)))
	u.stored.grow(u.groups)
	u.stored.append(group, length[:])
	u.stored.append(group, value)
}

// settle replaces what a group has set aside by its union, if so many pending bytes
// are past the limit and several times what the last settling left. That bounds
// the work done twice.
func (u *unions) settle(group uint32, pending, limit int) bool {
	if pending < limit {
		return false
	}
	for first := range u.stored.of(group) {
		if pending < u.sketch.limits().factor*int(binary.LittleEndian.Uint32(first)) {
			return false
		}
		break
	}
	u.sketch.Reset()
	u.feed(u, group)
	u.narrow.clear(group)
	u.wide.clear(group)
	u.stored.clear(group)
	u.buffer = u.sketch.AppendTo(u.buffer[:0])
	u.store(group, u.buffer)
	return true
}

// feed gives the sketch what a group of some table has set aside.
func (u *unions) feed(from *unions, group uint32) {
	for numbers := range from.narrow.of(group) {
		u.sketch.Add32(numbers)
	}
	for numbers := range from.wide.of(group) {
		u.sketch.Add(numbers)
	}
	// Sketches that lie across chunks are put together in the buffer.
	pending := u.buffer[:0]
	for chunk := range from.stored.of(group) {
		pending = append(slab.Grow(pending, len(chunk)), chunk...)
		if rest := u.uniteWhole(pending); len(rest) < len(pending) {
			pending = append(pending[:0], rest...)
		}
	}
	u.buffer = pending
}

func (u *unions) uniteWhole(stored []byte) (rest []byte) {
	for len(stored) >= 4 {
		end := 4 + int(binary.LittleEndian.Uint32(stored))
		if end > len(stored) {
			break
		}
		mustBeValid(u.sketch.Union(stored[4:end]))
		stored = stored[end:]
	}
	return stored
}

// feedAll is feed, with the groups that the group has absorbed.
func (u *unions) feedAll(from *unions, group uint32) {
	u.feed(from, group)
	if int(group) < len(from.lastLoan) {
		for at := from.lastLoan[group]; at != 0; at = from.loans[at-1].previous {
			u.feedAll(from.loans[at-1].from, from.loans[at-1].group)
		}
	}
}

func (u *unions) warm(groups []uint32) {
	u.touch(u, groups)
	if len(u.loans) == 0 {
		return
	}
	for _, group := range groups {
		if int(group) < len(u.lastLoan) {
			for at := u.lastLoan[group]; at != 0; at = u.loans[at-1].previous {
				u.touch(u.loans[at-1].from, []uint32{u.loans[at-1].group})
			}
		}
	}
}

func (u *unions) touch(from *unions, groups []uint32) {
	u.touched += from.narrow.touch(groups) + from.wide.touch(groups) + from.stored.touch(groups)
}

func (u *unions) absorb(groups []uint32, from accumulator, theirs []uint32) {
	u.lastLoan = extend(u.lastLoan, u.groups)
	for i, group := range groups {
		u.loans = append(u.loans, loan{from.(*unions), theirs[i], u.lastLoan[group]})
		u.lastLoan[group] = uint32(len(u.loans))
	}
}

func (u *unions) save(dst []byte, group uint32) []byte {
	u.sketch.Reset()
	u.feedAll(u, group)
	return u.sketch.save(dst, u.narrow.bytes(group)/4+u.wide.bytes(group)/8)
}

func (u *unions) restore(group uint32, state []byte) error {
	value, numbers, err := u.sketch.restore(state)
	if value != nil {
		u.addSketch(group, value)
	}
	for len(numbers) > 0 {
		u.same = column.Resize(u.same, min(len(numbers), column.BatchRows))
		simd.Fill(u.same, group)
		u.addNumbers(u.same, numbers[:len(u.same)])
		numbers = numbers[len(u.same):]
	}
	return err
}

func (u *unions) finish(group uint32, out *column.Vector) error {
	u.sketch.Reset()
	u.feedAll(u, group)
	out.EndBytes(u.sketch.AppendTo(out.Data))
	return nil
}
