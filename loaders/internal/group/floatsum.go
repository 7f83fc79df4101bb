package group

import (
	"errors"
	"math"
	"math/bits"

	"github.com/doris-etl/doris-etl/internal/column"
)

// floatSums adds floats so that the total is the same in any order, which
// floating-point addition does not give.
//
// Every finite float is an integer times 2^-1074. That integer is cut into digits
// of 64 bits, and the digits of each place are added up apart, with no carry between
// places. Only the three highest places seen are kept. Dropping one sooner or later
// changes nothing in the others, and what is dropped is at least 2^75 times smaller
// than the largest value. The total is rounded once, at the end.
type floatSums struct {
	plain[floatSum]
	present present
}

const keptPlaces = 3

type floatSum struct {
	sums [keptPlaces]column.Int128 // of the places top, top-1 and top-2
	top  int32
	seen uint32
}

// Flags in floatSum.seen.
const (
	seenFinite = 1 << iota
	seenPlusInfinity
	seenMinusInfinity
	seenNaN = seenPlusInfinity | seenMinusInfinity
)

const leastExponent = -1074

func (s *floatSum) raise(top int32) {
	for ; s.top < top; s.top++ {
		s.sums = [keptPlaces]column.Int128{{}, s.sums[0], s.sums[1]}
	}
}

func (s floatSum) Plus(other floatSum) floatSum {
	s.raise(other.top)
	other.raise(s.top)
	for i := range s.sums {
		s.sums[i] = s.sums[i].Add(other.sums[i])
	}
	s.seen |= other.seen
	return s
}

// add takes in the bits of a float.
func (s *floatSum) add(word int64) {
	const fraction, special = 1<<52 - 1, 0x7ff
	digits, exponent, sign := word&fraction, uint(word>>52)&special, word>>63
	switch {
	case exponent == special && digits != 0:
		s.seen |= seenNaN
		return
	case exponent == special:
		s.seen |= seenPlusInfinity << -sign
		return
	case exponent != 0:
		digits, exponent = digits|1<<52, exponent-1
	}
	s.seen |= seenFinite
	place, shift := int32(exponent/64)+1, exponent%64
	s.raise(place)
	// Each digit is negated if sign is -1, without a branch. The high one is small.
	if at := uint(s.top - place); at < keptPlaces {
		s.sums[at] = s.sums[at].Add(column.Int128Of(digits>>1>>(63-shift) ^ sign - sign))
		if at++; at < keptPlaces {
			low, borrow := bits.Sub64(uint64(digits<<shift^sign), uint64(sign), 0)
			s.sums[at] = s.sums[at].Add(column.Int128{Hi: -int64(borrow) & sign, Lo: low})
		}
	}
}

// total rounds the sum of the finite values to the nearest float.
func (s *floatSum) total() float64 {
	var limbs [keptPlaces + 1]uint64 // in two's complement, lowest first
	var carry column.Int128
	for i := range keptPlaces {
		carry = carry.Add(s.sums[keptPlaces-1-i])
		limbs[i], carry = carry.Lo, column.Int128Of(carry.Hi)
	}
	limbs[keptPlaces] = carry.Lo
	sign := 1.0
	if carry.Hi < 0 {
		var borrow uint64
		for i := range limbs {
			limbs[i], borrow = bits.Sub64(0, limbs[i], borrow)
		}
		sign = -1
	}
	exponent := 64*int(s.top+1) + leastExponent
	for range keptPlaces {
		if limbs[3] == 0 {
			limbs, exponent = [...]uint64{0, limbs[0], limbs[1], limbs[2]}, exponent-64
		}
	}
	shift := bits.LeadingZeros64(limbs[3])
	leading := limbs[3]<<shift | limbs[2]>>(64-shift)
	if limbs[2]<<shift|limbs[1]|limbs[0] != 0 {
		leading |= 1 // so that what is just above a tie rounds up
	}
	return sign * math.Ldexp(float64(leading), exponent-shift)
}

func (f *floatSums) add(groups []uint32, arg *column.Vector) {
	groups, words := f.present.rows(groups, arg.Bits(), arg.Nulls)
	for i, word := range words {
		f.states[groups[i]].add(int64(word))
	}
}

func (f *floatSums) finish(group uint32, out *column.Vector) error {
	s := &f.states[group]
	var total float64
	switch s.seen &^ seenFinite {
	case seenNaN:
		total = math.NaN()
	case seenPlusInfinity:
		total = math.Inf(1)
	case seenMinusInfinity:
		total = math.Inf(-1)
	default:
		if s.seen == 0 {
			out.AppendNull()
			return nil
		}
		if total = s.total(); math.IsInf(total, 0) {
			return errors.New("the sum overflows DOUBLE")
		}
	}
	out.AppendWord(int64(math.Float64bits(total)))
	return nil
}
