package main

import "math/bits"

// Apart from unpackLanesUnrolled, these kernels have one loop for all widths. A
// row that starts at some bit of its lanes is cut from the word that has that bit
// and the word that has its last, which is reach bits on. Often the two are the
// same word, and the mask drops what the second adds, so there is no branch.
func init() {
	const packed = "dst []T, src []byte, width, reach int, mask, base T"
	lanes := []int{8, 16, 32, 64}
	family("fastlanes",
		kernel{name: "unpackLanes", signature: "func(" + packed + ")", lanes: lanes, levels: []level{avx2, neon}, body: unpackLanes},
		onAVX512("unpackLanesUnrolled", "func(dst []T, src []byte, width int, base T)", lanes, unpackLanesUnrolled),
		kernel{name: "unpackLanesDelta", signature: "func(" + packed + ", sums []byte, rows []int)", lanes: lanes, body: unpackLanesDelta},
	)
}

const wordBytes = 128

// A funnel cuts one vector of a row from those of its two words. It may
// overwrite first.
type funnel func(first, last vector) vector

// interleaved is the packed side of a FastLanes kernel.
type interleaved struct {
	machine
	src, width, reach scalar
	wordAt            func(bit scalar) memory
	funnelAt          func(bit scalar) funnel
}

func newInterleaved(m machine) *interleaved {
	p := &interleaved{machine: m, src: m.Base("src"), width: m.Arg("width"), reach: m.Arg("reach")}
	mask := m.Broadcast(m.Arg("mask"))
	switch m := m.(type) {
	case *x86:
		p.wordAt, p.funnelAt = m.wordsOf(p.src), m.funnels(mask)
	case *arm64:
		p.wordAt, p.funnelAt = m.wordsOf(p.src), m.funnels(mask)
	}
	return p
}

// unpackLanes runs through all blocks as one series of rows.
func unpackLanes(m machine) {
	p, dst, left, bit := newInterleaved(m), m.Base("dst"), m.Len("dst"), m.Int(0)
	rowLen := 8 * wordBytes / m.Bits()
	addingBase(m, func(add func(vector) vector) {
		while(m, []atLeast{{left, rowLen}}, func() {
			first, last, cut := p.wordAt(bit), p.wordAt(m.Plus(bit, p.reach)), p.funnelAt(bit)
			for offset := 0; offset < wordBytes; offset += m.Bytes() {
				m.Store(add(cut(m.Load(first.Offset(offset)), m.Load(last.Offset(offset)))), at(dst, offset))
			}
			m.Advance(bit, p.width)
			m.Advance(dst, wordBytes)
			m.Advance(left, -rowLen)
		})
	})
}

// unpackLanesDelta visits the given rows of one block and adds each to sums.
func unpackLanesDelta(m machine) {
	p, dst, rows, left := newInterleaved(m), m.Base("dst"), m.Base("rows"), m.Len("rows")
	rowBytes, initial, least := m.Int(wordBytes), m.Base("sums"), m.Broadcast(m.Arg("base"))
	sums := make([]vector, wordBytes/m.Bytes())
	for i := range sums {
		sums[i] = m.Load(at(initial, i*m.Bytes()))
	}
	while(m, []atLeast{{left, 1}}, func() {
		row := m.LoadInt(at(rows, 0))
		bit, out := m.Times(row, p.width), m.Plus(dst, m.Times(row, rowBytes))
		first, last, cut := p.wordAt(bit), p.wordAt(m.Plus(bit, p.reach)), p.funnelAt(bit)
		for i, sum := range sums {
			offset := i * m.Bytes()
			delta := m.Add(cut(m.Load(first.Offset(offset)), m.Load(last.Offset(offset))), least)
			m.Move(sum, m.Add(sum, delta))
			m.Store(sum, at(out, offset))
		}
		m.Advance(rows, 8)
		m.Advance(left, -1)
	})
}

func (m *x86) wordsOf(src scalar) func(bit scalar) memory {
	within := m.Int(m.bits - 1)
	return func(bit scalar) memory {
		index, scale := m.GP64(), wordBytes/m.bits
		if m.ANDNQ(bit, within, index); scale > 8 {
			m.ADDQ(index, index)
			scale /= 2
		}
		return memory{Base: src, Index: index, Scale: uint8(scale)}
	}
}

func (m *x86) funnels(mask vector) func(bit scalar) funnel {
	if m.level == avx2 || m.bits == 8 {
		return func(bit scalar) funnel { return m.funnelOfTwoShifts(bit, mask) }
	}
	return func(bit scalar) funnel {
		shift := m.funnelShift(bit)
		return func(first, last vector) vector { return m.And(shift(first, last), mask) }
	}
}

// funnelShift leaves the bits above the row in place.
func (m *x86) funnelShift(bit scalar) funnel {
	// The instruction takes its count modulo the size of a lane.
	var count vector
	if m.bits == 64 {
		count = m.apply(m.VPBROADCASTQ, bit)
	} else {
		count = m.apply(m.byLane(m.VPBROADCASTW, m.VPBROADCASTD, nil), bit.As32())
	}
	return func(first, last vector) vector {
		m.byLane(m.VPSHRDVW, m.VPSHRDVD, m.VPSHRDVQ)(count, last, first)
		return first
	}
}

func (m *x86) funnelOfTwoShifts(bit scalar, mask vector) funnel {
	skip, right, left := m.Mask(bit, m.bits-1), m.XMM(), m.XMM()
	m.VMOVQ(skip, right)
	m.VMOVQ(m.Minus(m.Int(m.bits), skip), left)
	join := m.Or
	if m.bits == 8 { // Bytes are shifted in pairs, so some bits are a neighbour's.
		low := m.Int(0xff)
		m.SHRXQ(skip, low, low)
		ofFirst := m.Broadcast(low)
		join = func(first, last vector) vector { return m.Xor(last, m.And(m.Xor(first, last), ofFirst)) }
	}
	return func(first, last vector) vector {
		first = m.apply(m.byLane(m.VPSRLW, m.VPSRLW, m.VPSRLD, m.VPSRLQ), right, first)
		last = m.apply(m.byLane(m.VPSLLW, m.VPSLLW, m.VPSLLD, m.VPSLLQ), left, last)
		return m.And(join(first, last), mask)
	}
}

func (m *arm64) wordsOf(src scalar) func(bit scalar) memory {
	return func(bit scalar) memory {
		word := m.compute("LSR $%d, R%d, R%d", bits.TrailingZeros(uint(m.bits)), bit)
		return at(m.compute("ADD R%d<<%d, R%d, R%d", word, bits.TrailingZeros(wordBytes), src), 0)
	}
}

func (m *arm64) funnels(mask vector) func(bit scalar) funnel {
	size := m.Broadcast(m.Int(m.bits))
	return func(bit scalar) funnel {
		skip := m.Broadcast(m.Mask(bit, m.bits-1))
		right, left := m.ShiftEach(skip, rightward), m.ShiftEach(m.Sub(size, skip), leftward)
		return func(first, last vector) vector { return m.And(m.Or(right(first), left(last)), mask) }
	}
}
