package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

func init() {
	family("sort",
		onAVX512("sortNetwork", "func(dst, src []T)", wordLanes, sortNetwork),
		onAVX512("partition", "func(dst, src []T, pivot T) (low int)", wordLanes, partition),
		onAVX512("distinct", "func(sorted []T) (kept int)", wordLanes, distinct),
	)
}

// sortNetwork sorts at most 16 vectors of values with the smallest of several
// networks, filling the unused lanes with the greatest value.
func sortNetwork(m *x86) {
	dst, src, n := m.Base("dst"), m.Base("src"), m.Len("src")
	lanes, end, whole := stepLanes(m), m.NewLabel("end"), 0
	for _, size := range []int{1, 2, 4, 8, 12, 16} {
		larger := m.NewLabel("larger")
		m.JumpIf(atLeast{n, size*lanes + 1}, true, larger)
		// inUse masks vector i, which only the first few are sure to fill.
		inUse := func(i int) operand.Op {
			left := m.copyOf(n)
			m.Advance(left, -i*lanes)
			return m.compare(m.byLane(m.VPCMPD, m.VPCMPQ), m.laneNumbers(), isLess, m.apply(m.byLane(m.VPBROADCASTD, m.VPBROADCASTQ), m.laneSized(left)))
		}
		move := m.byLane(m.VMOVDQU32, m.VMOVDQU64)
		vectors := make([]vector, size)
		for i := range vectors {
			if i < whole {
				vectors[i] = m.Load(at(src, i*stepBytes))
			} else {
				vectors[i] = m.repeated(1<<64 - 1)
				move(at(src, i*stepBytes), inUse(i), vectors[i])
			}
		}
		newNetwork(m, vectors).sort()
		for i, v := range vectors {
			if i < whole {
				m.Store(v, at(dst, i*stepBytes))
			} else {
				move(v, inUse(i), at(dst, i*stepBytes))
			}
		}
		m.Jump(end)
		m.Label(larger)
		whole = size
	}
	m.Label(end)
}

func (m *x86) laneSized(s scalar) operand.Op {
	if m.bits == 32 {
		return s.As32()
	}
	return s
}

// A network is a bitonic sort of the lanes of some vectors, taken as one row.
// Vectors missing from a power of two would hold only the greatest value, so
// steps that involve them are left out.
type network struct {
	*x86
	vectors  []vector
	shuffles map[int]vector     // by the bits that they flip in a lane's number
	uppers   map[int]operand.Op // the lanes whose number has a given bit
}

func newNetwork(m *x86, vectors []vector) *network {
	return &network{m, vectors, map[int]vector{}, map[int]operand.Op{}}
}

func (n *network) sort() {
	for size := 2; size/2 < len(n.vectors)*stepLanes(n); size *= 2 {
		// Comparing two sorted halves as mirror images leaves both bitonic.
		n.exchange(size-1, size/2)
		for distance := size / 4; distance > 0; distance /= 2 {
			n.exchange(distance, distance)
		}
	}
}

// exchange orders each value i with value i xor flip. Of the two, the one whose
// number has the bit upper, the highest in flip, becomes the greater.
func (n *network) exchange(flip, upper int) {
	lanes := stepLanes(n)
	least, most := n.byLane(n.VPMINUD, n.VPMINUQ), n.byLane(n.VPMAXUD, n.VPMAXUQ)
	for i, v := range n.vectors {
		switch j := i ^ flip/lanes; {
		case j == i:
			other := n.flipped(v, flip)
			n.vectors[i] = n.apply(least, other, v)
			most(other, v, n.upperLanes(upper), n.vectors[i])
		case i < j && j < len(n.vectors):
			// Vector j need not be flipped back: backwards it is still bitonic.
			other := n.flipped(n.vectors[j], flip%lanes)
			n.vectors[i], n.vectors[j] = n.apply(least, other, v), n.apply(most, other, v)
		}
	}
}

// flipped moves each lane i to lane i xor flip.
func (n *network) flipped(v vector, flip int) vector {
	words := flip * n.bits / 32
	switch {
	case flip == 0:
		return v
	case words < 4: // within 128 bits, which is quicker
		return n.apply(n.VPSHUFD, operand.U8(0b11_10_01_00^words*0b01_01_01_01), v)
	case n.shuffles[flip] == nil:
		n.shuffles[flip] = n.laneTable(fmt.Sprint("flip", flip), func(i int) int { return i ^ flip })
	}
	return n.apply(n.byLane(n.VPERMD, n.VPERMQ), v, n.shuffles[flip])
}

func (n *network) upperLanes(bit int) operand.Op {
	if n.uppers[bit] == nil {
		n.uppers[bit] = n.constantMask(map[int]int{1: 0xaaaa, 2: 0xcccc, 4: 0xf0f0, 8: 0xff00}[bit])
	}
	return n.uppers[bit]
}

// partition fills dst from the front with the values up to pivot, and from the
// back with the others. The gap between is as long as the unread part of src,
// and stores spill into it.
func partition(m *x86) {
	dst, src, left := m.Base("dst"), m.Base("src"), m.Len("src")
	pivot, low, high := m.Broadcast(m.Arg("pivot")), m.Int(0), m.Len("src")
	lanes := stepLanes(m)
	backwards := m.laneTable("backwards", func(i int) int { return lanes - 1 - i })
	split := func(v vector) (isLow, isHigh operand.Op) {
		return m.inUse(m.compareUnsigned(v, isAtMost, pivot)), m.inUse(m.compareUnsigned(v, isGreater, pivot))
	}

	// While the gap is wide, one vector with both kinds goes to both ends.
	steps(m, left, []cursor{{src, stepBytes}}, func() {
		v := m.Load(at(src, 0))
		isLow, isHigh := split(v)
		both := m.compress(v, isLow, m.apply(m.byLane(m.VPERMD, m.VPERMQ), m.compress(v, isHigh, v), backwards))
		m.Store(both, m.element(dst, low))
		m.Store(both, m.element(dst, high).Offset(-stepBytes))
		m.Advance(low, m.countMask(isLow))
		m.LEAQ(memory{Base: low, Index: left, Scale: 1, Disp: -lanes}, high)
	}, atLeast{left, 2 * lanes})

	m.eachVector(src, left, func(v vector) {
		isLow, isHigh := split(v)
		m.Store(m.compress(v, isLow, v), m.element(dst, low))
		m.Advance(low, m.countMask(isLow))
		n := m.countMask(isHigh)
		m.SUBQ(n, high)
		m.byLane(m.VMOVDQU32, m.VMOVDQU64)(m.compress(v, isHigh, v), m.lowMask(n), m.element(dst, high))
	})
	m.Return("low", low)
}

// distinct needs at least one value.
func distinct(m *x86) {
	dst, kept := m.Base("sorted"), m.Int(0)
	previous := m.Xor(m.apply(m.byLane(m.VPBROADCASTD, m.VPBROADCASTQ), at(dst, 0)), m.repeated(1<<64-1))
	m.eachVector(m.Base("sorted"), m.Len("sorted"), func(v vector) {
		fresh := m.inUse(m.compareUnsigned(v, isUnequal, m.Slide(v, previous, 1)))
		m.Store(m.compress(v, fresh, v), m.element(dst, kept))
		m.Advance(kept, m.countMask(fresh))
		m.Move(previous, v)
	})
	m.Return("kept", kept)
}
