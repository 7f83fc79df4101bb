package group

import (
	"fmt"
	"math/bits"

	"github.com/doris-etl/doris-etl/internal/column"
)

// exactSums adds integers and decimals in 192 bits, which no input can overflow.
// Only the total has to fit its type, so whether it does is the same in any order.
type exactSums struct{ plain[exactSum] }

type exactSum struct {
	low, middle uint64
	high        int64
	values      uint64
}

func (s exactSum) Plus(other exactSum) exactSum {
	low, carry := bits.Add64(s.low, other.low, 0)
	middle, carry := bits.Add64(s.middle, other.middle, carry)
	return exactSum{low, middle, s.high + other.high + int64(carry), s.values + other.values}
}

func (e *exactSums) add(groups []uint32, arg *column.Vector) {
	states := e.states
	if arg.Type.IsBytes() || arg.Type.Kind == column.Uint64 {
		for i, group := range groups {
			x := arg.Unscaled(i)
			states[group] = states[group].Plus(exactSum{x.Lo, uint64(x.Hi), x.Hi >> 63, 1})
		}
	} else {
		for i, x := range arg.Words {
			s := &states[groups[i]]
			*s = s.Plus(exactSum{uint64(x), uint64(x >> 63), x >> 63, 1})
		}
	}
	for i, null := range arg.Nulls { // these added zero
		states[groups[i]].values -= uint64(column.BoolWord(null))
	}
}

func (e *exactSums) finish(group uint32, out *column.Vector) error {
	s := e.states[group]
	total := column.Int128{Hi: int64(s.middle), Lo: s.low}
	switch {
	case s.values == 0:
		out.AppendNull()
	case s.high != total.Hi>>63 || !out.AppendUnscaled(total):
		return fmt.Errorf("the sum overflows %s; cast the values to a wider DECIMAL, or to DOUBLE", out.Type)
	}
	return nil
}
