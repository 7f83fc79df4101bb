package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
)

// unpackLanesUnrolled has loops for single widths. AVX-512 can then keep pace with
// its stores, since a vector takes only a shift by a constant and a mask.
func unpackLanesUnrolled(m *x86) {
	u := unrolled{x86: m, dst: m.Base("dst"), src: m.Base("src"), left: m.Len("dst"), width: m.Arg("width")}
	u.mask = m.Broadcast(m.lowBits(u.width))
	addingBase(m, func(add func(vector) vector) {
		u.add = add
		u.pickLoop()
	})
}

type unrolled struct {
	*x86
	dst, src, left, width scalar
	mask                  vector
	add                   func(vector) vector // the base
}

// A round of a loop has from minRows to maxRows rows. Longer ones would crowd the
// instruction cache, and stride too far for the CPU to prefetch a large output.
const minRows, maxRows = 8, 16

// pickLoop gives a loop of its own to each width at which a round can end where
// a word does.
func (u unrolled) pickLoop() {
	every := u.bits / maxRows
	if every <= 1 {
		switchOn(u, u.width, u.bits+1, u.atWidth)
		return
	}
	others, end, multiple := u.NewLabel("others"), u.NewLabel("end"), u.Copy(u.width)
	u.JumpIf(atLeast{u.Mask(u.width, every-1), 1}, true, others)
	u.SHRQ(operand.U8(bits.TrailingZeros(uint(every))), multiple)
	switchOn(u, multiple, maxRows+1, func(i int) { u.atWidth(i * every) })
	u.Jump(end)
	u.Label(others)
	for together := minRows; together > 1; together /= 2 {
		wider := u.NewLabel("wider")
		u.JumpIf(atLeast{u.width, u.bits / together}, true, wider)
		u.atAnyWidth(together)
		u.Jump(end)
		u.Label(wider)
	}
	u.atAnyWidth(1)
	u.Label(end)
}

// rounds repeats body, which stores so many rows, until none are left.
func (u unrolled) rounds(rows int, body func()) {
	while(u, []atLeast{{u.left, 1}}, func() {
		body()
		u.Advance(u.dst, rows*wordBytes)
		u.Advance(u.left, -rows*8*wordBytes/u.bits)
	})
}

func (u unrolled) atWidth(width int) {
	rows, cut := max(u.bits>>bits.TrailingZeros(uint(width)), minRows), u.cutter(width)
	u.rounds(rows, func() {
		load := remember(func(offset int) vector { return u.Load(at(u.src, offset)) })
		for out := 0; out < rows*wordBytes; out += u.bytes {
			bit := out / wordBytes * width
			word := func(i int) vector { return load((bit/u.bits+i)*wordBytes + out%wordBytes) }
			u.Store(u.add(cut(word, bit%u.bits)), at(u.dst, out))
		}
		u.Advance(u.src, rows*width/u.bits*wordBytes)
	})
}

// atAnyWidth funnels by a variable count, which on Zen 5 holds up the stores. So
// it cuts several rows together, which must fit in a lane, and shifts them apart.
func (u unrolled) atAnyWidth(together int) {
	wordAt, bit, stride := u.wordsOf(u.src), u.Int(0), u.Times(u.width, together)
	nextRow := u.ShiftEach(u.Broadcast(u.width), rightward)
	load := func(word memory) []vector { return []vector{u.Load(word), u.Load(word.Offset(u.bytes))} }
	u.rounds(minRows, func() {
		last := load(wordAt(bit))
		for row := 0; row < minRows; row += together {
			halves, shift := last, u.funnelShift(bit)
			if u.Advance(bit, stride); row+together < minRows {
				last = load(wordAt(bit))
			} else { // The next row's word may be past the end.
				before := u.GP64()
				u.LEAQ(at(bit, -1), before)
				last = load(wordAt(before))
			}
			for i := range halves {
				halves[i] = shift(halves[i], last[i])
			}
			for k := range together {
				for i := range halves {
					if k > 0 {
						halves[i] = nextRow(halves[i])
					}
					u.Store(u.add(u.And(halves[i], u.mask)), at(u.dst, (row+k)*wordBytes+i*u.bytes))
				}
			}
		}
	})
}

// A cutter returns a vector of the row that starts skip bits into word(0), and
// may go on in word(1).
type cutter func(word func(int) vector, skip int) vector

func (u unrolled) cutter(width int) cutter {
	switch {
	case width == 0: // There are no words, and the mask is zero.
		return func(func(int) vector, int) vector { return u.mask }
	case u.bits == 8:
		return u.byteCutter(width)
	}
	return func(word func(int) vector, skip int) vector {
		v := word(0)
		switch {
		case skip+width > u.bits: // Leftward, because on Zen 5 VPSHRDQ takes half as long again.
			v = u.apply(u.byLane(u.VPSHLDW, u.VPSHLDD, u.VPSHLDQ), operand.U8(u.bits-skip), v, word(1))
		case skip > 0:
			v = u.ShiftRight(v, skip)
		}
		if skip+width == u.bits {
			return v
		}
		return u.And(v, u.mask)
	}
}

// byteCutter does without a shift of bytes, which x86 lacks. It multiplies each
// byte by a matrix of bits (GFNI) that both shifts and masks.
func (u unrolled) byteCutter(width int) cutter {
	matrix := remember(func(right int) vector { return u.repeated(shiftMatrix(right, width)) })
	for row := range 8 { // so that they are made outside the loop
		skip := row * width % 8
		if matrix(skip); skip+width > 8 {
			matrix(skip - 8)
		}
	}
	shifted := func(v vector, right int) vector { return u.apply(u.VGF2P8AFFINEQB, operand.U8(0), matrix(right), v) }
	return func(word func(int) vector, skip int) vector {
		v := shifted(word(0), skip)
		if skip+width > 8 {
			v = u.Or(v, shifted(word(1), skip-8))
		}
		return v
	}
}

// shiftMatrix shifts right, or left by a negative count, and keeps width bits.
// Its byte 7-i has the bit that goes to bit i.
func shiftMatrix(right, width int) (matrix uint64) {
	for i := max(-right, 0); i < min(width, 8-right); i++ {
		matrix |= 1 << (i + right) << (8 * (7 - i))
	}
	return matrix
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
