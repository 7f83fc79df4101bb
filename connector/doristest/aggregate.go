package doristest

import (
	"math/big"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// An aggregate reduces the values that an operand takes in a group.
type aggregate struct {
	input  operand
	result dataType
	reduce func([]value) value
}

func isAggregate(e *expr) bool {
	return e.kind == exprCall && slices.Contains([]string{
		"count", "sum", "min", "max", "bitmap_union", "bitmap_union_count", "bitmap_intersect",
		"intersect_count", "hll_union", "hll_union_agg",
	}, e.name)
}

func bindAggregate(name string, args []operand) (aggregate, error) {
	if name == "intersect_count" && len(args) > 2 && args[0].typ == bitmapType {
		return intersectCount(args[0], args[1], args[2:])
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
		return aggregate{in, t, sum}, nil
	case name == "min" && !t.isSketch():
		return aggregate{in, t, least}, nil
	case name == "max" && !t.isSketch():
		return aggregate{in, t, greatest}, nil
	case name == "bitmap_union" && t == bitmapType:
		return aggregate{in, t, func(v []value) value { return uniteBitmaps(v) }}, nil
	case name == "bitmap_union_count" && t == bitmapType:
		return aggregate{in, bigIntType, func(v []value) value { return integer(uniteBitmaps(v).GetCardinality()) }}, nil
	case name == "bitmap_intersect" && t == bitmapType:
		return aggregate{in, t, func(v []value) value { return foldBitmaps(roaring64.And, v) }}, nil
	case name == "hll_union" && t == hllType:
		return aggregate{in, t, func(v []value) value { return uniteHLLs(present[*hll](v)) }}, nil
	case name == "hll_union_agg" && t == hllType:
		return aggregate{in, bigIntType, func(v []value) value { return integer(uniteHLLs(present[*hll](v)).estimate()) }}, nil
	}
	return aggregate{}, signatureError(name, args)
}

// intersectCount unites, for each wanted key, the bitmaps of the rows that have
// it, and counts the members common to those unions.
func intersectCount(members, key operand, wanted []operand) (aggregate, error) {
	operands := []operand{members}
	for _, w := range wanted {
		match, err := comparison("=", key, w)
		if err != nil {
			return aggregate{}, err
		}
		operands = append(operands, match)
	}
	input := operand{eval: func(row []value) (value, error) { return evalAll(operands, row) }}
	return aggregate{input, bigIntType, func(rows []value) value {
		unions := make([]value, len(wanted))
		for i := range unions {
			var parts []value
			for _, row := range present[[]value](rows) {
				if isTrue(row[1+i]) {
					parts = append(parts, row[0])
				}
			}
			unions[i] = uniteBitmaps(parts)
		}
		return integer(foldBitmaps(roaring64.And, unions).GetCardinality())
	}}, nil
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
		return new(big.Rat).Add(a.(*big.Rat), b.(*big.Rat))
	})
}

func least(values []value) value {
	return fold(values, func(a, b value) value { return slices.MinFunc([]value{a, b}, compare) })
}

func greatest(values []value) value {
	return fold(values, func(a, b value) value { return slices.MaxFunc([]value{a, b}, compare) })
}

func uniteBitmaps(values []value) *bitmap {
	union := roaring64.New()
	for _, b := range present[*bitmap](values) {
		union.Or(b)
	}
	return union
}

func foldBitmaps(op func(a, b *bitmap) *bitmap, values []value) *bitmap {
	if result := fold(values, func(a, b value) value { return op(a.(*bitmap), b.(*bitmap)) }); result != nil {
		return result.(*bitmap)
	}
	return roaring64.New()
}
