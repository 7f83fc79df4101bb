package expr

import (
	"cmp"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

func logical(b *binder, call *syntax, args []term) term {
	switch call.function {
	case "IS NULL":
		return isNull(args[0], true)
	case "IS TRUE":
		return b.condition(args[0])
	case "IS FALSE":
		return isTrue(not(b.boolean(args[0])))
	case "NOT":
		return not(b.boolean(args[0]))
	}
	operands := make([]term, len(args))
	for i, arg := range args {
		operands[i] = b.boolean(arg)
	}
	return junction(call.function, operands...)
}

// boolean accepts a condition, or a number, which is true unless it is zero.
func (b *binder) boolean(x term) term {
	if x.typ.Kind > column.Decimal {
		b.fail(x.at, "%s is %s, but a condition is needed here; compare it with something", x.at.name(), x.typ)
	}
	return b.cast(x, boolType)
}

// condition is boolean where all that matters is whether x is true.
func (b *binder) condition(x term) term { return isTrue(b.boolean(x)) }

// isTrue makes NULL false. Inside AND, that lets a NULL guard the other operands too.
func isTrue(x term) term {
	if x.junction != "" {
		operands := make([]term, len(x.args))
		for i, arg := range x.args {
			operands[i] = isTrue(arg)
		}
		return junction(x.junction, operands...)
	}
	return apply(boolType, func(out *output, args []*column.Vector) {
		out.borrow(args[0])
		out.Nulls = nil
	}, x).monotone()
}

func not(x term) term {
	return eachWord(boolType, func(_ *output, dst []int64, args []*column.Vector) {
		for row, w := range args[0].Words[:len(dst)] {
			dst[row] = w ^ 1
		}
	}, x).monotone()
}

// isNull tells where x is NULL, or else where it is not.
func isNull(x term, null bool) term {
	result := apply(boolType, func(out *output, args []*column.Vector) {
		out.Words = column.Resize(out.Words, args[0].Len())
		words, present := out.Words, column.BoolWord(!null)
		simd.Fill(words[len(args[0].Nulls):], present)
		for row, absent := range args[0].Nulls {
			words[row] = column.BoolWord(absent) ^ present
		}
	}, x)
	result.estimate = func(out *extent, args []*extent) {
		out.fails = args[0].fails
		out.allow(column.BoolWord(null), args[0].nulls)
		out.allow(column.BoolWord(!null), args[0].values)
	}
	return result
}

// junction is AND or OR. One operand can decide it, and then no fault in another matters.
func junction(operator string, operands ...term) term {
	if len(operands) == 1 {
		return operands[0]
	}
	decisive := column.BoolWord(operator == "OR")
	result := apply(boolType, func(out *output, args []*column.Vector) {
		out.Words = append(out.Words, args[0].Words...)
		out.Nulls = append(out.Nulls, args[0].Nulls...)
		for _, arg := range args[1:] {
			join(out, arg, decisive)
		}
	}, operands...)
	result.junction = operator
	result.guard = func(args []operand, row int) (f fault) {
		for i := range args {
			if args[i].faultIn(row) == 0 && args[i].holds(row, decisive) {
				return 0
			}
			f = cmp.Or(f, args[i].faultIn(row))
		}
		return f
	}
	result.estimate = func(out *extent, args []*extent) {
		out.allow(decisive, slices.ContainsFunc(args, func(e *extent) bool { return e.may(decisive) }))
		if slices.ContainsFunc(args, func(e *extent) bool { return !e.may(1-decisive) && !e.nulls && !e.fails }) {
			return
		}
		out.allow(1-decisive, !slices.ContainsFunc(args, func(e *extent) bool { return !e.may(1 - decisive) }))
		for _, e := range args {
			out.nulls, out.fails = out.nulls || e.nulls, out.fails || e.fails
		}
	}
	return result
}

// join takes one more operand into AND, which 0 decides, or OR, which 1 does.
func join(out *output, arg *column.Vector, decisive int64) {
	words, others := out.Words, arg.Words[:len(out.Words)]
	if len(out.Nulls)+len(arg.Nulls) > 0 {
		out.Nulls = append(out.Nulls, make([]bool, len(words)-len(out.Nulls))...)
		for row, null := range out.Nulls {
			nullX, nullY := column.BoolWord(null), column.BoolWord(arg.IsNull(row))
			out.Nulls[row] = (nullX|nullY)&(words[row]^decisive|nullX)&(others[row]^decisive|nullY) != 0
		}
	}
	if decisive == 0 {
		for row, w := range others {
			words[row] &= w
		}
	} else {
		for row, w := range others {
			words[row] |= w
		}
	}
}
