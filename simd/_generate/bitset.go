package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	family("bitset",
		onAVX512("countBits", "func(bitset []byte) (done, ones, runs int)", []int{64}, countBits),
		onAVX512("bitPositions", "func(array, bitset []byte) (done, size int)", []int{8}, bitPositions),
		onAVX512("compareNeighbours", "func(array []byte) (done, gaps, descents int)", []int{16}, compareNeighbours),
	)
}

func countBits(m *x86) {
	set, left := m.Base("bitset"), m.Len("bitset")
	previous, ones, runs := m.Zero(), m.Zero(), m.Zero()
	while(m, []atLeast{{left, stepBytes}}, func() {
		v := m.Load(at(set, 0))
		before := m.apply(m.VPSHLDQ, operand.U8(1), m.Slide(v, previous, 1), v)
		m.VPADDQ(m.apply(m.VPOPCNTQ, v), ones, ones)
		m.VPADDQ(m.apply(m.VPOPCNTQ, m.apply(m.VPANDNQ, v, before)), runs, runs)
		m.Move(previous, v)
		m.Advance(set, stepBytes)
		m.Advance(left, -stepBytes)
	})
	for n := 4; n > 0; n /= 2 {
		ones, runs = m.Add(ones, m.Slide(ones, ones, n)), m.Add(runs, m.Slide(runs, runs, n))
	}
	m.Return("ones", m.First(ones))
	m.Return("runs", m.First(runs))
	m.Return("done", m.Minus(m.Len("bitset"), left))
}

// bitPositions uses each word as the mask that compresses the bytes 0 to 63. It
// stops when the array has no room for a word of all ones.
func bitPositions(m *x86) {
	out, set, left := m.Base("array"), m.Base("bitset"), m.Len("bitset")
	last := m.Plus(out, m.Len("array"))
	m.Advance(last, -2*stepBytes)
	numbers, first, step := m.laneNumbers(), m.Zero(), m.repeated(64*0x0001_0001_0001_0001)
	while(m, []atLeast{{left, 8}, {last, out}}, func() {
		k, n, packed, few := m.K(), m.GP64(), m.apply(m.move(), numbers), m.NewLabel("few")
		m.KMOVQ(at(set, 0), k)
		m.POPCNTQ(at(set, 0), n)
		m.VPCOMPRESSB(numbers, k, packed)
		m.Store(m.Or(m.apply(m.VPMOVZXBW, packed.AsY()), first), at(out, 0))
		m.JumpIf(atLeast{n, 33}, false, few)
		upper := m.YMM()
		m.VEXTRACTI64X4(operand.U8(1), packed, upper)
		m.Store(m.Or(m.apply(m.VPMOVZXBW, upper), first), at(out, stepBytes))
		m.Label(few)
		m.LEAQ(memory{Base: out, Index: n, Scale: 2}, out)
		m.VPADDW(step, first, first)
		m.Advance(set, 8)
		m.Advance(left, -8)
	})
	m.Return("size", m.Minus(out, m.Base("array")))
	m.Return("done", m.Minus(m.Len("bitset"), left))
}

// compareNeighbours counts the values that are not one more than the value
// before, and flags any that are no greater. It needs at least one value.
func compareNeighbours(m *x86) {
	array, pairs := m.Base("array"), m.Len("array")
	m.SHRQ(operand.U8(1), pairs)
	m.Advance(pairs, -1)
	m.Return("done", m.Plus(pairs, pairs))
	gaps, descents, one := m.Int(0), m.constantMask(0), m.repeated(0x0001_0001_0001_0001)
	step := func() {
		load := func(offset int) vector {
			if m.mask != nil {
				return m.apply(ternary(m.VMOVDQU16_Z), at(array, offset), m.mask)
			}
			return m.Load(at(array, offset))
		}
		rise := m.apply(m.VPSUBUSW, load(0), load(2)) // 0 unless it ascends
		flat := m.compareUnsigned(rise, isLess, one)
		if m.mask != nil {
			m.KANDD(m.mask, flat, flat)
		}
		m.KORD(flat, descents, descents)
		m.Advance(gaps, m.countMask(m.compareUnsigned(rise, isGreater, one)))
	}
	steps(m, pairs, []cursor{{array, stepBytes}}, step)
	m.Remainder(pairs, step)
	m.Return("gaps", gaps)
	m.Return("descents", m.countMask(descents))
}
