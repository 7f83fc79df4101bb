package main

import "github.com/mmcloughlin/avo/operand"

// This file has how the kernels of several families read bit-packed values.

// A reader unpacks n steps and passes each vector, with its offset, to use.
type reader func(n int, use func(v vector, offset int))

// unroll is the number of steps in a loop of four vectors.
func unroll(m machine) int { return 4 * m.Bytes() / stepBytes }

// A cut brings the values that are offset bytes into a step of a round to the low
// bits of their lanes. It is called for the steps in order.
type cut func(step, offset int) vector

// unpacking emits loop once for each cut, and runs the fastest that fits the layout.
func (p *packed) unpacking(loop func(reader)) {
	mask, end := p.Load(p.field("mask", 0)), p.NewLabel("end")
	loopOver := func(value cut) {
		loop(func(n int, use func(vector, int)) {
			for step := range n {
				for offset := 0; offset < stepBytes; offset += p.Bytes() {
					use(p.And(value(step, offset), mask), step*stepBytes+offset)
				}
				p.leave(step, n)
			}
		})
	}
	unless := func(c atLeast, value func() cut) {
		slower := p.NewLabel("slower")
		p.JumpIf(c, true, slower)
		loopOver(value())
		p.Jump(end)
		p.Label(slower)
	}

	c := newCutting(p)
	if p.avx512 != nil {
		unless(atLeast{p.stride, stepBytes/2 + 1}, c.paired)
	}
	unless(atLeast{p.LoadInt(p.field("span", 0)), p.Bits()/8 + 1}, c.narrow)
	loopOver(c.wide())
	p.Label(end)
}

// leave moves the pointer on from a step of a round of n. AVX-512 moves it by two
// steps at a time, and reaches the second by an index.
func (p *packed) leave(step, n int) {
	switch {
	case p.avx512 == nil || step == n-1 && step%2 == 0:
		p.Advance(p.pointer, p.stride)
	case step%2 == 1:
		p.avx512.LEAQ(memory{Base: p.pointer, Index: p.stride, Scale: 2}, p.pointer)
	default: // The next step is indexed.
	}
}

// whole returns the packed bytes of a step as an operand for AVX-512.
func (p *packed) whole(step int) operand.Op {
	from := at(p.pointer, 0)
	if step%2 == 1 {
		from = from.Idx(p.stride, 1)
	}
	if p.mask == nil {
		return from
	}
	return p.avx512.apply(ternary(p.avx512.VMOVDQU8_Z), from, p.mask)
}

// loadWhole is for bytes that are shuffled twice.
func (p *packed) loadWhole(step int) vector {
	bytes := p.whole(step)
	if from, ok := bytes.(memory); ok {
		return p.Load(from)
	}
	return bytes.(vector)
}

// loadChunks returns the packed bytes of the values that are offset bytes into a
// step. Each chunk starts as many bytes late as the field named skew says.
func (p *packed) loadChunks(offset int, skew string) vector {
	from := p.pointer
	if skew != "" {
		from = p.Plus(from, p.LoadInt(p.field(skew, 0)))
	}
	return p.LoadChunks(from, p.offsets[offset/p.ChunkBytes():][:p.Bytes()/p.ChunkBytes()])
}

// cutting holds the tables that all cuts need, by offset.
type cutting struct {
	*packed
	lows, counts map[int]vector
	shifts       map[int]func(vector) vector
}

func newCutting(p *packed) cutting {
	c := cutting{p, map[int]vector{}, map[int]vector{}, map[int]func(vector) vector{}}
	for offset := 0; offset < stepBytes; offset += p.Bytes() {
		c.lows[offset], c.counts[offset] = c.table("low", offset), c.table("below", offset)
		c.shifts[offset] = p.ShiftEach(c.counts[offset], rightward)
	}
	return c
}

func (c cutting) table(name string, offset int) vector { return c.LoadTable(c.field(name, offset)) }

func (c cutting) low(offset int, skew string) vector {
	return c.shifts[offset](c.Shuffle(c.loadChunks(offset, skew), c.lows[offset]))
}

// paired is for two steps that fit in one vector. A load across cache lines takes
// longer than all the rest, so they share one.
func (c cutting) paired() cut {
	var bytes vector
	lows := []vector{c.lows[0], c.table("next", 0)}
	return func(step, _ int) vector {
		if step%2 == 0 {
			bytes = c.loadWhole(step)
		}
		return c.shifts[0](c.Shuffle(bytes, lows[step%2]))
	}
}

// narrow is for values that lie within as many bytes as a lane has.
func (c cutting) narrow() cut {
	if m := c.avx512; m != nil {
		return func(step, _ int) vector { return c.shifts[0](m.apply(m.VPERMB, c.whole(step), c.lows[0])) }
	}
	return func(_, offset int) vector { return c.low(offset, "") }
}

// wide also takes a byte beyond the lane.
func (c cutting) wide() cut {
	if m := c.avx512; m != nil {
		highs := c.table("high", 0)
		return func(step, _ int) vector {
			bytes := c.loadWhole(step)
			v := m.Shuffle(bytes, c.lows[0])
			m.byLane(m.VPSHRDVD, m.VPSHRDVQ)(c.counts[0], m.Shuffle(bytes, highs), v)
			return v
		}
	}
	return func(_, offset int) vector {
		v, high := c.low(offset, "lowSkew"), c.Shuffle(c.loadChunks(offset, "highSkew"), c.table("high", offset))
		return c.Or(v, c.ShiftEach(c.table("above", offset), leftward)(high))
	}
}
