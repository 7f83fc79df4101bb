package main

func init() {
	family("hybrid", kernel{
		name: "hybridRuns", lanes: []int{32}, body: hybridRuns,
		signature: "func(dst []uint32, src []byte, l *layout, valueBytes int, valueMask, most uint64) (done, size int)",
	})
}

// hybridRuns writes each run in whole rounds, and the next overwrites the excess.
// The value of a repeated run is in the bytes that valueMask covers.
func hybridRuns(m machine) {
	dst, left, src := m.Base("dst"), m.Len("dst"), m.Base("src")
	p, stop := newPacked(m, m.Copy(src), m.Arg("l")), m.NewLabel("stop")
	n := max(unroll(m)/2, 1)
	last := p.last("src", n)

	// write commits to a run of count values whose bytes end at next.
	write := func(count, next scalar, round func(out scalar)) {
		rest, loop := m.Minus(left, count), m.NewLabel("round")
		m.JumpIf(atLeast{rest, n * stepLanes(m)}, false, stop)
		m.JumpIf(atLeast{last, next}, false, stop)
		m.Assign(left, rest)
		m.Assign(src, next)
		out := m.Copy(dst)
		m.Advance(dst, m.Times(count, 4))
		m.Label(loop)
		round(out)
		m.Advance(out, n*stepBytes)
		m.JumpIf(atLeast{out, dst}, false, loop)
	}

	m.JumpIf(atLeast{last, src}, false, stop)
	p.unpacking(func(read reader) {
		run, repeated := m.NewLabel("run"), m.NewLabel("repeated")
		m.Label(run)
		m.Assign(p.pointer, src)
		header := runHeader(m, p.pointer, stop)
		count := m.Halve(header)
		m.JumpIf(atLeast{m.Mask(header, 1), 1}, false, repeated)
		next := m.Plus(p.pointer, m.Times(m.LoadInt(p.field("width", 0)), count))
		write(m.Times(count, 8), next, func(out scalar) {
			read(n, func(v vector, offset int) { m.Store(v, at(out, offset)) })
		})
		m.Jump(run)

		m.Label(repeated)
		value := m.Mask(m.LoadInt(at(p.pointer, 0)), m.Arg("valueMask"))
		m.JumpIf(atLeast{m.Arg("most"), value}, false, stop)
		v := m.Broadcast(value)
		write(count, m.Plus(p.pointer, m.Arg("valueBytes")), func(out scalar) {
			for offset := 0; offset < n*stepBytes; offset += m.Bytes() {
				m.Store(v, at(out, offset))
			}
		})
		m.Jump(run)
	})

	m.Label(stop)
	m.Return("done", m.Minus(m.Len("dst"), left))
	m.Return("size", m.Minus(src, m.Base("src")))
}

// runHeader reads a varint of one or two bytes and moves src past it, or jumps
// to tooLong.
func runHeader(m machine, src scalar, tooLong string) scalar {
	header, end := m.LoadByte(at(src, 0)), m.NewLabel("end")
	m.Advance(src, 1)
	m.JumpIf(atLeast{header, 128}, false, end)
	high := m.LoadByte(at(src, 0))
	m.JumpIf(atLeast{high, 128}, true, tooLong)
	m.Advance(src, 1)
	m.Advance(header, -128)
	m.Advance(header, m.Times(high, 128))
	m.Label(end)
	return header
}
