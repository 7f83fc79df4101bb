package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// Why a cast fails. The type's name follows.
var (
	errInvalid = errors.New("which is not a valid")
	errRange   = errors.New("which is out of the range of")
)

func explicitCast(b *binder, call *syntax, args []term) term {
	x := b.castWith(args[0], call.to, call.function == "try_cast")
	if len(args) > 1 {
		return substring(b, call, []term{x, word(call, intType, 1), args[1]})
	}
	return x
}

// cast converts x. A row that Doris would make NULL, unless its casts are strict, fails.
func (b *binder) cast(x term, to column.Type) term { return b.castWith(x, to, false) }

func (b *binder) castWith(x term, to column.Type, tolerant bool) term {
	switch from := x.typ; {
	case from == to:
		return x
	case from.Kind == column.Null || b.err != nil:
		return null(x.at, to)
	case x.value != nil && widens(from, to) && !x.value.IsNull(0):
		return word(x.at, to, x.value.Words[0]) // quickly, for long lists
	case x.spelled != nil && isTime(to):
		return b.castWith(term{x.spelled, x.at}, to, tolerant)
	}
	return b.share(x.at, signature{function: "CAST", literal: strconv.FormatBool(tolerant), to: to}, []term{x}, func() term {
		y := b.convert(x, to)
		if y.node == nil {
			return b.fail(x.at, "%s is %s, which cannot be cast to %s", x.at.name(), x.typ, to)
		}
		if y.explain == nil {
			y.explain = func(args []*column.Vector, cause error) error { return explainCast(x, args[0], to, cause) }
		}
		if y.tolerant = tolerant; tolerant {
			y.monotonic = nil // NULL at both ends says nothing of what lies between
		}
		return y
	})
}

func explainCast(x term, value *column.Vector, to column.Type, cause error) error {
	target := to.String()
	if errors.Is(cause, errInvalid) && to.Kind == column.Decimal {
		target = "number"
	} else if errors.Is(cause, errInvalid) && isTime(to) {
		target = "date or time"
	}
	if x.value != nil {
		return fmt.Errorf("%s, %w %s", describe(x, value), cause, target)
	}
	return fmt.Errorf("%s, %w %s; try_cast(%s AS %s) takes such values as NULL", describe(x, value), cause, target, x.at.name(), to)
}

// convert returns a new node that casts x, or none if there is no such cast.
func (b *binder) convert(x term, to column.Type) term {
	switch from := x.typ; {
	case from.IsSketch():
	case to.IsSketch():
		return validated(x, to.Kind)
	case to.IsText():
		return toText(x)
	case isTime(to) && (from.IsText() || from.IsInteger()):
		return textToTime(x, to, b.options.Zone)
	case from.IsText():
		return eachRow(to, textToNumber(to), x)
	case isTime(from) && isTime(to):
		return timeToTime(x, to)
	case isTime(from) && (to.Kind == column.Int64 || to.Kind == column.Int32 && from.Kind == column.Date):
		return timeToInteger(x, to)
	case isTime(from) || isTime(to):
	case to.Kind == column.Bool:
		return eachRow(to, func(out *column.Vector, args []*column.Vector, row int) error {
			out.AppendWord(column.BoolWord(floatOf(args[0], row) != 0))
			return nil
		}, x)
	case to.IsFloat():
		return toFloat(x, to).monotone()
	case from.IsFloat():
		return floatToExact(x, to).monotone()
	default:
		return exactToExact(x, to).monotone()
	}
	return term{}
}

func toText(x term) term {
	switch {
	case x.typ.IsText():
		return retyped(x, stringType)
	case x.typ.IsFloat():
		return eachRow(stringType, appendFloatText, x)
	case x.typ.Kind == column.Date:
		x = coded(x)
	}
	return apply(stringType, func(out *output, args []*column.Vector) { cells.Format(&out.Vector, args[0]) }, x)
}

// appendFloatText writes 7 or 16 digits, as Doris does since release 4.
func appendFloatText(out *column.Vector, args []*column.Vector, row int) error {
	switch f := args[0].Float(row); {
	case !isFinite(f):
		out.EndBytes(args[0].AppendText(out.Data, row))
	case args[0].Type.Kind == column.Float32:
		out.EndBytes(strconv.AppendFloat(out.Data, f, 'g', 7, 32))
	default:
		out.EndBytes(strconv.AppendFloat(out.Data, f, 'g', 16, 64))
	}
	return nil
}

func textToNumber(to column.Type) rowKernel {
	switch {
	case to.Kind == column.Bool:
		return func(out *column.Vector, args []*column.Vector, row int) error {
			value, ok := parseBool(args[0].Bytes(row))
			if !ok {
				return errInvalid
			}
			out.AppendWord(column.BoolWord(value))
			return nil
		}
	case to.IsFloat():
		return func(out *column.Vector, args []*column.Vector, row int) error {
			f, err := parseFloat(args[0].Bytes(row), 32<<(to.Kind-column.Float32))
			if err == nil {
				out.AppendWord(floatWord(f))
			}
			return err
		}
	}
	return func(out *column.Vector, args []*column.Vector, row int) error {
		n, ok := splitNumber(args[0].Bytes(row))
		if !ok || to.IsInteger() && (n.scientific || len(n.whole) == 0) {
			return errInvalid
		}
		x, ok := n.scaled(int(to.Scale), to.Kind == column.Decimal)
		if !ok {
			return errRange
		}
		return appendExact(out, x)
	}
}

// appendExact adds a row to a vector of integers or decimals.
func appendExact(out *column.Vector, x column.Int128) error {
	if out.Type.Kind < column.Int64 {
		if least, most := wordRange(out.Type); int64(x.Lo) < least || int64(x.Lo) > most {
			return errRange
		}
	}
	if !out.AppendUnscaled(x) {
		return errRange
	}
	return nil
}

func widens(from, to column.Type) bool { return from.Kind < to.Kind && to.Kind <= column.Int64 }

// exactToExact casts between integers and decimals. It rounds to a decimal, and cuts to an integer.
func exactToExact(x term, to column.Type) term {
	from, shift := x.typ, int(to.Scale)-int(x.typ.Scale)
	if widens(from, to) {
		return retyped(x, to)
	}
	convert := rowKernel(func(out *column.Vector, args []*column.Vector, row int) error {
		x, ok := rescale(args[0].Unscaled(row), shift, to.Kind == column.Decimal)
		if !ok {
			return errRange
		}
		return appendExact(out, x)
	})
	if shift != 0 || from.IsBytes() || to.IsBytes() {
		return eachRow(to, convert, x)
	}
	least, most := wordRange(to)
	if from.Kind == column.Uint64 {
		least = 0
	}
	return apply(to, func(out *output, args []*column.Vector) {
		if lo, hi := simd.MinMax(args[0].Words); least <= lo && hi <= most {
			out.borrow(args[0])
		} else {
			convert.strict(out, args)
		}
	}, x)
}

func floatWord(f float64) int64 { return int64(math.Float64bits(f)) }

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// floatOf returns a row of any kind of number.
func floatOf(v *column.Vector, row int) float64 {
	if v.Type.IsFloat() {
		return v.Float(row)
	}
	return v.Unscaled(row).Float64() / math.Pow10(int(v.Type.Scale))
}

func toFloat(x term, to column.Type) term {
	switch {
	case x.typ.Kind == column.Float32:
		return retyped(x, to)
	case x.typ.Kind <= column.Int64 && to.Kind == column.Float64:
		return eachWord(to, func(_ *output, dst []int64, args []*column.Vector) {
			for row, w := range args[0].Words[:len(dst)] {
				dst[row] = floatWord(float64(w))
			}
		}, x)
	}
	return eachWord(to, func(out *output, dst []int64, args []*column.Vector) {
		for row := range dst {
			f := floatOf(args[0], row)
			if to.Kind == column.Float32 {
				if isFinite(f) && math.Abs(f) > math.MaxFloat32 {
					out.fail(row, errRange)
				}
				f = float64(float32(f))
			}
			dst[row] = floatWord(f)
		}
	}, x)
}

func floatToExact(x term, to column.Type) term {
	return eachRow(to, func(out *column.Vector, args []*column.Vector, row int) error {
		f := args[0].Float(row)
		if to.Kind == column.Decimal {
			f = math.Round(f * math.Pow10(int(to.Scale)))
		}
		x, ok := column.Int128OfFloat(f)
		if !ok {
			return errRange
		}
		return appendExact(out, x)
	}, x)
}
