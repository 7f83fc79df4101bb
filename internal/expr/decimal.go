package expr

import (
	"math/big"

	"github.com/doris-etl/doris-etl/internal/column"
)

// divisionDigits is how many more digits after the point a quotient has than its dividend.
const divisionDigits = 4

// decimalArithmetic gives Doris's types. It serves unsigned integers too, which
// Doris holds in a LARGEINT.
func (b *binder) decimalArithmetic(operator string, x, y term) term {
	wholeX, scaleX := digitsOf(x.typ)
	wholeY, scaleY := digitsOf(y.typ)
	var t column.Type
	drop := 0 // digits of a product
	switch operator {
	case "*":
		t = cappedDecimal(wholeX+wholeY, scaleX+scaleY)
		drop = scaleX + scaleY - int(t.Scale)
	case "/":
		dividend := cappedDecimal(wholeX+scaleY+divisionDigits, scaleX)
		dividend.Scale = min(dividend.Precision, dividend.Scale+uint8(scaleY)+divisionDigits)
		x, t = b.cast(x, dividend), decimalType(int(dividend.Precision), int(dividend.Scale)-scaleY)
	case "DIV":
		t = decimalType(max(wholeX, wholeY), 0)
	default:
		whole, scale := max(wholeX, wholeY), max(scaleX, scaleY)
		precision := whole + scale
		if operator != "%" {
			precision++ // for a carry
		}
		if t = decimalType(precision, scale); precision > column.MaxDigits {
			t = decimalType(column.MaxDigits, column.MaxDigits-whole)
		}
		x, y = b.withScale(x, t), b.withScale(y, t)
	}
	switch { // t has digits for any result of signed words
	case !isSignedWord(x.typ) || !isSignedWord(y.typ):
	case !t.IsBytes():
		return integerArithmetic(operator, t, x, y)
	case operator == "*":
		return apply(t, wideProducts, x, y)
	}
	return eachRow(t, func(out *column.Vector, args []*column.Vector, row int) error {
		x, y, ok := args[0].Unscaled(row), args[1].Unscaled(row), true
		switch {
		case operator == "+":
			x = x.Add(y) // if this wraps, it still has too many digits
		case operator == "-":
			x = x.Add(y.Neg())
		case operator == "*":
			x, ok = multiply(x, y, drop)
		case y == column.Int128{}:
			out.AppendNull()
			return nil
		case operator == "%":
			_, x = x.QuoRem(y)
		default:
			x, _ = x.QuoRem(y)
		}
		if !ok || !out.AppendUnscaled(x) {
			return errOverflow
		}
		return nil
	}, x, y)
}

func isSignedWord(t column.Type) bool { return !t.IsBytes() && t.Kind != column.Uint64 }

// wideProducts multiplies signed words into long decimals, as a price times a count needs.
func wideProducts(out *output, args []*column.Vector) {
	xs, ys := args[0].Words, args[1].Words[:len(args[0].Words)]
	data, spans := column.Resize(out.Data, column.Int128Size*len(xs))[:0], column.Resize(out.Spans, len(xs))
	for row, x := range xs {
		spans[row] = column.Span{Start: uint32(len(data)), End: uint32(len(data) + column.Int128Size)}
		data = column.Product(x, ys[row]).Append(data)
	}
	out.Data, out.Spans = data, spans
	out.inheritNulls(args)
	for row, null := range out.Nulls {
		if null {
			spans[row] = column.Span{}
		}
	}
}

// withScale casts x to t, unless its unscaled values are the same in both.
func (b *binder) withScale(x term, t column.Type) term {
	if x.typ.Scale == t.Scale {
		return x
	}
	return b.cast(x, t)
}

// cappedDecimal gives up digits after the point, but not the first few, to stay within 38.
func cappedDecimal(whole, scale int) column.Type {
	switch {
	case whole+scale <= column.MaxDigits:
		return decimalType(whole+scale, scale)
	case whole <= column.MaxDigits-keptScale:
		return decimalType(column.MaxDigits, column.MaxDigits-whole)
	}
	return decimalType(column.MaxDigits, min(scale, keptScale))
}

// rescale returns x times 10^shift, cut or else rounded half away from zero, and
// whether an Int128 holds that.
func rescale(x column.Int128, shift int, round bool) (column.Int128, bool) {
	switch {
	case shift == 0 || x == column.Int128{}:
		return x, true
	case shift > column.MaxDigits:
		return x, false
	case shift > 0:
		return x.Mul(column.PowerOfTen(shift))
	}
	unit := column.PowerOfTen(-shift)
	quotient, rest := x.QuoRem(unit)
	if rest = rest.Abs(); round && rest.Compare(unit.Add(rest.Neg())) >= 0 {
		quotient = quotient.Add(column.Int128Of(x.Hi>>63 | 1))
	}
	return quotient, true
}

// multiply returns the product without its last digits, rounded half away from zero.
func multiply(x, y column.Int128, drop int) (column.Int128, bool) {
	switch product, ok := x.Mul(y); {
	case drop == 0:
		return product, ok
	case ok && drop <= column.MaxDigits:
		return rescale(product, -drop, true)
	}
	product := new(big.Int).Mul(x.Big(), y.Big())
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(drop)), nil)
	half := new(big.Int).Mul(new(big.Int).Rsh(unit, 1), big.NewInt(int64(product.Sign())))
	return column.Int128OfBig(product.Quo(product.Add(product, half), unit))
}
