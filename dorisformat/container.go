package dorisformat

import (
	"sort"

	"github.com/doris-etl/doris-etl/simd"
)

// A container holds the members that share all but their low 16 bits. Its body
// is one of:
//
//	array   the low halves as ascending u16
//	bitset  8192 bytes, lowest bit first
//	runs    u16 n, then n × (u16 first, u16 length-1), ascending
//
// The plain lists of some flags are presented as containers too, so that there
// is one way to walk a value.
type container struct {
	key   uint64 // a member is key<<16 plus what the body holds
	count int
	kind  kind
	body  []byte
}

type kind uint8

const (
	kindArray kind = iota
	kindBitset
	kindRuns
	kindList32 // u32 in any order
	kindList64 // u64 in any order
)

const (
	containerSpan = 1 << 16
	bitsetBytes   = containerSpan / 8
	maxArrayCount = 4096
	maxRuns       = 2047
)

type bitset = [bitsetBytes]byte

// A scratchSet is a bitset that is allocated when first needed.
type scratchSet []byte

func (s *scratchSet) cleared() *bitset {
	*s = resize(*s, bitsetBytes)
	clear(*s)
	return (*bitset)(*s)
}

// id is a member, stored in no more bits than it needs.
type id interface{ uint32 | uint64 }

// canonicalKind is the choice made by CRoaring 2.1.2, which Doris links. The Go
// library differs when count is 2*runs+1, and just above maxRuns.
func canonicalKind(count, runs int) kind {
	switch {
	case 2*runs < count && runs <= maxRuns:
		return kindRuns
	case count <= maxArrayCount:
		return kindArray
	default:
		return kindBitset
	}
}

func (c *container) isList() bool { return c.kind >= kindList32 }

// listed returns member i of a list.
func (c *container) listed(i int) uint64 {
	if c.kind == kindList32 {
		return c.key<<16 | uint64(le.Uint32(c.body[4*i:]))
	}
	return le.Uint64(c.body[8*i:])
}

func (c *container) runCount() int { return len(c.body) / 4 }

// run returns the bounds of run i; end is exclusive.
func (c *container) run(i int) (first, end int) {
	pair := le.Uint32(c.body[2+4*i:])
	first = int(pair & 0xffff)
	return first, first + int(pair>>16) + 1
}

// check compares the body of a container with its description.
func (c *container) check() error {
	count := c.count
	switch c.kind {
	case kindArray:
		if _, ascending := simd.CountRuns(c.body); !ascending {
			return badBitmap("the members of container %d are not in ascending order", c.key)
		}
	case kindBitset:
		count, _ = simd.CountBits(c.body)
	case kindRuns:
		count = 0
		previousEnd := 0
		for i := range c.runCount() {
			first, end := c.run(i)
			if first < previousEnd || end > containerSpan {
				return badBitmap("run %d of container %d overlaps another or leaves the container", i, c.key)
			}
			count += end - first
			previousEnd = end
		}
	}
	if count != c.count {
		return badBitmap("container %d claims %d members and holds %d", c.key, c.count, count)
	}
	return nil
}

func (c *container) contains(id uint64) bool {
	low := int(uint16(id))
	switch {
	case c.isList():
		for i := range c.count {
			if c.listed(i) == id {
				return true
			}
		}
		return false
	case c.key != id>>16:
		return false
	case c.kind == kindBitset:
		return c.body[low/8]>>(low%8)&1 != 0
	case c.kind == kindArray:
		_, found := sort.Find(c.count, func(i int) int { return low - int(le.Uint16(c.body[2*i:])) })
		return found
	default:
		_, found := sort.Find(c.runCount(), func(i int) int {
			first, end := c.run(i)
			return oneIf(low >= end) - oneIf(low < first)
		})
		return found
	}
}

// appendMembers appends the members of c, which must fit in T.
func appendMembers[T id](dst []T, c *container) []T {
	dst, out := extend(dst, c.count)
	base := T(c.key << 16)
	switch c.kind {
	case kindArray:
		widen(out, c.body, base)
	case kindBitset:
		widenBits(out, c.body, base)
	case kindRuns:
		for i := range c.runCount() {
			first, end := c.run(i)
			for j := range out[:end-first] {
				out[j] = base + T(first+j)
			}
			out = out[end-first:]
		}
	default:
		for i := range out {
			out[i] = T(c.listed(i))
		}
	}
	return dst
}

// widen fills dst with base plus each u16 of lows.
func widen[T id](dst []T, lows []byte, base T) {
	for i := range dst {
		dst[i] = base + T(le.Uint16(lows[2*i:2*i+2]))
	}
}

// widenBits fills dst with base plus the position of each bit that is set.
func widenBits[T id](dst []T, set []byte, base T) {
	const step = 256 // bytes of the bitset, to keep lows small
	var lows [2*8*step + simd.PositionsSlack]byte
	for at := 0; at < len(set); at += step {
		n := simd.BitPositions(lows[:], set[at:at+step])
		widen(dst[:n], lows[:], base+T(8*at))
		dst = dst[n:]
	}
}

// orInto sets the bits of c's members. c is not a list.
func (c *container) orInto(set *bitset) {
	switch c.kind {
	case kindArray:
		// From both ends, for the reason given in setBits.
		for i, j := 0, len(c.body)-2; i <= j; i, j = i+2, j-2 {
			front, back := le.Uint16(c.body[i:i+2]), le.Uint16(c.body[j:j+2])
			set[front/8] |= bitOf[front%8]
			set[back/8] |= bitOf[back%8]
		}
	case kindBitset:
		opOr.apply(set, (*bitset)(c.body))
	case kindRuns:
		for i := range c.runCount() {
			first, end := c.run(i)
			setRange(set, first, end)
		}
	}
}

func setRange(set *bitset, first, end int) {
	const ones = ^uint64(0)
	mask, last := ones<<(first&63), (end-1)/64
	for word := first / 64; word <= last; word++ {
		if word == last {
			mask &= ones >> (-end & 63)
		}
		le.PutUint64(set[8*word:], le.Uint64(set[8*word:])|mask)
		mask = ones
	}
}
