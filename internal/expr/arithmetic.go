package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

var (
	errOverflow = errors.New("overflows")
	errInexact  = errors.New("which has more digits than a DOUBLE, as which arithmetic takes text")
)

func negative(b *binder, call *syntax, args []term) term {
	return b.calculate(call, "-", word(call, intType, 0), args[0])
}

func arithmetic(b *binder, call *syntax, args []term) term {
	return b.calculate(call, call.function, args[0], args[1])
}

func (b *binder) calculate(call *syntax, operator string, left, right term) term {
	x, y := b.numeric(call, left), b.numeric(call, right)
	widest := max(x.typ.Kind, y.typ.Kind)
	var result term
	switch fractional := x.typ.IsFloat() || y.typ.IsFloat(); {
	case operator == "DIV" && widest > column.Uint64:
		result = integerArithmetic(operator, bigintType, b.cast(x, bigintType), b.cast(y, bigintType))
	case operator == "%" && x.typ.Kind == column.Float32 && y.typ == x.typ:
		result = floatArithmetic(operator, x, y)
	case fractional || operator == "/" && widest != column.Decimal:
		result = floatArithmetic(operator, b.cast(x, doubleType), b.cast(y, doubleType))
	case widest > column.Int64:
		result = b.decimalArithmetic(operator, x, y)
	case operator == "DIV":
		result = integerArithmetic(operator, column.Type{Kind: widest}, x, y)
	default:
		result = integerArithmetic(operator, column.Type{Kind: min(widest+1, column.Int64)}, x, y)
	}
	result.explain = func(args []*column.Vector, cause error) error {
		var values []string
		for i, operand := range result.args {
			if operand.value == nil {
				values = append(values, describe(operand, args[i]))
			}
		}
		if len(values) == 0 {
			return fmt.Errorf("%s %w %s", call.name(), cause, result.typ)
		}
		return fmt.Errorf("%s %w %s where %s; cast an operand to a wider type, or leave such rows out with if or --where",
			call.name(), cause, result.typ, strings.Join(values, " and "))
	}
	switch operator {
	case "+", "-", "*":
		return result.monotone()
	case "/", "DIV":
		result.monotonic = func(args []*extent) bool { return args[1].single() }
	}
	return result
}

// numeric returns an operand of arithmetic as a number.
func (b *binder) numeric(call *syntax, x term) term {
	switch t := x.typ; {
	case t.Kind <= column.Bool:
		return b.cast(x, tinyintType)
	case isNumber(t):
		return x
	case !t.IsText():
		b.fail(x.at, "%s is %s, but %s needs a number", x.at.name(), t, call.name())
		return null(x.at, tinyintType)
	case x.value != nil:
		if number, ok := numberConstant(x.at, x.value.Bytes(0)); ok {
			return number
		}
	}
	const exactBelow = 1 << 53
	return b.fold(eachWord(doubleType, func(out *output, dst []int64, args []*column.Vector) {
		for row := range dst {
			if dst[row] = args[1].Words[row]; math.Abs(args[1].Float(row)) >= exactBelow {
				if n, _ := splitNumber(args[0].Bytes(row)); n.integer {
					out.fail(row, errInexact)
				}
			}
		}
	}, x, b.cast(x, doubleType)).blaming("cast it to BIGINT or DECIMAL first"))
}

// integerArithmetic works on signed words. Unless t is BIGINT, only DIV can leave its range.
func integerArithmetic(operator string, t column.Type, x, y term) term {
	least, _ := wordRange(t)
	return eachWord(t, func(out *output, dst []int64, args []*column.Vector) {
		xs, ys := args[0].Words[:len(dst)], args[1].Words[:len(dst)]
		switch operator {
		case "+":
			for row, x := range xs {
				sum := x + ys[row]
				if dst[row] = sum; (x^sum)&(ys[row]^sum) < 0 {
					out.fail(row, errOverflow)
				}
			}
		case "-":
			for row, x := range xs {
				difference := x - ys[row]
				if dst[row] = difference; (x^ys[row])&(x^difference) < 0 {
					out.fail(row, errOverflow)
				}
			}
		case "*":
			for row, x := range xs {
				product, fits := column.Product(x, ys[row]).Int64()
				if dst[row] = product; !fits {
					out.fail(row, errOverflow)
				}
			}
		default:
			divide(out, xs, ys, operator == "%", least)
		}
	}, x, y)
}

func divide(out *output, xs, ys []int64, remainder bool, least int64) {
	for row, x := range xs {
		switch y := ys[row]; {
		case y == 0:
			out.setNull(row)
		case remainder:
			out.Words[row] = x % y
		case y == -1 && x == least:
			out.fail(row, errOverflow)
		default:
			out.Words[row] = x / y
		}
	}
}

func floatArithmetic(operator string, x, y term) term {
	f, divides := math.Mod, operator == "/" || operator == "%"
	switch operator {
	case "+":
		f = func(x, y float64) float64 { return x + y }
	case "-":
		f = func(x, y float64) float64 { return x - y }
	case "*":
		f = func(x, y float64) float64 { return x * y }
	case "/":
		f = func(x, y float64) float64 { return x / y }
	}
	return eachWord(x.typ, func(out *output, dst []int64, args []*column.Vector) {
		xs, ys := args[0], args[1]
		for row := range dst {
			x, y := xs.Float(row), ys.Float(row)
			result := f(x, y)
			if dst[row] = floatWord(result); isFinite(result) {
				continue
			}
			if divides && y == 0 {
				out.setNull(row)
			} else if isFinite(x) && isFinite(y) {
				out.fail(row, errOverflow)
			}
		}
	}, x, y)
}
