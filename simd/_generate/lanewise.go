package main

func init() {
	const inPlace = "func(values []T) (done int)"
	family("lanewise",
		kernel{name: "fill", signature: "func(dst []T, v T) (done int)", lanes: wordLanes, body: fill},
		kernel{name: "minMax", signature: "func(values []T, flip T) (done int, lo, hi uint64)", lanes: wordLanes, body: minMax},
		kernel{name: "widen", signature: "func(dst []int64, src []uint32, sign uint64) (done int)", lanes: []int{64}, body: widen},
		kernel{name: "zigZag", signature: inPlace, lanes: wordLanes, body: zigZag},
		kernel{name: "unZigZag", signature: inPlace, lanes: wordLanes, body: unZigZag},
	)
}

func fill(m machine) {
	const unrolled = 4 // steps
	dst, left, v := m.Base("dst"), m.Len("dst"), m.Broadcast(m.Arg("v"))
	store := func(offset int) { m.Store(v, at(dst, offset)) }
	while(m, []atLeast{{left, unrolled * stepLanes(m)}}, func() {
		for offset := 0; offset < unrolled*stepBytes; offset += m.Bytes() {
			store(offset)
		}
		m.Advance(dst, unrolled*stepBytes)
		m.Advance(left, -unrolled*stepLanes(m))
	})
	sweepRest(m, "dst", left, []cursor{{dst, stepBytes}}, store)
}

// minMax needs at least one step of values. It compares them as signed after
// an exclusive or with flip, which is the top bit if they are unsigned.
func minMax(m machine) {
	values, left, flip := m.Base("values"), m.Len("values"), m.Broadcast(m.Arg("flip"))
	load := func(offset int) vector { return m.Xor(m.Load(at(values, offset)), flip) }
	lo, hi := load(0), load(0)
	steps(m, left, []cursor{{values, stepBytes}}, func() {
		stepLo := load(0)
		stepHi := stepLo
		for offset := m.Bytes(); offset < stepBytes; offset += m.Bytes() {
			v := load(offset)
			stepLo, stepHi = m.Min(stepLo, v), m.Max(stepHi, v)
		}
		m.Move(lo, m.Min(lo, stepLo))
		m.Move(hi, m.Max(hi, stepHi))
	})
	for n := 4 * m.Bytes() / m.Bits(); n > 0; n /= 2 {
		lo, hi = m.Min(lo, m.Slide(lo, lo, n)), m.Max(hi, m.Slide(hi, hi, n))
	}
	m.Return("lo", m.First(m.Xor(lo, flip)))
	m.Return("hi", m.First(m.Xor(hi, flip)))
	m.Return("done", m.Minus(m.Len("values"), left))
}

// widen extends the bit that sign has set, if any: (v xor sign) - sign.
func widen(m machine) {
	dst, src, sign := m.Base("dst"), m.Base("src"), m.Broadcast(m.Arg("sign"))
	sweep(m, "src", []cursor{{dst, stepBytes}, {src, stepBytes / 2}}, func(offset int) {
		m.Store(m.Sub(m.Xor(m.LoadWidened(at(src, offset/2)), sign), sign), at(dst, offset))
	})
}

func zigZag(m machine) {
	zero := m.Zero()
	replaceEach(m, func(v vector) vector {
		return m.Xor(m.ShiftLeft(v, 1), m.Sub(zero, m.ShiftRight(v, m.Bits()-1)))
	})
}

func unZigZag(m machine) {
	zero, one := m.Zero(), m.Broadcast(m.Int(1))
	replaceEach(m, func(v vector) vector {
		return m.Xor(m.ShiftRight(v, 1), m.Sub(zero, m.And(v, one)))
	})
}

// replaceEach applies f in place to the parameter named values.
func replaceEach(m machine, f func(vector) vector) {
	values := m.Base("values")
	sweep(m, "values", []cursor{{values, stepBytes}}, func(offset int) {
		m.Store(f(m.Load(at(values, offset))), at(values, offset))
	})
}
