package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

func init() {
	family("delta",
		kernel{name: "prefixSum", signature: "func(values []T, prev T) (done int)", lanes: wordLanes, body: prefixSum},
		kernel{name: "differences", signature: "func(dst, src []T, prev T) (done int)", lanes: wordLanes, body: differences},
		kernel{
			name: "deltaBlocks", lanes: wordLanes, body: deltaBlocks,
			signature: "func(dst []T, src []byte, layouts *layout, blocks, miniblocks, bytesPerBit int, prev T) (done, size int)",
		},
	)
}

// A runningSum turns a series of vectors into their prefix sums.
//
// With n lanes, a sum is the one in the same lane of the vector before, plus
// the last n values. Those windows of n are built by doubling: a window of 2k
// is a window of k plus the one that ends k lanes earlier.
type runningSum struct {
	m    machine
	sums vector
	// windows of 1, 2, 4, ... values in the vector before, and the registers
	// that take them round the loop
	windows, carried []vector
}

func newRunningSum(m machine, prev scalar) *runningSum {
	s := &runningSum{m: m, sums: m.Broadcast(prev)}
	for n := 1; n < 8*m.Bytes()/m.Bits(); n *= 2 {
		s.carried = append(s.carried, m.Zero())
	}
	s.windows = slices.Clone(s.carried)
	return s
}

func (s *runningSum) add(v vector) vector {
	for i, before := range s.windows {
		s.windows[i], v = v, s.m.Add(v, s.m.Slide(v, before, 1<<i))
	}
	s.m.Move(s.sums, s.m.Add(s.sums, v))
	return s.sums
}

// carry must end each round of a loop.
func (s *runningSum) carry() {
	for i, v := range s.windows {
		s.m.Move(s.carried[i], v)
	}
	copy(s.windows, s.carried)
}

func prefixSum(m machine) {
	sum := newRunningSum(m, m.Arg("prev"))
	replaceEach(m, func(v vector) vector {
		defer sum.carry()
		return sum.add(v)
	})
}

// deltaBlocks reads up to a step beyond what it decodes, so it stops at a block
// that comes that near to the end of src, as it does at a damaged one.
func deltaBlocks(m machine) {
	dst, src, done := m.Base("dst"), m.Base("src"), m.Int(0)
	block, miniblock, stop := m.NewLabel("block"), m.NewLabel("miniblock"), m.NewLabel("stop")
	limit := m.Plus(src, m.Len("src"))
	m.Advance(limit, -stepBytes)
	require := func(size scalar) { m.JumpIf(atLeast{limit, m.Plus(src, size)}, false, stop) }

	// Sums trail unpacking by one round of the loop. Done back to back, the two
	// make a chain so long that the CPU's scheduler fills with waiting work.
	sum, out := newRunningSum(m, m.Arg("prev")), m.Base("dst")
	n := min(unroll(m), 32/stepLanes(m))
	pending := make([]vector, n*stepBytes/m.Bytes())
	for i := range pending {
		pending[i] = m.Zero()
	}
	flush := func() {
		for i, v := range pending {
			m.Store(sum.add(v), at(out, i*m.Bytes()))
		}
		sum.carry()
	}

	m.Label(block)
	m.Return("size", m.Minus(src, m.Base("src")))
	m.JumpIf(atLeast{done, m.Arg("blocks")}, true, stop)
	require(m.Arg("miniblocks"))
	least := m.Broadcast(signedVarint(m, src, stop))
	widths := m.Copy(src)
	m.Advance(src, m.Arg("miniblocks"))
	widthsEnd := m.Copy(src)

	// Writers make four miniblocks, and steady data gives them all one width.
	// They are then read as one, which saves a sixth of the time.
	eights := m.Arg("bytesPerBit")
	count := m.Arg("miniblocks")
	m.JumpIf(atLeast{count, 4}, false, miniblock)
	m.JumpIf(atLeast{count, 5}, true, miniblock)
	changes := m.Minus(m.LoadInt(at(widths, 0)), m.LoadInt(at(widths, 1)))
	m.JumpIf(atLeast{m.Mask(changes, 0xffffff), 1}, true, miniblock)
	m.Advance(widths, 3)
	m.Assign(eights, m.Times(eights, 4))

	m.Label(miniblock)
	width := m.LoadByte(at(widths, 0))
	m.JumpIf(atLeast{width, m.Bits() + 1}, true, stop)
	require(m.Times(width, eights))
	layout := m.Plus(m.Arg("layouts"), m.Times(width, "layout__size"))
	newPacked(m, src, layout).unpacking(func(read reader) {
		round := m.NewLabel("round")
		m.Label(round)
		flush()
		read(n, func(v vector, offset int) { m.Move(pending[offset/m.Bytes()], m.Add(v, least)) })
		m.Assign(out, dst)
		m.Advance(dst, n*stepBytes)
		m.Advance(eights, -n*stepLanes(m)/8)
		m.JumpIf(atLeast{eights, 1}, true, round)
	})
	m.Advance(widths, 1)
	m.Assign(eights, m.Arg("bytesPerBit"))
	m.JumpIf(atLeast{widths, widthsEnd}, false, miniblock)
	m.Advance(done, 1)
	m.Jump(block)

	m.Label(stop)
	flush()
	m.Return("done", done)
}

// signedVarint reads a zigzag varint and moves src past it, or jumps to tooLong.
func signedVarint(m machine, src scalar, tooLong string) scalar {
	v, whole := m.Int(0), m.NewLabel("whole")
	if x, ok := m.(*x86); ok && x.level == avx512 { // Older CPUs may be slow at PEXT.
		x.shortVarint(v, src, whole)
	}
	scale, digit := m.Int(1), m.Int(0)
	next, last := m.NewLabel("digit"), m.NewLabel("lastDigit")
	read := func() {
		m.Assign(digit, m.LoadByte(at(src, 0)))
		m.Advance(src, 1)
	}
	m.Label(next)
	read()
	m.JumpIf(atLeast{digit, 128}, false, last)
	m.Advance(digit, -128)
	m.Advance(v, m.Times(digit, scale))
	m.Assign(scale, m.Times(scale, 128))
	m.JumpIf(atLeast{scale, 1}, true, next)
	read() // The tenth digit is the top bit.
	m.JumpIf(atLeast{digit, 2}, true, tooLong)

	m.Label(last)
	m.Advance(v, m.Times(digit, scale))
	m.Label(whole)
	return m.Minus(m.Halve(v), m.Times(m.Mask(v, 1), v))
}

// shortVarint reads a varint of up to eight bytes into v, moves src past it and
// jumps to then. It does nothing with a longer one.
func (m *x86) shortVarint(v, src scalar, then string) {
	bytes, digits, ends, longer := m.LoadInt(at(src, 0)), m.Int(0x7f7f7f7f7f7f7f7f), m.GP64(), m.NewLabel("longer")
	m.MOVQ(digits, ends)
	m.ORQ(bytes, ends)
	m.INCQ(ends) // Its lowest bit is now the top one of the last byte.
	m.JZ(operand.LabelRef(longer))
	m.TZCNTQ(ends, ends)
	m.BZHIQ(ends, bytes, bytes)
	m.PEXTQ(digits, bytes, v)
	m.SHRQ(operand.U8(3), ends)
	m.LEAQ(memory{Base: src, Index: ends, Scale: 1, Disp: 1}, src)
	m.Jump(then)
	m.Label(longer)
}

func differences(m machine) {
	dst, src, prev := m.Base("dst"), m.Base("src"), m.Broadcast(m.Arg("prev"))
	sweep(m, "src", []cursor{{dst, stepBytes}, {src, stepBytes}}, func(offset int) {
		v := m.Load(at(src, offset))
		m.Store(m.Sub(v, m.Slide(v, prev, 1)), at(dst, offset))
		m.Move(prev, v)
	})
}
