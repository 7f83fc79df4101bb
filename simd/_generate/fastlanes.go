package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
)

// FastLanes kernels are usually unrolled for each of the 120 widths. Apart from
// unpackByteLanes, these take the width as an argument instead. A row that starts
// at some bit of its lanes is cut from the word that has that bit and the word
// that has its last, which is reach bits on. Often the two are the same word, and
// the mask drops what the second adds, so there is no branch.
func init() {
	const packed = "dst []T, src []byte, width, reach int, mask, base T"
	lanes := []int{8, 16, 32, 64}
	family("fastlanes",
		kernel{name: "unpackLanes", signature: "func(" + packed + ")", lanes: lanes, body: unpackLanes},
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
	if x, ok := m.(*x86); ok && x.level == avx512 && x.bits == 8 {
		x.unpackByteLanes()
		return
	}
	p, dst, left, bit := newInterleaved(m), m.Base("dst"), m.Len("dst"), m.Int(0)

	// AVX-512 can keep pace with its stores, if a round takes eight rows and
	// each keeps the last word that it loads as the first of the next.
	rows := 1
	if m.Bytes() == 64 {
		rows = 8
	}
	roundLen := rows * 8 * wordBytes / m.Bits()
	round := func(add func(vector) vector) {
		first, held := p.wordAt(bit), map[int]vector{}
		for row := range rows {
			cut := p.funnelAt(bit)
			var last memory
			if row == rows-1 { // The next row's word may be past the end.
				last = p.wordAt(m.Plus(bit, p.reach))
			}
			if m.Advance(bit, p.width); row < rows-1 {
				last = p.wordAt(bit)
			}
			for offset := 0; offset < wordBytes; offset += m.Bytes() {
				if row == 0 {
					held[offset] = m.Load(first.Offset(offset))
				}
				next := m.Load(last.Offset(offset))
				m.Store(add(cut(held[offset], next)), at(dst, row*wordBytes+offset))
				held[offset] = next
			}
		}
		m.Advance(dst, rows*wordBytes)
		m.Advance(left, -roundLen)
	}
	addingBase(m, func(add func(vector) vector) {
		while(m, []atLeast{{left, roundLen}}, func() { round(add) })
	})
}

// unpackByteLanes has a loop for each width, since there are few and a funnel of
// bytes is slow. Only the rows that lie in two words then pay for both.
func (m *x86) unpackByteLanes() {
	const rows, blockLen = 8, 1024
	dst, left, src, end := m.Base("dst"), m.Len("dst"), m.Base("src"), m.NewLabel("end")
	block := func(width int, shifted func(v vector, right int) vector, add func(vector) vector) {
		load := remember(func(offset int) vector { return m.Load(at(src, offset)) })
		for out := 0; out < blockLen; out += m.Bytes() {
			bit := out / wordBytes * width
			from, skip := bit/rows*wordBytes+out%wordBytes, bit%rows
			v := shifted(load(from), skip)
			if skip+width > rows {
				v = m.Or(v, shifted(load(from+wordBytes), skip-rows))
			}
			m.Store(add(v), at(dst, out))
		}
		m.Advance(src, width*wordBytes)
		m.Advance(dst, blockLen)
		m.Advance(left, -blockLen)
	}
	for width := range rows + 1 {
		wider := m.NewLabel("wider")
		m.JumpIf(atLeast{m.Arg("width"), width + 1}, true, wider)
		matrix := remember(func(right int) vector { return m.apply(m.VPBROADCASTQ, m.Int(shiftMatrix(right, width))) })
		for row := range rows { // so that they are made outside the loop
			skip := row * width % rows
			if matrix(skip); skip+width > rows {
				matrix(skip - rows)
			}
		}
		shifted := func(v vector, right int) vector { return m.bitProduct(matrix(right), v) }
		addingBase(m, func(add func(vector) vector) {
			while(m, []atLeast{{left, blockLen}}, func() { block(width, shifted, add) })
		})
		m.Jump(end)
		m.Label(wider)
	}
	m.Label(end)
}

// remember returns a function that calls f only once for each argument.
func remember(f func(int) vector) func(int) vector {
	results := map[int]vector{}
	return func(i int) vector {
		if results[i] == nil {
			results[i] = f(i)
		}
		return results[i]
	}
}

// bitProduct stands in for a shift of bytes, which x86 lacks. It multiplies each
// byte by a matrix of bits (GFNI), whose byte 7-i has the bit that goes to bit i.
func (m *x86) bitProduct(matrix, v vector) vector {
	return m.apply(m.VGF2P8AFFINEQB, operand.U8(0), matrix, v)
}

// shiftMatrix shifts right, or left by a negative count, and keeps width bits.
func shiftMatrix(right, width int) (matrix int) {
	for i := max(-right, 0); i < min(width, 8-right); i++ {
		matrix |= 1 << (i + right) << (8 * (7 - i))
	}
	return matrix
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
		// The instruction takes its count modulo the size of a lane.
		var count vector
		if m.bits == 64 {
			count = m.apply(m.VPBROADCASTQ, bit)
		} else {
			count = m.apply(m.byLane(m.VPBROADCASTW, m.VPBROADCASTD, nil), bit.As32())
		}
		return func(first, last vector) vector {
			m.byLane(m.VPSHRDVW, m.VPSHRDVD, m.VPSHRDVQ)(count, last, first)
			return m.And(first, mask)
		}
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
