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

// packed is the packed side of a kernel. AVX-512 masks its one chunk to the
// exact bytes. The other levels touch whole chunks, and so stop early.
type packed struct {
	machine
	layout  scalar
	pointer scalar
	stride  scalar

	mask    operand.Op // on AVX-512
	offsets []scalar   // elsewhere, of each chunk
	inside  []atLeast  // elsewhere, whether the next step stays in the slice
}

func newPacked(m machine, name string) *packed {
	p := &packed{machine: m, layout: m.Arg("l"), pointer: m.Base(name)}
	p.stride = m.LoadInt(p.field("stride", 0))
	if m.ChunkBytes() == stepBytes {
		p.mask = m.(*x86).lowMask(p.stride)
		return p
	}
	for chunk := range stepBytes / m.ChunkBytes() {
		p.offsets = append(p.offsets, m.LoadInt(p.field("offsets", 8*chunk)))
	}
	last := m.Minus(m.Plus(p.pointer, m.Len(name)), m.LoadInt(p.field("reach", 0)))
	p.inside = []atLeast{{last, p.pointer}}
	return p
}

func (p *packed) field(name string, offset int) memory {
	return field(p.layout, "layout_"+name).Offset(offset)
}

// run emits the loop, in which step converts the next step of values.
func (p *packed) run(values, left scalar, step func()) {
	steps(p, left, []cursor{{values, stepBytes}, {p.pointer, p.stride}}, step, p.inside...)
	p.Remainder(left, func() {
		m := p.machine.(*x86)
		bytes := m.LoadInt(p.field("width", 0))
		m.IMULQ(left, bytes)
		m.Advance(bytes, 7)
		m.SHRQ(operand.U8(3), bytes)
		defer func(whole operand.Op) { p.mask = whole }(p.mask)
		p.mask = m.lowMask(bytes)
		step()
	})
}

// load returns the packed bytes of the values that are offset bytes into a
// step. Each chunk starts skew bytes late, if skew is not nil.
func (p *packed) load(offset int, skew scalar) vector {
	if p.mask != nil {
		m := p.machine.(*x86)
		return m.apply(ternary(m.VMOVDQU8_Z), at(p.pointer, 0), p.mask)
	}
	from := p.pointer
	if skew != nil {
		from = p.Plus(from, skew)
	}
	return p.LoadChunks(from, p.offsets[offset/p.ChunkBytes():][:p.Bytes()/p.ChunkBytes()])
}

func (p *packed) store(v vector, offset int) {
	if p.mask != nil {
		p.machine.(*x86).VMOVDQU8(v, p.mask, at(p.pointer, 0))
		return
	}
	p.Store(v, at(p.Plus(p.pointer, p.offsets[offset/p.ChunkBytes()]), 0))
}

func unpack(m machine) {
	src, dst, left := newPacked(m, "src"), m.Base("dst"), m.Len("dst")
	base, mask := m.Broadcast(m.Arg("base")), m.Load(src.field("mask", 0))

	// A part moves packed bytes to their lanes and shifts them into place.
	type part func(offset int, skew scalar) vector
	newPart := func(shuffle, counts string, d direction) part {
		indexes, shift := map[int]vector{}, map[int]func(vector) vector{}
		for offset := 0; offset < stepBytes; offset += m.Bytes() {
			indexes[offset] = m.Load(src.field(shuffle, offset))
			shift[offset] = m.ShiftEach(m.Load(src.field(counts, offset)), d)
		}
		return func(offset int, skew scalar) vector {
			return shift[offset](m.Shuffle(src.load(offset, skew), indexes[offset]))
		}
	}
	loop := func(value func(offset int) vector) {
		src.run(dst, left, func() {
			for offset := 0; offset < stepBytes; offset += m.Bytes() {
				m.Store(m.Add(m.And(value(offset), mask), base), at(dst, offset))
			}
		})
	}

	wide, end := m.NewLabel("wide"), m.NewLabel("end")
	low := newPart("low", "below", rightward)
	m.JumpIf(atLeast{m.LoadInt(src.field("span", 0)), m.Bits()/8 + 1}, true, wide)
	loop(func(offset int) vector { return low(offset, nil) })
	m.Jump(end)

	m.Label(wide)
	high := newPart("high", "above", leftward)
	var lowSkew, highSkew scalar
	if src.mask == nil {
		lowSkew, highSkew = m.LoadInt(src.field("lowSkew", 0)), m.LoadInt(src.field("highSkew", 0))
	}
	loop(func(offset int) vector { return m.Or(low(offset, lowSkew), high(offset, highSkew)) })

	m.Label(end)
	m.Return("done", m.Minus(m.Len("dst"), left))
}

func pack(m machine) {
	if x, ok := m.(*x86); ok {
		x.bytes = x.ChunkBytes() // Each chunk takes a byte from the one before.
	}
	dst, src, left := newPacked(m, "dst"), m.Base("src"), m.Len("src")
	base, rounds := m.Broadcast(m.Arg("base")), m.LoadInt(dst.field("rounds", 0))

	dst.run(src, left, func() {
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
	})
	m.Return("done", m.Minus(m.Len("src"), left))
}
