package group

import (
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// codeCache remembers the group of each combination of dictionary codes, so that
// a key is hashed and compared once per dictionary, not once per row. A column of
// integers in a narrow range, such as dates, counts as coded too.
type codeCache struct {
	axes   []axis
	groups []uint32 // by combination; empty when the axes are not set up
	// credit is the rows seen lately. Setting up costs credit, which keeps
	// ever-changing dictionaries from costing more than the cache saves.
	credit int

	wanted       []axis
	combinations []uint32
	missed       []uint32
}

// axis maps one key column to the codes from 0 up to size.
type axis struct {
	dict *column.Vector // or nil, for the integers from base on
	base int64
	size int
}

const (
	maxCombinations    = 1 << 18
	combinationsPerRow = 8 // what one row of credit buys

	unknown = math.MaxUint32
	awaited = math.MaxUint32 - 1 // an earlier row of the batch has missed it
)

func (c *codeCache) reset() { c.groups = c.groups[:0] }

// lookup sets the group of each row. If it lacks some, it returns one row for each
// such key, and fill must follow. It reports false if the cache cannot serve keys.
func (c *codeCache) lookup(keys []*column.Vector, groups []uint32) (missed []uint32, ok bool) {
	c.credit = min(c.credit+len(groups), 4*maxCombinations/combinationsPerRow)
	if !c.prepare(keys) {
		return nil, false
	}
	combinations := c.combine(keys, len(groups))
	simd.Gather(groups, c.groups, combinations)
	c.missed = c.missed[:0]
	if _, most := simd.MinMax(groups); most == unknown {
		for row, combination := range combinations {
			if c.groups[combination] == unknown {
				c.groups[combination] = awaited
				c.missed = append(c.missed, uint32(row))
			}
		}
	}
	return c.missed, true
}

// fill takes the groups found for the rows that lookup missed, and completes groups.
func (c *codeCache) fill(found, groups []uint32) {
	for i, row := range c.missed {
		c.groups[c.combinations[row]] = found[i]
	}
	simd.Gather(groups, c.groups, c.combinations)
}

func (c *codeCache) prepare(keys []*column.Vector) bool {
	if c.axes == nil {
		c.axes = make([]axis, len(keys))
	}
	c.wanted = c.wanted[:0]
	size, same := 1, len(c.groups) > 0
	for k, key := range keys {
		a, ok := c.axes[k].covering(key)
		if size *= a.size; !ok || size > maxCombinations {
			clear(c.axes) // the ranges may have drifted wide: start afresh
			c.reset()
			return false
		}
		c.wanted, same = append(c.wanted, a), same && a == c.axes[k]
	}
	if same {
		return true
	}
	if c.credit < size/combinationsPerRow {
		return false
	}
	c.credit -= size / combinationsPerRow
	copy(c.axes, c.wanted)
	c.groups = column.Resize(c.groups, size)
	simd.Fill(c.groups, unknown)
	return true
}

// covering returns an axis for key: a itself if it will do.
func (a axis) covering(key *column.Vector) (axis, bool) {
	if key.Dict != nil {
		return axis{dict: key.Dict, size: key.Dict.Len()}, true
	}
	if key.Type.IsBytes() || len(key.Nulls) > 0 {
		return axis{}, false
	}
	lo, hi := simd.MinMax(key.Words)
	if a.dict == nil && a.size > 0 {
		lo, hi = min(lo, a.base), max(hi, a.base+int64(a.size-1))
	}
	span := uint64(hi - lo)
	return axis{base: lo, size: int(min(span, maxCombinations)) + 1}, span < maxCombinations
}

func (c *codeCache) combine(keys []*column.Vector, rows int) []uint32 {
	c.combinations = column.Resize(c.combinations, rows)
	combinations, stride := c.combinations, uint32(1)
	clear(combinations)
	for k, key := range keys {
		switch a := c.axes[k]; {
		case a.size == 1:
		case a.dict == nil:
			for i, word := range key.Words[:len(combinations)] {
				combinations[i] += uint32(word-a.base) * stride
			}
		case stride == 1:
			copy(combinations, key.Codes)
		default:
			for i, code := range key.Codes[:len(combinations)] {
				combinations[i] += code * stride
			}
		}
		stride *= uint32(c.axes[k].size)
	}
	return combinations
}
