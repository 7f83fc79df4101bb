package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

// This file has what kernels for AVX-512 alone have in common.

// onAVX512 describes such a kernel.
func onAVX512(name, signature string, lanes []int, body func(*x86)) kernel {
	return kernel{name: name, signature: signature, lanes: lanes, levels: []level{avx512}, body: func(m machine) { body(m.(*x86)) }}
}

// A predicate is the immediate operand of a comparison.
type predicate = operand.U8

const (
	isEqual   predicate = 0
	isLess    predicate = 1
	isAtMost  predicate = 2
	isUnequal predicate = 4
	isAtLeast predicate = 5
	isGreater predicate = 6
)

// compare returns the mask of the lanes in which a is related to b as p says.
func (m *x86) compare(op instruction, a vector, p predicate, b vector) operand.Op {
	k := m.K()
	op(p, b, a, k)
	return k
}

func (m *x86) compareUnsigned(a vector, p predicate, b vector) operand.Op {
	return m.compare(m.byLane(m.VPCMPUB, m.VPCMPUW, m.VPCMPUD, m.VPCMPUQ), a, p, b)
}

// countMask returns the number of lanes in a mask.
func (m *x86) countMask(k operand.Op) scalar {
	s := m.GP64()
	m.KMOVQ(k, s)
	m.POPCNTQ(s, s)
	return s
}

func (m *x86) constantMask(bits int) operand.Op {
	k := m.K()
	m.KMOVQ(m.Int(bits), k)
	return k
}

// repeated returns a vector with v in every 64 bits.
func (m *x86) repeated(v uint64) vector { return m.apply(m.VPBROADCASTQ, m.copyOf(operand.U64(v))) }

// laneTable returns a vector whose lane i is valueAt(i).
func (m *x86) laneTable(name string, valueAt func(i int) int) vector {
	size := m.bits / 8
	return m.LoadTable(m.table(fmt.Sprint(name, "Of", m.bits, "In"), func(i int) int {
		return valueAt(i/size) >> (i % size * 8)
	}))
}

func (m *x86) laneNumbers() vector { return m.laneTable("numbers", func(i int) int { return i }) }

// element is the address of lane-sized element i of an array.
func (m *x86) element(array, i scalar) memory {
	return memory{Base: array, Index: i, Scale: uint8(m.bits / 8)}
}

// inUse drops from k the lanes that a Remainder leaves out.
func (m *x86) inUse(k operand.Op) operand.Op {
	if m.mask != nil {
		m.KANDQ(m.mask, k, k)
	}
	return k
}

// compress packs the lanes of v that are in k into the bottom of a copy of rest.
// Zeroing the other lanes would cost a false dependency on Zen.
func (m *x86) compress(v vector, k operand.Op, rest vector) vector {
	packed := m.apply(m.move(), rest)
	m.byLane(m.VPCOMPRESSB, m.VPCOMPRESSW, m.VPCOMPRESSD, m.VPCOMPRESSQ)(v, k, packed)
	return packed
}

// eachVector runs body on the left values at src, a vector at a time. The last
// may be in part.
func (m *x86) eachVector(src, left scalar, body func(v vector)) {
	step := func() { body(m.Load(at(src, 0))) }
	steps(m, left, []cursor{{src, stepBytes}}, step)
	m.Remainder(left, step)
}
