package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	family("gaps",
		onAVX512("markLess", "func(marks []bool, values []uint32, limit uint32) (done, marked int)", []int{32}, markLess),
		onAVX512("spread", "func(dst, values []T, gaps []bool, filler T) (done, used int)", wordLanes, spread),
		onAVX512("squeeze", "func(dst, values []T, gaps []bool) (done, kept int)", wordLanes, squeeze),
	)
}

func markLess(m *x86) {
	marks, values, left, marked := m.Base("marks"), m.Base("values"), m.Len("values"), m.Int(0)
	limit, ones := m.Broadcast(m.Arg("limit")), m.repeated(0x0101010101010101)
	steps(m, left, []cursor{{marks, stepLanes(m)}, {values, stepBytes}}, func() {
		less, flags := m.compareUnsigned(m.Load(at(values, 0)), isLess, limit), m.XMM()
		m.VMOVDQU8_Z(ones.AsX(), less, flags)
		m.VMOVDQU(flags, at(marks, 0))
		m.Advance(marked, m.countMask(less))
	})
	m.Return("done", m.Minus(m.Len("values"), left))
	m.Return("marked", marked)
}

// filled returns the mask of a step's lanes that are not gaps.
func (m *x86) filled(gaps scalar) operand.Op {
	return m.compareUnsigned(m.apply(m.byLane(m.VPMOVZXBD, m.VPMOVZXBQ), at(gaps, 0)), isEqual, m.Zero())
}

func spread(m *x86) {
	dst, values, gaps, filler := m.Base("dst"), m.Base("values"), m.Base("gaps"), m.Broadcast(m.Arg("filler"))
	left, used, last := m.Len("gaps"), m.Int(0), m.Len("values")
	m.Advance(last, -stepLanes(m))
	steps(m, left, []cursor{{dst, stepBytes}, {gaps, stepLanes(m)}}, func() {
		filled, out := m.filled(gaps), m.apply(m.move(), filler)
		m.byLane(m.VPEXPANDD, m.VPEXPANDQ)(m.Load(m.element(values, used)), filled, out)
		m.Store(out, at(dst, 0))
		m.Advance(used, m.countMask(filled))
	}, atLeast{last, used})
	m.Return("done", m.Minus(m.Len("gaps"), left))
	m.Return("used", used)
}

func squeeze(m *x86) {
	dst, values, gaps, left, kept := m.Base("dst"), m.Base("values"), m.Base("gaps"), m.Len("gaps"), m.Int(0)
	steps(m, left, []cursor{{values, stepBytes}, {gaps, stepLanes(m)}}, func() {
		filled, v := m.filled(gaps), m.Load(at(values, 0))
		m.Store(m.compress(v, filled, v), m.element(dst, kept))
		m.Advance(kept, m.countMask(filled))
	})
	m.Return("done", m.Minus(m.Len("gaps"), left))
	m.Return("kept", kept)
}
