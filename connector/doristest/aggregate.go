package doristest

import (
	"math/big"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// An aggregate reduces the values that an operand takes in a group.
type aggregate struct {
	input  operand
	result dataType
	reduce func([]value) value
}

func isAggregate(e *expr) bool {
	return e.kind == exprCall && (isTagged(e) || slices.Contains([]string{
		"count", "count distinct", "sum", "min", "max", "bitmap_union", "bitmap_union_count", "bitmap_intersect",
		"hll_union", "hll_union_agg",
	}, e.name))
}

func isTagged(e *expr) bool {
	return e.name == "intersect_count" || strings.HasPrefix(e.name, "orthogonal_bitmap_") && strings.HasSuffix(e.name, "_count")
}

func (s scope) bindAggregate(e *expr) (aggregate, error) {
	name := e.name
	args, err := s.bindAll(e.args)
	if err != nil {
		return aggregate{}, err
	}
	if isTagged(e) {
		return s.bindTagged(e, args)
	}
	if len(args) != 1 {
		return aggregate{}, signatureError(name, args)
	}
	in := args[0]
	switch t := in.typ; {
	case name == "count":
		return aggregate{in, bigIntType, func(v []value) value { return integer(len(present[value](v))) }}, nil
	case name == "sum" && t.isFloat():
		return aggregate{in, doubleType, sum}, nil
	case name == "sum" && t.isExact():
		if t.kind != kindDecimal && t.kind != kindLargeInt {
			t = bigIntType
		}
		return aggregate{in, t, func(v []value) value { return wrap(sum(v), t.bits()) }}, nil
	case name == "min" && !t.isSketch():
		return aggregate{in, t, least}, nil
	case name == "max" && !t.isSketch():
		return aggregate{in, t, greatest}, nil
	case name == "bitmap_union" && t == bitmapType:
		return aggregate{in, t, func(v []value) value { return uniteBitmaps(v) }}, nil
	case (name == "bitmap_union_count" || name == "count distinct") && t == bitmapType:
		return aggregate{in, bigIntType, func(v []value) value { return integer(uniteBitmaps(v).GetCardinality()) }}, nil
	case name == "bitmap_intersect" && t == bitmapType:
		return aggregate{in, t, func(v []value) value { return foldBitmaps(roaring64.And, v) }}, nil
	case name == "hll_union" && t == hllType:
		return aggregate{in, t, func(v []value) value { return uniteHLLs(present[*hll](v)) }}, nil
	case (name == "hll_union_agg" || name == "count distinct") && t == hllType:
		return aggregate{in, bigIntType, func(v []value) value { return integer(uniteHLLs(present[*hll](v)).estimate()) }}, nil
	case name == "count distinct":
		return aggregate{in, bigIntType, func(values []value) value {
			sorted := slices.SortedFunc(slices.Values(present[value](values)), compare)
			return integer(len(slices.CompactFunc(sorted, func(a, b value) bool { return compare(a, b) == 0 })))
		}}, nil
	}
	return aggregate{}, signatureError(name, args)
}

// present returns the values that are not NULL.
func present[T any](values []value) []T {
	var out []T
	for _, v := range values {
		if v != nil {
			out = append(out, v.(T))
		}
	}
	return out
}

// fold combines the values that are not NULL, and gives NULL if there are none.
func fold(values []value, combine func(a, b value) value) value {
	var result value
	for _, v := range values {
		if result == nil {
			result = v
		} else if v != nil {
			result = combine(result, v)
		}
	}
	return result
}

func sum(values []value) value {
	return fold(values, func(a, b value) value {
		if f, ok := a.(float64); ok {
			return f + b.(float64)
		}
		x, small := a.(int64)
		if y, ok := b.(int64); small && ok && (x+y > x) == (y > 0) {
			return x + y
		}
		return exactValue(new(big.Rat).Add(rational(a), rational(b)))
	})
}

func least(values []value) value {
	return fold(values, func(a, b value) value { return slices.MinFunc([]value{a, b}, compare) })
}

func greatest(values []value) value {
	return fold(values, func(a, b value) value { return slices.MaxFunc([]value{a, b}, compare) })
}

// uniteBitmaps takes time in proportion to the members and a logarithm. Adding
// each bitmap to one union would move the union's containers again and again.
func uniteBitmaps(values []value) *bitmap {
	var members []uint64
	var large []*bitmap
	for _, b := range present[*bitmap](values) {
		if b.GetCardinality() <= maxSetMembers {
			members = append(members, b.ToArray()...)
		} else {
			large = append(large, b)
		}
	}
	slices.Sort(members)
	for large = append(large, roaring64.BitmapOf(members...)); len(large) > 1; large = large[2:] {
		large = append(large, roaring64.Or(large[0], large[1]))
		large[0], large[1] = nil, nil
	}
	return large[0]
}

func foldBitmaps(op func(a, b *bitmap) *bitmap, values []value) *bitmap {
	if result := fold(values, func(a, b value) value { return op(a.(*bitmap), b.(*bitmap)) }); result != nil {
		return result.(*bitmap)
	}
	return roaring64.New()
}
