package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

func init() {
	const signature = "func(dst, src []byte, d, s int, repeats *repeatTable) (written, read int)"
	family("snappy", kernel{name: "snappy", signature: signature, lanes: []int{8}, levels: x86Only, body: func(m machine) {
		if s := (snappy{m.(*x86)}); s.level == avx512 {
			s.decode()
		} else {
			s.decodeStepwise()
		}
	}})
}

// snappy decodes with no branch that depends on a single element; simd/snappy.go
// describes the format. It first finds all the elements in a round of compressed
// bytes. Then it plans the moves of one group of them while it makes those of the
// group before. Done window by window, each step would wait for the last.
//
// It returns at what it leaves to Go: a long literal, a 4-byte offset, a bad
// offset, or the last bytes of either buffer.
type snappy struct{ *x86 }

const (
	snappyWindow = 64 // bytes that are searched for tags at once
	snappyRound  = 64 * snappyWindow
	snappyGroup  = 32 // elements that are planned at once, in 16-bit lanes
	snappyShort  = 16 // the size of the moves in a group with no longer element
)

// The stack has three lists with 16 bits for each element of a round, and then
// two plans. An element takes at least two compressed bytes.
const (
	listSize     = snappyRound + 64
	listOfTags   = 0 * listSize // in both bytes
	listOfAfters = 1 * listSize // the two bytes after the tag
	listOfPlaces = 2 * listSize // of the tag, from the start of the round
	firstPlan    = 3 * listSize
	snappyFrame  = firstPlan + 2*planSize
)

// The plan of a group.
const (
	planSources = 0      // 64-bit addresses
	planStarts  = 4 * 64 // 16 bits each, from planOutput
	planRepeats = 5 * 64 // 16 bits each: offsets in the repeatTable
	planOutput  = 6 * 64
	planAwkward = 6*64 + 8 // a bit for each element that is long or overlaps itself
	planSize    = 7 * 64
)

func (m snappy) decode() {
	m.Attributes(0) // the frame is too large for NOSPLIT
	frame, d, s := m.GP64(), m.Arg("d"), m.Arg("s")
	m.LEAQ(m.AllocLocal(snappyFrame+64).Offset(63), frame)
	m.ANDQ(operand.I8(-64), frame)

	loop, end := m.NewLabel("round"), m.NewLabel("end")
	m.Label(loop)
	// A window's last literal is read as a whole vector, so a second window must follow.
	lastWindow := m.Minus(m.Len("src"), s)
	m.Advance(lastWindow, -2*snappyWindow)
	m.JumpIf(atLeast{lastWindow, 0}, false, end)
	m.atMost(lastWindow, snappyRound-snappyWindow)
	round := m.Plus(m.Base("src"), s)

	done := m.expand(frame, round, m.find(frame, round, lastWindow), d)

	resume := m.GP64()
	m.MOVWQZX(at(frame, listOfPlaces).Idx(done, 2), resume)
	m.Advance(s, resume)
	m.JumpIf(atLeast{resume, snappyRound - snappyWindow}, true, loop)
	m.Label(end)
	m.Return("written", m.Minus(d, m.Arg("d")))
	m.Return("read", m.Minus(s, m.Arg("s")))
}

// find lists the elements of a round, and returns their number less the last,
// which is where decoding resumes.
//
// It reads every byte of a window as if it were a tag, which links each to the
// tag that would follow. Composing the links with themselves gives jumps of 2,
// 4, 8 and 16 elements, and from the first real tag these lead to all the others.
func (m snappy) find(frame, round, lastWindow scalar) scalar {
	const leftToGo = 128       // a size that shows in the top bit
	var takesJump []operand.Op // both bytes of lane i take the jumps that the bits of i name
	for n := 1; n < snappyGroup; n *= 2 {
		takesJump = append(takesJump, m.lanes(func(i int) bool { return i/2&n != 0 }))
	}
	here := m.laneNumbers()
	window, count, first, base := m.Int(0), m.Int(0), m.Zero(), m.Zero()

	loop, end := m.NewLabel("window"), m.NewLabel("end")
	m.Label(loop)
	bytes := m.Load(at(round, 0).Idx(window, 1))
	literal := m.K()
	m.VPTESTNMB(m.words(0x0303), bytes, literal)
	sizes := m.apply(m.VPERMB, m.table("copySizes", func(i int) int { return [...]int{0, 2, 3, leftToGo}[i&3] }), bytes)
	literalSizes := m.table("literalSizes", func(n int) int { return n + 2 + n/60*(leftToGo-n-2) })
	m.VPERMB(literalSizes, m.apply(m.VPSRLW, operand.U8(2), bytes), literal, sizes) // only 6 bits of an index count
	next := m.Add(here, sizes)
	// The last tag of the window links to itself.
	jump := m.apply(m.VPBLENDMB, next, here, m.compareUnsigned(next, isLess, m.words(snappyWindow*0x0101)))
	places := m.apply(m.VMOVDQU64, first)
	for _, lanes := range takesJump {
		m.VPERMB(jump, places, lanes, places)
		jump = m.Shuffle(jump, jump)
	}
	last := m.Shuffle(jump, first)
	beyond := m.Shuffle(next, last)
	m.VPANDQ(m.words(0x3f3f), beyond, first)

	afters := m.apply(m.VPADDB, m.words(0x0201), places)
	m.VPERMI2B(at(round, snappyWindow).Idx(window, 1), bytes, afters)
	m.Store(m.Shuffle(bytes, places), at(frame, listOfTags).Idx(count, 2))
	m.Store(afters, at(frame, listOfAfters).Idx(count, 2))
	m.Store(m.apply(m.VPADDW, base, m.apply(m.VPSRLW, operand.U8(8), places)), at(frame, listOfPlaces).Idx(count, 2))
	m.LEAQ(at(count, 1).Idx(m.countMask(m.compare(m.VPCMPUW, places, isLess, last)), 1), count)

	m.TESTB(operand.U8(leftToGo), m.First(beyond).As8L())
	m.JNZ(operand.LabelRef(end))
	m.VPADDW(m.words(snappyWindow), base, base)
	m.Advance(window, snappyWindow)
	m.JumpIf(atLeast{lastWindow, window}, true, loop)
	m.Label(end)
	m.Advance(count, -1)
	return count
}

// expand writes out the listed elements, a group at a time, while they are valid
// and have room. It advances d, and returns how many it has done.
func (m snappy) expand(frame, round, found, d scalar) scalar {
	planned, plan, previous, room := m.Int(0), m.GP64(), m.GP64(), m.Len("dst")
	m.LEAQ(at(frame, firstPlan), plan)
	m.LEAQ(at(frame, firstPlan+planSize), previous)
	m.Advance(room, -m.bytes) // for the excess of the last move
	afterTag := m.apply(m.VPBROADCASTQ, m.Plus(round, m.Int(1)))

	loop, end := m.NewLabel("group"), m.NewLabel("end")
	m.Label(loop)
	left := m.Minus(found, planned)
	m.JumpIf(atLeast{left, 1}, false, end)
	m.atMost(left, snappyGroup)
	// Lanes beyond the last element become empty literals.
	used := m.lowMask(left)
	list := func(offset int) vector {
		return m.apply(ternary(m.VMOVDQU16_Z), at(frame, offset).Idx(planned, 2), used)
	}
	lengths, offsets, copies := m.operands(list(listOfTags), list(listOfAfters), used)
	ends := m.prefixSum(lengths)
	starts, after, top := m.apply(m.VPSUBW, lengths, ends), m.GP64(), m.XMM()
	m.VEXTRACTI32X4(operand.U8(3), ends, top)
	m.VPEXTRW(operand.U8(7), top, after.As32())
	m.Advance(after, d)
	m.JumpIf(atLeast{room, after}, false, end)
	bad := m.badOffsets(offsets, starts, copies, d)
	m.KORTESTD(bad, bad)
	m.JNZ(operand.LabelRef(end))

	output, ahead := m.Plus(m.Base("dst"), d), list(listOfPlaces)
	m.VMOVDQU16(starts, copies, ahead)
	m.storeSources(at(plan, planSources), copies, afterTag, m.apply(m.VPBROADCASTQ, output), ahead, offsets)
	overlaps, awkward, repeats := m.both(copies, m.compare(m.VPCMPUW, lengths, isGreater, offsets)), m.K(), m.newVector()
	m.KORD(overlaps, m.compare(m.VPCMPUW, lengths, isGreater, m.words(snappyShort)), awkward)
	m.VPSLLW_Z(operand.U8(6), offsets, overlaps, repeats)
	m.Store(starts, at(plan, planStarts))
	m.Store(repeats, at(plan, planRepeats))
	m.MOVQ(output, at(plan, planOutput))
	m.KMOVQ(awkward, at(plan, planAwkward))

	m.MOVQ(after, d)
	m.move(previous, planned)
	m.Advance(planned, left)
	m.XCHGQ(plan, previous)
	m.Jump(loop)
	m.Label(end)
	m.move(previous, planned)
	return planned
}

// operands decodes tags and the bytes after them. A literal has the offset zero.
func (m snappy) operands(tags, afters vector, used operand.Op) (lengths, offsets vector, copies operand.Op) {
	kinds, n := m.apply(m.VPANDQ, m.words(3), tags), m.apply(m.VPSRLW, operand.U8(10), tags)
	copies, near := m.K(), m.K()
	m.VPTESTMW(kinds, kinds, copies)
	m.VPCMPEQW(m.words(1), kinds, near)

	lengths = m.newVector()
	m.VPADDW_Z(m.words(1), n, used, lengths)
	m.VPADDW(m.words(4), m.apply(m.VPANDQ, m.words(7), n), near, lengths)

	offsets = m.apply(ternary(m.VMOVDQU16_Z), afters, copies)
	high := m.apply(m.VPANDQ, m.words(0x0700), m.apply(m.VPSRLW, operand.U8(5), tags))
	m.VPADDW(high, m.apply(m.VPANDQ, m.words(0x00ff), afters), near, offsets)
	return lengths, offsets, copies
}

// prefixSum adds to each 16-bit lane those below it.
func (m snappy) prefixSum(v vector) vector {
	for _, bits := range []int{16, 32} {
		v = m.apply(m.VPADDW, v, m.apply(m.VPSLLQ, operand.U8(bits), v))
	}
	for lanes := 4; lanes < snappyGroup; lanes *= 2 {
		// The upper half of each block of 2*lanes gets the total of the lower.
		totals := m.laneTable(fmt.Sprint("total", lanes), func(i int) int { return 2*(i/2/lanes*lanes-1)&63 + i%2 })
		upperHalves := m.lanes(func(i int) bool { return i/2&lanes != 0 })
		v = m.apply(m.VPADDW, v, m.pick(v, totals, upperHalves))
	}
	return v
}

// badOffsets returns a mask of the copies from nowhere or from before the output.
func (m snappy) badOffsets(offsets, starts vector, copies operand.Op, d scalar) operand.Op {
	written := m.copyOf(d)
	m.atMost(written, 0xffff)
	reaches := m.apply(m.VPADDUSW, starts, m.apply(m.VPBROADCASTW, written.As32()))
	return m.both(copies, m.compare(m.VPCMPUW, m.apply(m.VPSUBW, m.words(1), offsets), isAtLeast, reaches))
}

// storeSources stores for each element its kind's base address, plus ahead, less back.
func (m snappy) storeSources(to memory, copies operand.Op, literalBase, copyBase, ahead, back vector) {
	lowWords := m.lanes(func(i int) bool { return i%8 < 2 })
	for first := 0; first < snappyGroup; first += 8 {
		widen := m.laneTable(fmt.Sprint("wordsFrom", first), func(i int) int { return 2*(first+i/8) + i%2 })
		these := m.K()
		m.KSHIFTRD(operand.U8(first), copies, these)
		address := m.apply(m.VPADDQ, m.pick(ahead, widen, lowWords), m.apply(m.VPBLENDMQ, copyBase, literalBase, these))
		m.Store(m.apply(m.VPSUBQ, m.pick(back, widen, lowWords), address), to.Offset(8*first))
	}
}

// move makes each element one load and one store of a fixed size, whose excess
// the next element overwrites. In an awkward group they are of whole vectors,
// with a shuffle between them that repeats a copy from inside its own output.
// It does nothing until some elements are planned.
func (m snappy) move(plan, planned scalar) {
	awkward, end := m.NewLabel("awkward"), m.NewLabel("moved")
	m.JumpIf(atLeast{planned, 1}, false, end)
	output := m.LoadInt(at(plan, planOutput))
	word := func(list, i int) scalar {
		w := m.GP64()
		m.MOVWQZX(at(plan, list+2*i), w)
		return w
	}
	source := func(i int) memory { return at(m.LoadInt(at(plan, planSources+8*i)), 0) }
	target := func(i int) memory { return at(output, 0).Idx(word(planStarts, i), 1) }

	m.JumpIf(atLeast{m.LoadInt(at(plan, planAwkward)), 1}, true, awkward)
	for i := range snappyGroup {
		short := m.XMM()
		m.VMOVDQU(source(i), short)
		m.VMOVDQU(short, target(i))
	}
	m.Jump(end)

	m.Label(awkward)
	repeats := m.Arg("repeats")
	for i := range snappyGroup {
		m.Store(m.apply(m.VPERMB, source(i), m.Load(at(repeats, 0).Idx(word(planRepeats, i), 1))), target(i))
	}
	m.Label(end)
}

func (m snappy) atMost(s scalar, limit int) {
	bound := m.Int(limit)
	m.CMPQ(s, bound)
	m.CMOVQGT(bound, s)
}

// both returns the 16-bit lanes that are in two masks.
func (m snappy) both(a, b operand.Op) operand.Op {
	k := m.K()
	m.KANDD(a, b, k)
	return k
}

// pick shuffles bytes, and zeroes those outside the mask.
func (m snappy) pick(from, indexes vector, mask operand.Op) vector {
	v := m.newVector()
	m.VPERMB_Z(from, indexes, mask, v)
	return v
}

// lanes returns a mask of the bytes that are chosen.
func (m snappy) lanes(chosen func(i int) bool) operand.Op {
	var bits int
	for i := range m.bytes {
		if chosen(i) {
			bits |= 1 << i
		}
	}
	return m.constantMask(bits)
}

// words returns a vector with the same value in every 16-bit lane.
func (m snappy) words(value int) vector {
	return m.laneTable(fmt.Sprintf("words%04x", value), func(i int) int { return value >> (i % 2 * 8) })
}
