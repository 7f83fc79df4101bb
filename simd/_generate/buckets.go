package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	family("buckets", onAVX512("putSmallBuckets", "func(dst []byte, sorted []T) (done, buckets, size int)", wordLanes, putSmallBuckets))
}

// As in simd/buckets.go.
const (
	smallBucket   = 15
	bucketRoom    = 256
	roaringCookie = 12346
)

// putSmallBuckets has the low halves of a bucket in one vector. 64-bit values it
// leaves alone once fewer than 16 remain; 32-bit values must be a small bucket.
func putSmallBuckets(m *x86) {
	out, sorted, left, buckets := m.Base("dst"), m.Base("sorted"), m.Len("sorted"), m.Int(0)
	wide, stop := m.bits == 64, m.NewLabel("stop")
	m.bits = 32
	if wide {
		last := m.Plus(out, m.Len("dst"))
		m.Advance(last, -bucketRoom)
		evens, lowHalf := m.laneTable("evens", func(i int) int { return 2 * i }), m.repeated(1<<32-1)
		put := newBucketWriter(m, out, stop)
		while(m, []atLeast{{left, smallBucket + 1}, {last, out}}, func() {
			limit := m.Or(m.apply(m.VPBROADCASTQ, at(sorted, 0)), lowHalf)
			lows, back := m.Load(at(sorted, 0)), m.Load(at(sorted, stepBytes))
			members, high := m.K(), m.GP32()
			m.KUNPCKBW(m.compare(m.VPCMPUQ, lows, isAtMost, limit), m.compare(m.VPCMPUQ, back, isAtMost, limit), members)
			n := m.countMask(members)
			m.JumpIf(atLeast{n, smallBucket + 1}, true, stop)
			m.VPERMT2D(back, evens, lows)
			m.MOVL(at(sorted, 4), high)
			m.MOVL(high, at(out, 0))
			put(4, lows, members, n)
			m.LEAQ(memory{Base: sorted, Index: n, Scale: 8}, sorted)
			m.SUBQ(n, left)
			m.Advance(buckets, 1)
		})
	} else {
		members := m.lowMask(left)
		newBucketWriter(m, out, stop)(0, m.apply(ternary(m.VMOVDQU32_Z), at(sorted, 0), members), members, left)
		m.SUBQ(left, left)
		m.Advance(buckets, 1)
	}
	m.Label(stop)
	m.Return("done", m.Minus(m.Len("sorted"), left))
	m.Return("buckets", buckets)
	m.Return("size", m.Minus(out, m.Base("dst")))
}

// newBucketWriter prepares to write the n members in v as a portable bitmap,
// skip bytes after out, and to move out past it. Each part is stored as a whole
// vector, and the next overwrites the excess.
func newBucketWriter(m *x86, out scalar, onTriple string) func(skip int, v vector, members operand.Op, n scalar) {
	constant := func(v uint64) vector { return m.repeated(v<<32 | v) }
	numbers, one, two, eight, lowBits := m.laneNumbers(), constant(1), constant(2), constant(8), constant(0xffff)
	firstLane, laterLanes := m.constantMask(1), m.constantMask(^3)
	return func(skip int, v vector, members operand.Op, n scalar) {
		triples := m.compareUnsigned(m.Sub(v, m.Slide(v, v, 2)), isEqual, two)
		m.KANDW(laterLanes, triples, triples)
		m.KTESTW(members, triples)
		m.JNE(operand.LabelRef(onTriple))

		fresh := m.compareUnsigned(m.Xor(v, m.Slide(v, v, 1)), isGreater, lowBits)
		m.KORW(firstLane, fresh, fresh)
		m.KANDW(members, fresh, fresh)
		containers := m.countMask(fresh)
		starts := m.compress(numbers, fresh, m.apply(m.VPBROADCASTD, n.As32()))
		ends := m.Slide(starts, starts, stepLanes(m)-1)
		descriptors := m.apply(m.VPSHLDD, operand.U8(16), m.compress(v, fresh, v), m.Sub(m.Sub(ends, starts), one))
		header := m.Add(eight, m.ShiftLeft(m.apply(m.VPBROADCASTD, containers.As32()), 3))

		m.MOVL(operand.U32(roaringCookie), at(out, skip))
		m.MOVL(containers.As32(), at(out, skip+4))
		m.Store(descriptors, at(out, skip+8))
		m.Store(m.Add(header, m.Add(starts, starts)), memory{Base: out, Index: containers, Scale: 4, Disp: skip + 8})
		m.LEAQ(memory{Base: out, Index: containers, Scale: 8, Disp: skip + 8}, out)
		m.VPMOVDW(v, at(out, 0))
		m.LEAQ(memory{Base: out, Index: n, Scale: 2}, out)
	}
}
