package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	bytes := []int{8}
	family("ranks",
		kernel{name: "raiseRanks", signature: "func(dst, src []byte) (done int)", lanes: bytes, levels: x86Only, body: func(m machine) { raiseRanks(m.(*x86)) }},
		kernel{name: "markAbove", signature: "func(bitset, ranks []byte, limit uint8) (done int)", lanes: bytes, levels: x86Only, body: func(m machine) { markAbove(m.(*x86)) }},
		onAVX512("sumExactly", "func(ranks []byte, start uint32) (done int, sum uint64)", bytes, sumExactly),
	)
}

func raiseRanks(m *x86) {
	dst, src, left := m.Base("dst"), m.Base("src"), m.Len("src")
	steps(m, left, []cursor{{dst, stepBytes}, {src, stepBytes}}, func() {
		for offset := 0; offset < stepBytes; offset += m.bytes {
			m.Store(m.apply(m.VPMAXUB, at(src, offset), m.Load(at(dst, offset))), at(dst, offset))
		}
	})
	m.Return("done", m.Minus(m.Len("src"), left))
}

// markAbove adds, with saturation, what takes any rank above limit past 127.
func markAbove(m *x86) {
	set, ranks, left := m.Base("bitset"), m.Base("ranks"), m.Len("ranks")
	lift := m.Broadcast(m.Minus(m.Int(127), m.Arg("limit")))
	steps(m, left, []cursor{{set, stepBytes / 8}, {ranks, stepBytes}}, func() {
		for offset := 0; offset < stepBytes; offset += m.bytes {
			lifted := m.apply(m.VPADDUSB, at(ranks, offset), lift)
			if m.level == avx512 {
				k := m.K()
				m.VPMOVB2M(lifted, k)
				m.KMOVQ(k, at(set, 0))
			} else {
				marks := m.GP32()
				m.VPMOVMSKB(lifted, marks)
				m.MOVL(marks, at(set, offset/8))
			}
		}
	})
	m.Return("done", m.Minus(m.Len("ranks"), left))
}

// sumExactly adds 2^-rank to a float32, given by its bits, a step at a time. It
// stops before a step that might round: one that has a term below the sum's last
// place, or changes its exponent. Until then the order of additions is free.
func sumExactly(m *x86) {
	const mantissaBits, bias = 23, 127
	ranks, left, sum, stop := m.Base("ranks"), m.Len("ranks"), m.Arg("start"), m.NewLabel("stop")
	exponent := m.copyOf(sum)
	m.SHRQ(operand.U8(mantissaBits), exponent)
	limit, one := m.Broadcast(m.Minus(m.Int(bias+mantissaBits), exponent)), m.repeated(bias<<mantissaBits*(1<<32+1))
	steps(m, left, []cursor{{ranks, stepBytes}}, func() {
		tiny := m.compareUnsigned(m.Load(at(ranks, 0)), isGreater, limit)
		m.KORTESTQ(tiny, tiny)
		m.JNE(operand.LabelRef(stop))
		terms := func(offset int) vector {
			return m.apply(m.VPSUBD, m.apply(m.VPSLLD, operand.U8(mantissaBits), m.apply(m.VPMOVZXBD, at(ranks, offset))), one)
		}
		add := func(a, b vector) vector { return m.apply(m.VADDPS, a, b) }
		total := add(add(terms(0), terms(16)), add(terms(32), terms(48)))
		for bytes := stepBytes / 2; bytes >= 4; bytes /= 2 {
			total = add(total, m.Slide(total, total, bytes))
		}
		x, next, nextExponent := m.XMM(), m.GP64(), m.GP64()
		m.VMOVQ(sum, x)
		m.VADDSS(total.AsX(), x, x)
		m.VMOVQ(x, next)
		m.RORXQ(operand.U8(mantissaBits), next, nextExponent)
		m.CMPB(nextExponent.As8(), exponent.As8())
		m.JNE(operand.LabelRef(stop))
		m.MOVQ(next, sum)
	})
	m.Label(stop)
	m.Return("sum", sum)
	m.Return("done", m.Minus(m.Len("ranks"), left))
}
