package main

import "github.com/mmcloughlin/avo/operand"

// NEON has no gather instruction, and so nothing better than the Go twin.
func init() {
	family("gather", kernel{
		name: "gather", signature: "func(dst, table []T, codes []uint32) (done int)",
		lanes: wordLanes, levels: x86Only, body: func(m machine) { gather(m.(*x86)) },
	})
}

// gather trusts the codes, which must be below 1<<31.
func gather(m *x86) {
	dst, table, codes, left := m.Base("dst"), m.Base("table"), m.Base("codes"), m.Len("codes")
	size := m.bits / 8
	steps(m, left, []cursor{{dst, stepBytes}, {codes, 4 * stepLanes(m)}}, func() {
		for offset := 0; offset < stepBytes; offset += m.bytes {
			whole := m.bytes
			m.bytes = whole * 4 / size
			indexes := m.Load(at(codes, offset*4/size))
			m.bytes = whole
			v, entries := m.Zero(), operand.Mem{Base: table, Index: indexes, Scale: uint8(size)}
			op := m.byLane(ternary(m.VPGATHERDD), ternary(m.VPGATHERDQ))
			if m.level == avx512 {
				all := m.K()
				m.KXNORW(all, all, all)
				op(entries, all, v)
			} else {
				all := m.newVector()
				m.VPCMPEQD(v, v, all)
				op(all, entries, v)
			}
			m.Store(v, at(dst, offset))
		}
	})
	m.Return("done", m.Minus(m.Len("codes"), left))
}
