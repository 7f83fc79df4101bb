package main

import "github.com/mmcloughlin/avo/operand"

// These kernels know nothing of widths or bit orders: they follow a layout,
// which simd/layout.go explains.
func init() {
	family("bitpack",
		kernel{name: "unpack", signature: "func(dst []T, src []byte, l *layout, base T) (done int)", lanes: wordLanes, body: unpack},
		kernel{name: "pack", signature: "func(dst []byte, src []T, l *layout, base T) (done int)", lanes: wordLanes, body: pack},
	)
}

// packed is the packed side of a kernel. It is read and written in whole chunks,
// which reach past the step, except where AVX-512 masks them to the byte.
type packed struct {
	machine
	avx512  *x86 // the machine, if it is that
	layout  scalar
	pointer scalar
	stride  scalar
	offsets []scalar   // of each chunk, if there are several
	mask    operand.Op // inside finish
}

func newPacked(m machine, pointer, layout scalar) *packed {
	p := &packed{machine: m, layout: layout, pointer: pointer}
	if x, ok := m.(*x86); ok && x.level == avx512 {
		p.avx512 = x
	}
	p.stride = m.LoadInt(p.field("stride", 0))
	if chunks := stepBytes / m.ChunkBytes(); chunks > 1 {
		for chunk := range chunks {
			p.offsets = append(p.offsets, m.LoadInt(p.field("offsets", 8*chunk)))
		}
	}
	return p
}

func (p *packed) field(name string, offset int) memory {
	return field(p.layout, "layout_"+name).Offset(offset)
}

// last returns the highest address at which n steps stay in the named slice.
func (p *packed) last(name string, n int) scalar {
	last := p.Minus(p.Plus(p.Base(name), p.Len(name)), p.LoadInt(p.field("reach", 0)))
	for range n - 1 {
		last = p.Minus(last, p.stride)
	}
	return last
}

// steps repeats body, which does n steps and advances the packed pointer, as
// long as there are values left for it and its chunks stay in the named slice.
func (p *packed) steps(name string, n int, values, left scalar, body func()) {
	while(p, []atLeast{{left, n * stepLanes(p)}, {p.last(name, n), p.pointer}}, func() {
		body()
		p.Advance(values, n*stepBytes)
		p.Advance(left, -n*stepLanes(p))
	})
}

// finish runs step on the values that are left, if the machine has masks.
func (p *packed) finish(values, left scalar, step func()) {
	m := p.avx512
	if m == nil {
		return
	}
	p.mask = m.lowMask(p.stride)
	steps(m, left, []cursor{{values, stepBytes}}, step)
	m.Remainder(left, func() {
		bytes := m.LoadInt(p.field("width", 0))
		m.IMULQ(left, bytes)
		m.Advance(bytes, 7)
		m.SHRQ(operand.U8(3), bytes)
		p.mask = m.lowMask(bytes)
		step()
	}, values)
	p.mask = nil
}

func (p *packed) store(v vector, offset int) {
	switch {
	case p.mask != nil:
		p.avx512.VMOVDQU8(v, p.mask, at(p.pointer, 0))
	case p.offsets == nil:
		p.Store(v, at(p.pointer, 0))
	default:
		p.Store(v, at(p.Plus(p.pointer, p.offsets[offset/p.ChunkBytes()]), 0))
	}
}

// roundSteps gives the number of steps in each of unpack's loops.
func roundSteps(m machine) []int {
	switch m.Bytes() {
	case 64:
		return []int{8, 2} // Masks do the rest.
	case 32:
		return []int{2, 1}
	}
	return []int{1}
}

// addingBase emits body twice, with a function that adds the argument named base
// and one for when that is zero, and picks one. The addition takes an eighth of
// the time of unpacking.
func addingBase(m machine, body func(add func(vector) vector)) {
	base, nonzero, end := m.Arg("base"), m.NewLabel("based"), m.NewLabel("end")
	m.JumpIf(atLeast{base, 1}, true, nonzero)
	m.JumpIf(atLeast{base, 0}, false, nonzero)
	body(func(v vector) vector { return v })
	m.Jump(end)
	m.Label(nonzero)
	bases := m.Broadcast(m.Arg("base"))
	body(func(v vector) vector { return m.Add(v, bases) })
	m.Label(end)
}

func unpack(m machine) {
	src, dst, left := newPacked(m, m.Base("src"), m.Arg("l")), m.Base("dst"), m.Len("dst")
	src.unpacking(func(read reader) {
		addingBase(m, func(add func(vector) vector) {
			store := func(v vector, offset int) { m.Store(add(v), at(dst, offset)) }
			for _, n := range roundSteps(m) {
				src.steps("src", n, dst, left, func() { read(n, store) })
			}
			src.finish(dst, left, func() { read(1, store) })
		})
	})
	m.Return("done", m.Minus(m.Len("dst"), left))
}

func pack(m machine) {
	if x, ok := m.(*x86); ok {
		x.bytes = x.ChunkBytes() // Each chunk takes a byte from the one before.
	}
	dst, src, left := newPacked(m, m.Base("dst"), m.Arg("l")), m.Base("src"), m.Len("src")
	base, rounds := m.Broadcast(m.Arg("base")), m.LoadInt(dst.field("rounds", 0))

	step := func() {
		var previous vector
		for offset := 0; offset < stepBytes; offset += m.Bytes() {
			table := func(name string) vector { return m.LoadTable(dst.field(name, offset)) }
			// In a partial step, loading the mask also clears the unused lanes.
			v := m.And(m.Sub(m.Load(at(src, offset)), base), m.Load(dst.field("mask", 0)))
			lowest := m.ShiftEach(table("below"), leftward)(v)
			rest := m.ShiftEach(table("above"), rightward)(v)
			chunk := m.Or(m.ShuffleOrZero(lowest, table("lowest")), m.ShuffleOrZero(rest, table("rest")))

			round, row := m.Int(2), m.Arg("l")
			while(m, []atLeast{{rounds, round}}, func() {
				m.Advance(round, 1)
				m.Advance(row, stepBytes)
				indexes := m.LoadTable(field(row, "layout_lowest").Offset(offset))
				m.Move(chunk, m.Or(chunk, m.ShuffleOrZero(lowest, indexes)))
			})
			if previous != nil {
				chunk = m.Or(chunk, m.ShuffleOrZero(previous, table("carry")))
			}
			dst.store(chunk, offset)
			previous = chunk
		}
		m.Advance(dst.pointer, dst.stride)
	}
	dst.steps("dst", 1, src, left, step)
	dst.finish(src, left, step)
	m.Return("done", m.Minus(m.Len("src"), left))
}
