package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	family("bitset",
		kernel{name: "combineBits", signature: "func(dst, src []byte, ofDst, ofSrc, ofBoth uint64) (done int)", lanes: []int{8}, body: combineBits},
		onAVX512("splitSorted", "func(lows []byte, keys []uint64, starts []uint32, sorted []T, first uint32) (done, n, triples int)", wordLanes, splitSorted),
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
		k, n, few := m.K(), m.GP64(), m.NewLabel("few")
		m.KMOVQ(at(set, 0), k)
		m.POPCNTQ(at(set, 0), n)
		packed := m.compress(numbers, k, numbers)
		// Most words have few ones, and a short store seldom straddles cache lines.
		front := m.Or(m.apply(m.VPMOVZXBW, packed.AsY()), first)
		m.VMOVDQU64(front.AsX(), at(out, 0))
		m.JumpIf(atLeast{n, 9}, false, few)
		m.Store(front, at(out, 0))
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
		m.KORD(m.inUse(m.compareUnsigned(rise, isLess, one)), descents, descents)
		m.Advance(gaps, m.countMask(m.compareUnsigned(rise, isGreater, one)))
	}
	steps(m, pairs, []cursor{{array, stepBytes}}, step)
	m.Remainder(pairs, step)
	m.Return("gaps", gaps)
	m.Return("descents", m.countMask(descents))
}

// combineBits computes dst&ofDst ^ src&ofSrc ^ dst&src&ofBoth.
func combineBits(m machine) {
	dst, src, left := m.Base("dst"), m.Base("src"), m.Len("src")
	ofDst, ofSrc, ofBoth := m.Broadcast(m.Arg("ofDst")), m.Broadcast(m.Arg("ofSrc")), m.Broadcast(m.Arg("ofBoth"))
	steps(m, left, []cursor{{dst, stepBytes}, {src, stepBytes}}, func() {
		for offset := 0; offset < stepBytes; offset += m.Bytes() {
			d, s := m.Load(at(dst, offset)), m.Load(at(src, offset))
			m.Store(m.Xor(m.And(d, m.Xor(ofDst, m.And(s, ofBoth))), m.And(s, ofSrc)), at(dst, offset))
		}
	})
	m.Return("done", m.Minus(m.Len("src"), left))
}

// splitSorted needs at least one value.
func splitSorted(m *x86) {
	lows, keys, starts, sorted := m.Base("lows"), m.Base("keys"), m.Base("starts"), m.Base("sorted")
	lanes, n, triples := stepLanes(m), m.Int(0), m.constantMask(0)
	constant := func(v int) vector { return m.Broadcast(m.Int(v)) }
	two, lowBits, step := constant(2), constant(0xffff), constant(2*lanes)
	positions := m.Add(m.Broadcast(m.Arg("first")), m.ShiftLeft(m.laneNumbers(), 1))
	// What comes before the first value has another key, and is not two less.
	previous := m.Xor(m.apply(m.byLane(m.VPBROADCASTD, m.VPBROADCASTQ), at(sorted, 0)), constant(1<<30))

	// narrowed stores the lanes in use, of v, with an instruction that cuts them.
	narrowed := func(cut instruction, v vector, to memory) {
		if m.mask != nil {
			cut(v, m.mask, to)
		} else {
			cut(v, to)
		}
	}
	m.eachVector(sorted, m.Len("sorted"), func(v vector) {
		narrowed(m.byLane(m.VPMOVDW, m.VPMOVQW), v, at(lows, 0))
		third := m.compareUnsigned(m.Sub(v, m.Slide(v, previous, 2)), isEqual, two)
		m.KORW(m.inUse(third), triples, triples)

		fresh := m.inUse(m.compareUnsigned(m.Xor(v, m.Slide(v, previous, 1)), isGreater, lowBits))
		packedKeys, packedStarts := m.compress(m.ShiftRight(v, 16), fresh, v), m.compress(positions, fresh, v)
		key, start := memory{Base: keys, Index: n, Scale: 8}, memory{Base: starts, Index: n, Scale: 4}
		if m.bits == 64 {
			m.Store(packedKeys, key)
			narrowed(m.VPMOVQD, packedStarts, start)
		} else {
			m.storeWidened(packedKeys, key)
			m.Store(packedStarts, start)
		}
		m.Advance(n, m.countMask(fresh))
		m.Advance(lows, 2*lanes)
		m.Move(positions, m.Add(positions, step))
		m.Move(previous, v)
	})
	m.Return("done", m.Len("sorted"))
	m.Return("n", n)
	m.Return("triples", m.countMask(triples))
}

// storeWidened stores the 32-bit lanes in use as 64-bit values.
func (m *x86) storeWidened(v vector, to memory) {
	upper := m.YMM()
	m.VEXTRACTI64X4(operand.U8(1), v, upper)
	for i, half := range []operand.Op{v.AsY(), upper} {
		wide := m.apply(m.VPMOVZXDQ, half)
		if m.mask == nil {
			m.Store(wide, to.Offset(i*stepBytes))
			continue
		}
		k := m.K()
		m.KSHIFTRW(operand.U8(8*i), m.mask, k)
		m.VMOVDQU64(wide, k, to.Offset(i*stepBytes))
	}
}
