package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
)

// FastLanes kernels are usually unrolled for each of the 120 widths. These take
// the width as an argument instead. A row that starts at some bit of its lanes
// is cut from the word that has that bit and the word that has its last, which
// is reach bits on. Often the two are the same word, and the mask drops what
// the second adds, so there is no branch.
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
	base              vector
	wordAt            func(bit scalar) memory
	funnelAt          func(bit scalar) funnel
}

func newInterleaved(m machine) *interleaved {
	p := &interleaved{machine: m, src: m.Base("src"), width: m.Arg("width"), reach: m.Arg("reach"), base: m.Broadcast(m.Arg("base"))}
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

	// AVX-512 can keep pace with its stores, if a round takes eight rows and
	// each keeps the last word that it loads as the first of the next.
	rows := 1
	if m.Bytes() == 64 {
		rows = 8
	}
	funnelOf := func(int) funnel { return p.funnelAt(bit) }
	if rows == m.Bits() { // Then every round shifts alike.
		funnels := make([]funnel, rows)
		for row, start := 0, m.Int(0); row < rows; row, start = row+1, m.Plus(start, p.width) {
			funnels[row] = p.funnelAt(start)
		}
		funnelOf = func(row int) funnel { return funnels[row] }
	}

	roundLen := rows * 8 * wordBytes / m.Bits()
	while(m, []atLeast{{left, roundLen}}, func() {
		first, held := p.wordAt(bit), map[int]vector{}
		for row := range rows {
			cut := funnelOf(row)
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
				m.Store(m.Add(cut(held[offset], next), p.base), at(dst, row*wordBytes+offset))
				held[offset] = next
			}
		}
		m.Advance(dst, rows*wordBytes)
		m.Advance(left, -roundLen)
	})
}

// unpackLanesDelta visits the given rows of one block and adds each to sums.
func unpackLanesDelta(m machine) {
	p, dst, rows, left := newInterleaved(m), m.Base("dst"), m.Base("rows"), m.Len("rows")
	rowBytes, initial := m.Int(wordBytes), m.Base("sums")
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
			delta := m.Add(cut(m.Load(first.Offset(offset)), m.Load(last.Offset(offset))), p.base)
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
	switch {
	case m.level == avx2:
		return func(bit scalar) funnel { return m.funnelOfTwoShifts(bit, mask) }
	case m.bits == 8:
		return m.byteFunnels(mask)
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

// byteFunnels does without a shift of bytes, which x86 lacks. It shifts and masks
// them in one step, as a product with a matrix of bits (GFNI). Byte 7-i of the
// matrix has the bit that goes to bit i. Blending the two words first would save
// an instruction, but VPTERNLOG among these stores is a sixth slower on Zen 5.
func (m *x86) byteFunnels(mask vector) func(bit scalar) funnel {
	identity := m.LoadTable(m.table("identityBits", func(i int) int { return 0x80 >> (i % 8) }))
	wanted, kept := m.K(), m.newVector()
	m.VPTESTMB(identity, mask, wanted)
	m.VPMOVM2B(wanted, kept)

	return func(bit scalar) funnel {
		skip := m.Times(m.Mask(bit, 7), 8)
		matrix := func(shift instruction, n scalar) vector {
			return m.And(m.apply(shift, m.apply(m.VPBROADCASTQ, n), identity), kept)
		}
		right, left := matrix(m.VPSLLVQ, skip), matrix(m.VPSRLVQ, m.Minus(m.Int(64), skip))
		product := func(matrix, v vector) vector { return m.apply(m.VGF2P8AFFINEQB, operand.U8(0), matrix, v) }
		return func(first, last vector) vector { return m.Or(product(right, first), product(left, last)) }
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
