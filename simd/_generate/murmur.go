package main

import "github.com/mmcloughlin/avo/operand"

// Eight texts are hashed at once, one in each 64-bit lane. A source turns its
// input into their words, and any hasher takes them in.
func init() {
	var kernels []kernel
	for _, h := range []struct {
		name string
		new  func(*x86) hasher
	}{{"murmur2x64", newMurmur2x64}, {"murmur3x32", newMurmur3x32}, {"murmur3x64", newMurmur3x64}} {
		kernels = append(kernels,
			onAVX512(h.name+"Strings", "func(dst []uint64, data []byte, spans *span, seed uint64) (done int)", []int{64},
				func(m *x86) { hashStrings(m, h.new(m)) }),
			onAVX512(h.name+"Decimals", "func(dst, ints []uint64, sign, seed uint64) (done int)", []int{64},
				func(m *x86) { hashDecimals(m, h.new(m)) }),
		)
	}
	family("murmur", kernels...)
}

// A hasher emits the steps of one hash function.
type hasher struct {
	start func(length vector) (h vector)
	// absorb changes h. left is the length from this word on, and may be below
	// zero. Past the end of the text, the word is zeros.
	absorb func(h, word, left vector)
	finish func(h, length vector) vector
}

func (m *x86) times(a, b vector) vector { return m.apply(m.VPMULLQ, b, a) }

func (m *x86) hasAtLeast(left, n vector) operand.Op { return m.compare(m.VPCMPQ, left, isAtLeast, n) }

func newMurmur2x64(m *x86) hasher {
	seed, factor := m.Broadcast(m.Arg("seed")), m.repeated(0xc6a4a7935bd1e995)
	one, eight := m.repeated(1), m.repeated(8)
	fold := func(v vector) vector { return m.Xor(v, m.ShiftRight(v, 47)) }
	return hasher{
		start: func(length vector) vector { return m.Xor(seed, m.times(length, factor)) },
		absorb: func(h, word, left vector) {
			m.VPMULLQ(factor, fold(m.times(word, factor)), m.hasAtLeast(left, eight), word)
			m.VPMULLQ(factor, m.Xor(h, word), m.hasAtLeast(left, one), h)
		},
		finish: func(h, _ vector) vector { return fold(m.times(fold(h), factor)) },
	}
}

// murmur3Round sets h to 5*rotated + addend in the lanes that had a whole block.
func murmur3Round(m *x86, h, rotated, addend vector, whole operand.Op) {
	m.VPADDQ(m.ShiftLeft(rotated, 2), m.Add(rotated, addend), whole, h)
}

// newMurmur3x32 keeps h in the low half of its lane, and rubbish in the high.
func newMurmur3x32(m *x86) hasher {
	const bothHalves = 1<<32 + 1
	seed, addend := m.Broadcast(m.Arg("seed")), m.repeated(0xe6546b64)
	c1, c2 := m.repeated(0xcc9e2d51*bothHalves), m.repeated(0x1b873593*bothHalves)
	four, eight := m.repeated(4), m.repeated(8)
	times := func(a, b vector) vector { return m.apply(m.VPMULLD, b, a) }
	fold := func(v vector, n int) vector { return m.Xor(v, m.apply(m.VPSRLD, operand.U8(n), v)) }
	return hasher{
		start: func(vector) vector { return m.apply(m.move(), seed) },
		absorb: func(h, word, left vector) {
			block := func(k, size vector) {
				m.VPXORQ(k, h, h)
				murmur3Round(m, h, m.apply(m.VPROLD, operand.U8(13), h), addend, m.hasAtLeast(left, size))
			}
			mixed := times(m.apply(m.VPROLD, operand.U8(15), times(word, c1)), c2)
			block(mixed, four)
			block(m.ShiftRight(mixed, 32), eight)
		},
		finish: func(h, length vector) vector {
			// The factors' high halves are zero, which clears the rubbish.
			h = times(fold(m.Xor(h, length), 16), m.repeated(0x85ebca6b))
			return fold(times(fold(h, 13), m.repeated(0xc2b2ae35)), 16)
		},
	}
}

func newMurmur3x64(m *x86) hasher {
	seed, addend, eight := m.Broadcast(m.Arg("seed")), m.repeated(0x52dce729), m.repeated(8)
	c1, c2 := m.repeated(0x87c37b91114253d5), m.repeated(0x4cf5ad432745937f)
	fold := func(v vector) vector { return m.Xor(v, m.ShiftRight(v, 33)) }
	return hasher{
		start: func(vector) vector { return m.apply(m.move(), seed) },
		absorb: func(h, word, left vector) {
			m.VPXORQ(m.times(m.apply(m.VPROLQ, operand.U8(31), m.times(word, c1)), c2), h, h)
			murmur3Round(m, h, m.apply(m.VPROLQ, operand.U8(27), h), addend, m.hasAtLeast(left, eight))
		},
		finish: func(h, length vector) vector {
			h = m.times(fold(m.Xor(h, length)), m.repeated(0xff51afd7ed558ccd))
			return fold(m.times(fold(h), m.repeated(0xc4ceb9fe1a85ec53)))
		},
	}
}

// jumpIfAny jumps if any of the eight lanes is in either mask.
func (m *x86) jumpIfAny(a, b operand.Op, label string) {
	m.KORTESTB(a, b)
	m.JNE(operand.LabelRef(label))
}

// hashStrings loads 32 bytes of each string at a time and transposes them, which
// beats gathering words. It stops before a span that is not within data.
func hashStrings(m *x86, hash hasher) {
	dst, spans, rows := m.Base("dst"), m.Arg("spans"), m.Len("dst")
	size, zero, ones, eight := m.Broadcast(m.Len("data")), m.Zero(), m.repeated(1<<64-1), m.repeated(8)
	// Of two vectors that hold two strings each, these pick two words of all four.
	front := m.laneTable("frontWords", func(i int) int { return i%4*4 + i/4 })
	back := m.laneTable("backWords", func(i int) int { return i%4*4 + i/4 + 2 })
	masks, stop := m.AllocLocal(stepBytes), m.NewLabel("stop")

	steps(m, rows, []cursor{{dst, stepBytes}, {spans, stepBytes}}, func() {
		bounds := m.Load(at(spans, 0))
		end := m.ShiftRight(bounds, 32)
		length := m.Sub(end, m.ShiftRight(m.ShiftLeft(bounds, 32), 32))
		m.jumpIfAny(m.compareUnsigned(end, isGreater, size), m.compareUnsigned(length, isGreater, end), stop)

		h, left, data, more := hash.start(length), m.apply(m.move(), length), m.Base("data"), m.NewLabel("more")
		m.Label(more)
		m.Store(m.Xor(m.apply(m.VPSLLVQ, m.Max(left, zero), ones), ones), masks)
		load := func(i int) vector {
			start, k, v := m.GP64(), m.K(), m.ZMM()
			m.MOVL(at(spans, 8*i), start.As32())
			m.KMOVD(masks.Offset(8*i), k)
			m.VMOVDQU8_Z(memory{Base: data, Index: start, Scale: 1}, k, v.AsY())
			return v
		}
		var halves [2][2]vector
		for i := range halves {
			a := m.apply(m.VINSERTI64X4, operand.U8(1), load(4*i+1).AsY(), load(4*i))
			b := m.apply(m.VINSERTI64X4, operand.U8(1), load(4*i+3).AsY(), load(4*i+2))
			halves[i] = [2]vector{m.apply(m.move(), a), a}
			m.VPERMT2Q(b, front, halves[i][0])
			m.VPERMT2Q(b, back, halves[i][1])
		}
		for w := range 4 {
			sameHalfOfBoth := operand.U8([]int{0b01_00_01_00, 0b11_10_11_10}[w%2])
			hash.absorb(h, m.apply(m.VSHUFI64X2, sameHalfOfBoth, halves[1][w/2], halves[0][w/2]), left)
			m.VPSUBQ(eight, left, left)
		}
		m.Advance(data, 32)
		unfinished := m.compare(m.VPCMPQ, left, isGreater, zero)
		m.jumpIfAny(unfinished, unfinished, more)
		m.Store(hash.finish(h, length), at(dst, 0))
	})
	m.Label(stop)
	m.Return("done", m.Minus(m.Len("dst"), rows))
}
