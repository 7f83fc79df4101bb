package dorisformat

import "github.com/doris-etl/doris-etl/simd"

// AppendBitmapAnd appends the canonical value with the members that are in both
// a and b, like bitmap_and. In this and the other set operations, dst must not
// overlap a or b, and comes back unchanged with an error.
func AppendBitmapAnd(dst, a, b []byte) ([]byte, error) { return opAnd.appendResult(dst, a, b) }

// AppendBitmapOr appends the canonical value with the members that are in a or
// b, like bitmap_or.
func AppendBitmapOr(dst, a, b []byte) ([]byte, error) { return opOr.appendResult(dst, a, b) }

// AppendBitmapXor appends the canonical value with the members that are in just
// one of a and b, like bitmap_xor.
func AppendBitmapXor(dst, a, b []byte) ([]byte, error) { return opXor.appendResult(dst, a, b) }

// AppendBitmapAndNot appends the canonical value with the members of a that are
// not in b, like bitmap_and_not.
func AppendBitmapAndNot(dst, a, b []byte) ([]byte, error) { return opAndNot.appendResult(dst, a, b) }

// A setOp is defined by the members that it keeps.
type setOp uint8

const (
	leftOnly setOp = 1 << iota
	rightOnly
	inBoth

	opAnd    = inBoth
	opOr     = leftOnly | rightOnly | inBoth
	opXor    = leftOnly | rightOnly
	opAndNot = leftOnly
)

func (op setOp) appendResult(dst, left, right []byte) ([]byte, error) {
	b := borrowBuilder()
	defer builders.Put(b)
	values := [2][]byte{left, right}
	for side, value := range values {
		s, err := checkBitmap(value)
		if err != nil {
			return dst, err
		}
		if !s.ordered {
			b.Reset()
			b.union(value, s)
			b.sorted[side] = b.AppendTo(b.sorted[side][:0])
			values[side] = b.sorted[side]
		}
	}
	return b.combine(dst, op, values[0], values[1]), nil
}

// apply leaves the result in left.
func (op setOp) apply(left, right *bitset) {
	simd.CombineBits(left[:], right[:], op&leftOnly != 0, op&rightOnly != 0, op&inBoth != 0)
}

// A combiner is the working memory of the set operations.
type combiner struct {
	writer
	sides    [2]operand
	sorted   [2][]byte // stand-ins for values that were not ordered
	merged   []byte
	otherSet scratchSet
}

// operand is one side of an operation.
type operand struct {
	containers []container
	lows       []byte // bodies for the members of lists
}

// load lists the containers of an ordered value, turning lists into arrays.
func (o *operand) load(value []byte) []container {
	o.containers, o.lows = o.containers[:0], o.lows[:0]
	eachContainer(value, func(c container) {
		if !c.isList() {
			o.containers = append(o.containers, c)
			return
		}
		for i := 0; i < c.count; {
			key, from := c.listed(i)>>16, len(o.lows)
			for ; i < c.count && c.listed(i)>>16 == key; i++ {
				o.lows = le.AppendUint16(o.lows, uint16(c.listed(i)))
			}
			o.containers = append(o.containers, container{key, (len(o.lows) - from) / 2, kindArray, o.lows[from:]})
		}
	})
	return o.containers
}

// bits returns c as a bitset, which is for reading only.
func (m *combiner) bits(c *container) *bitset {
	if c.kind == kindBitset {
		return (*bitset)(c.body)
	}
	set := m.otherSet.cleared()
	c.orInto(set)
	return set
}

// combine appends the result of op on two values that are sound and ordered.
func (m *combiner) combine(dst []byte, op setOp, leftValue, rightValue []byte) []byte {
	m.begin(dst)
	left, right := m.sides[0].load(leftValue), m.sides[1].load(rightValue)
	for len(left) > 0 || len(right) > 0 {
		switch {
		case len(right) == 0 || len(left) > 0 && left[0].key < right[0].key:
			if op&leftOnly != 0 {
				m.add(left[0])
			}
			left = left[1:]
		case len(left) == 0 || right[0].key < left[0].key:
			if op&rightOnly != 0 {
				m.add(right[0])
			}
			right = right[1:]
		default:
			m.combineContainers(op, &left[0], &right[0])
			left, right = left[1:], right[1:]
		}
	}
	// Let go of the caller's memory.
	clear(m.sides[0].containers)
	clear(m.sides[1].containers)
	return m.finish()
}

// Walking two arrays in step is the quickest way up to these many members in
// all: fewer where the alternative is to filter one of them.
const (
	maxMergedCount   = 512
	minFilteredCount = 32
)

func (m *combiner) combineContainers(op setOp, left, right *container) {
	if op == opAnd && right.count < left.count {
		left, right = right, left
	}
	canFilter, canMerge := left.kind == kindArray && op&rightOnly == 0, left.kind == kindArray && right.kind == kindArray
	switch total := left.count + right.count; {
	case canFilter && (!canMerge || total >= minFilteredCount):
		m.merged = filterArray(m.merged, left.body, m.bits(right), op == opAnd)
	case canMerge && total <= maxMergedCount:
		m.merged = op.mergeArrays(m.merged, left.body, right.body)
	default:
		set := m.set.cleared()
		left.orInto(set)
		op.apply(set, m.bits(right))
		m.addBitset(left.key, set)
		return
	}
	if len(m.merged) > 0 {
		m.add(container{left.key, len(m.merged) / 2, kindArray, m.merged})
	}
}

// filterArray returns, in buffer, the members of array that are in set, or else
// those that are not.
func filterArray(buffer, array []byte, set *bitset, inSet bool) []byte {
	dst, n := resize(buffer, len(array)), 0
	for ; len(array) >= 2; array = array[2:] {
		low := le.Uint16(array)
		le.PutUint16(dst[n:n+2], low)
		n += 2 * oneIf(set[low/8]&bitOf[low%8] != 0 == inSet)
	}
	return dst[:n]
}

// mergeArrays returns its result in buffer.
func (op setOp) mergeArrays(buffer, left, right []byte) []byte {
	dst := resize(buffer, len(left)+len(right))
	i, j, n := 0, 0, 0
	for i < len(left) && j < len(right) {
		l, r := le.Uint16(left[i:]), le.Uint16(right[j:])
		le.PutUint16(dst[n:], min(l, r))
		inLeft, inRight := oneIf(l <= r), oneIf(r <= l)
		where := [...]setOp{1: leftOnly, 2: rightOnly, 3: inBoth}[inLeft+2*inRight]
		n += 2 * oneIf(op&where != 0)
		i += 2 * inLeft
		j += 2 * inRight
	}
	if op&leftOnly != 0 {
		n += copy(dst[n:], left[i:])
	}
	if op&rightOnly != 0 {
		n += copy(dst[n:], right[j:])
	}
	return dst[:n]
}
