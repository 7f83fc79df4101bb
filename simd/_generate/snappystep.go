package main

import "github.com/mmcloughlin/avo/operand"

// decodeStepwise is for CPUs that cannot shuffle across a whole vector. It takes one
// element at a time, but chooses between a literal and a copy without a branch. It
// returns where [snappy.decode] does.
func (m snappy) decodeStepwise() {
	const longest = 64 // an element that is not left to Go
	dst, d, tagAt := m.Base("dst"), m.Arg("d"), m.Plus(m.Base("src"), m.Arg("s"))
	lastD, lastTag := m.Len("dst"), m.Plus(m.Base("src"), m.Len("src"))
	m.Advance(lastD, -longest)
	m.Advance(lastTag, -longest-1)
	entries := m.tagTable()

	loop, moved, long, overlaps, end := m.NewLabel("element"), m.NewLabel("moved"), m.NewLabel("long"), m.NewLabel("overlaps"), m.NewLabel("end")
	m.Label(loop)
	m.JumpIf(atLeast{lastTag, tagAt}, false, end)
	m.JumpIf(atLeast{lastD, d}, false, end)
	tag := m.LoadByte(at(tagAt, 0))
	kind, n := m.Mask(tag, 3), m.Copy(tag)
	m.SHRQ(operand.U8(2), n)
	next, afterLiteral, offset, literal := m.GP64(), m.GP64(), m.GP64(), m.GP64()
	m.LEAQ(at(tagAt, 1).Idx(kind, 1), next)
	m.LEAQ(at(tagAt, 2).Idx(n, 1), afterLiteral)
	m.RORXQ(operand.U8(64-3), kind, offset) // a kind is also the bytes of its offset
	m.BZHIQ(offset, at(tagAt, 1), offset)
	m.ADDQ(at(entries, 256).Idx(tag, 8), offset)
	length := m.LoadByte(at(entries, 0).Idx(tag, 1))
	from := m.Plus(dst, d)
	m.JumpIf(atLeast{d, offset}, false, end)
	m.SUBQ(offset, from)
	m.JumpIf(atLeast{offset, length}, false, overlaps)
	m.LEAQ(at(tagAt, 1), literal)
	m.TESTQ(kind, kind)
	m.CMOVQEQ(literal, from)
	m.CMOVQEQ(afterLiteral, next)
	to := func(offset int) memory { return at(dst, offset).Idx(d, 1) }
	m.Store(m.Load(at(from, 0)), to(0))
	m.JumpIf(atLeast{length, m.bytes + 1}, true, long)
	m.Label(moved)
	m.Advance(d, length)
	m.Assign(tagAt, next)
	m.Jump(loop)

	m.Label(long)
	m.Store(m.Load(at(from, m.bytes)), to(m.bytes))
	m.Jump(moved)

	m.Label(overlaps)
	near := m.NewLabel("near")
	m.JumpIf(atLeast{offset, snappyShort}, false, near)
	for i := 0; i < longest; i += snappyShort {
		part := m.XMM()
		m.VMOVDQU(at(from, i), part)
		m.VMOVDQU(part, to(i))
	}
	m.Jump(moved)
	m.Label(near)
	m.JumpIf(atLeast{offset, 1}, false, end)
	period, row := m.newVector(), m.Plus(m.Arg("repeats"), m.Times(offset, longest))
	m.VBROADCASTI128(at(from, 0), period)
	for i := 0; i < longest; i += m.bytes {
		m.Store(m.Shuffle(period, m.Load(at(row, i))), to(i))
	}
	m.Jump(moved)

	m.Label(end)
	m.Return("written", m.Minus(d, m.Arg("d")))
	m.Return("read", m.Minus(m.Minus(tagAt, m.Base("src")), m.Arg("s")))
}

// tagTable returns the address of each tag's length, in a byte, followed by each tag's part of the
// offset, in 8. So that one test serves all, a literal's offset is its length, and that of an
// element which is left to Go lies before any output.
func (m snappy) tagTable() scalar {
	describe := func(tag int) (length, offset int) {
		switch n := tag >> 2; {
		case tag&3 == 0 && n < 60:
			return n + 1, n + 1
		case tag&3 == 1:
			return n&7 + 4, n >> 3 << 8
		case tag&3 == 2:
			return n + 1, 0
		}
		return 0, 1 << 62
	}
	address := m.GP64()
	m.LEAQ(m.longTable("tags", 9*256, func(i int) int {
		if i < 256 {
			length, _ := describe(i)
			return length
		}
		_, offset := describe((i - 256) / 8)
		return offset >> (i % 8 * 8)
	}), address)
	return address
}
