package estimate

import (
	"maps"
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
)

// keptItems bounds a counter's memory, and keeps its own error near one percent.
const keptItems = 1 << 15

// counter watches distinct items, given as hashes, to foretell how many the whole input
// has. Of many items it keeps those with the lowest hashes, which are a fair sample.
type counter struct {
	shift int // a kept hash starts with so many zeros
	items map[uint64]sightings
}

// sightings are those of one item.
type sightings struct {
	lastPart uint16 // plus one
	// parts counts those in which it was seen. Of them, second and third count those in
	// which that was not until the stretch of that number.
	parts, second, third uint16
}

// add takes in some rows of a part. Parts come one after another.
func (c *counter) add(hashes []uint64, part, stretch int) {
	if c.items == nil {
		c.items = map[uint64]sightings{}
	}
	for i, hash := range hashes {
		if !c.keeps(hash) || i > 0 && hash == hashes[i-1] {
			continue
		}
		if s := c.items[hash]; int(s.lastPart) != part+1 {
			c.items[hash] = sightings{uint16(part + 1), s.parts + 1, s.second + uint16(stretch&1), s.third + uint16(stretch>>1)}
			c.trim()
		}
	}
}

func (c *counter) keeps(hash uint64) bool { return hash <= math.MaxUint64>>c.shift }

func (c *counter) narrow(shift int) {
	c.shift = shift
	maps.DeleteFunc(c.items, func(hash uint64, _ sightings) bool { return !c.keeps(hash) })
}

func (c *counter) trim() {
	for len(c.items) > keptItems {
		c.narrow(c.shift + 1)
	}
}

// absorb takes in a counter that has watched other parts.
func (c *counter) absorb(other *counter) {
	if c.items == nil {
		c.items = map[uint64]sightings{}
	}
	c.narrow(max(c.shift, other.shift))
	for hash, theirs := range other.items {
		if s := c.items[hash]; c.keeps(hash) {
			c.items[hash] = sightings{0, s.parts + theirs.parts, s.second + theirs.second, s.third + theirs.third}
		}
	}
	c.trim() // so the items kept do not depend on who watched which part
}

// census sums up a counter.
type census struct {
	seen float64 // items, kept or not
	// The rest are of the kept items: how many there are, how many were seen in just one,
	// two and three parts, and the sums of their sightings.
	items                float64
	in                   [4]float64
	pairs, second, third float64
	// Of those that recur, late counts the ones that some part did not have in its first
	// stretch, and inStep the ones that every part brought in the same later stretch.
	late, inStep float64
}

func (c *counter) census() census {
	n := census{items: float64(len(c.items)), seen: math.Ldexp(float64(len(c.items)), c.shift)}
	for _, s := range c.items {
		if int(s.parts) < len(n.in) {
			n.in[s.parts]++
		}
		if s.parts > 1 && s.second+s.third > 0 {
			n.late++
			n.inStep += float64(column.BoolWord(max(s.second, s.third) == s.parts))
		}
		n.pairs, n.second, n.third = n.pairs+float64(s.parts), n.second+float64(s.second), n.third+float64(s.third)
	}
	return n
}

// coverage says how much of the input a sample has.
type coverage struct {
	parts float64 // the share of all rows that is in the sampled parts
	depth float64 // the share of those that was read
}

func (c coverage) rowGrowth() float64 { return 1 / (c.parts * c.depth) }

// outlook is a guess at what a sample cannot show: whether new items run out or keep coming.
type outlook int

const (
	likely outlook = iota
	low
	high
	outlooks
)

// growth returns by how much the whole input multiplies the items that were seen.
//
// It counts an item once in each part, so that rows which lie together, as those of a date
// or of sorted input do, are not taken for evidence that the item is common. The sample
// then has a known share of all pairs of an item and a part, and the items that turned
// up in few parts tell how many turned up in none.
func (n census) growth(c coverage, o outlook) float64 {
	if n.items == 0 {
		return 1
	}
	deeper := 1 + n.deeperPairs(c.depth, o)/n.pairs
	if o != low && n.repeatsInOrder() {
		return min(deeper*(1+n.unseen(1/c.parts-1, o)/n.items), c.rowGrowth())
	}
	return min(1+n.unseen(deeper/c.parts-1, o)/n.items, c.rowGrowth())
}

// repeatsInOrder reports whether parts have the same items in the same order, as daily
// snapshots of a sorted table do. That their starts agree then says nothing of their
// ends. By chance, no more than a third of the late items would be in step.
func (n census) repeatsInOrder() bool { return n.late >= 50 && n.inStep > 0.6*n.late }

// deeperPairs returns how many more pairs the rest of the sampled parts would add. Each
// doubling of the rows read brings fewer new items for each row, by a factor that the last
// two stretches show. That factor is 1 for sorted or unique items, stays as it is under a
// power law, and squares with each doubling if all items are equally common.
func (n census) deeperPairs(depth float64, o outlook) (pairs float64) {
	steepening := [...]float64{likely: 1.5, low: 2, high: 1}[o]
	// Two deviations of chance must not pass for a slowing, which would be compounded.
	slowing := min((n.third+2*math.Sqrt(3*n.third))/max(2*n.second, 1), 1)
	for fresh := n.third; depth < 1; depth *= 2 {
		slowing = math.Pow(slowing, steepening)
		fresh *= 2 * slowing
		pairs += fresh * min(1/depth-1, 1)
	}
	return pairs
}

// unseen returns how many new items a further sample, t times as large, would bring.
//
// It fits the numbers of items seen once, twice and three times to the negative binomial
// law of Fisher, Corbet and Williams (1943), by which (k+1)·in[k+1]/in[k] is first + (k-1)·skew.
// The skew is 0 for items that are equally common, 1 for a power law, and -1/t if each
// comes a fixed number of times.
func (n census) unseen(t float64, o outlook) float64 {
	if n.in[1] == 0 || t <= 0 {
		return 0
	}
	// Where few items came twice, chance has much to say.
	twice := max(n.in[2]+[...]float64{low: 2, high: -2}[o]*math.Sqrt(n.in[2]+1), 0)
	first := 2 * twice / n.in[1]
	skew := 3*n.in[3]/(n.in[2]+3) - first
	switch o {
	case low:
		skew = min(skew, 0)
	case high:
		skew = (1 + max(skew, 0)) / 2
	}
	skew = nonzero(min(max(skew, -0.999/t), 1))
	decay := nonzero(first - skew)
	return n.in[1] * min(-math.Expm1(-decay/skew*math.Log1p(skew*t))/decay, t)
}

// nonzero steps around a point at which a formula has only a limit.
func nonzero(x float64) float64 { return math.Copysign(max(math.Abs(x), 1e-12), x) }
