package expr

import (
	"bytes"

	"github.com/doris-etl/doris-etl/internal/column"
)

func nullLiteral(_ *binder, call *syntax, _ []term) term { return null(call, column.Type{}) }

func boolLiteral(_ *binder, call *syntax, _ []term) term {
	return word(call, boolType, column.BoolWord(call.function == "TRUE"))
}

func textLiteral(_ *binder, call *syntax, _ []term) term { return textConstant(call, call.literal) }

func textConstant(at *syntax, text string) term {
	value := &column.Vector{Type: stringType}
	value.AppendBytes([]byte(text))
	return constant(at, value)
}

func dateLiteral(b *binder, _ *syntax, args []term) term { return b.cast(args[0], dateType) }

func timestampLiteral(b *binder, call *syntax, args []term) term { return b.time(call, args[0]) }

// fractionDigits returns how many digits of a second the text of a time has.
func fractionDigits(text []byte) uint8 {
	_, fraction, _ := bytes.Cut(text, []byte("."))
	return uint8(min(countDigits(fraction), microDigits))
}

func numberLiteral(b *binder, call *syntax, _ []term) term {
	x, ok := numberConstant(call, []byte(call.literal))
	if !ok {
		return b.fail(call, "this number is too large")
	}
	return x
}

// numberConstant reads a number as Doris does: as the narrowest integer that holds
// it, or else as a decimal of just its digits, or else as a DOUBLE.
func numberConstant(at *syntax, text []byte) (term, bool) {
	n, ok := splitNumber(text)
	if !ok {
		return term{}, false
	}
	scale := max(len(n.fraction)-n.exponent, 0)
	unscaled, ok := n.scaled(scale, false)
	if !ok || scale > column.MaxDigits {
		f, err := parseFloat(text, 64)
		return word(at, doubleType, floatWord(f)), err == nil && !n.integer
	}
	for kind := column.Int8; n.integer && kind <= column.Uint64; kind++ {
		if value := (&column.Vector{Type: column.Type{Kind: kind}}); appendExact(value, unscaled) == nil {
			return constant(at, value), true
		}
	}
	precision := max(scale, 1)
	for !unscaled.HasAtMost(precision) {
		precision++
	}
	value := &column.Vector{Type: decimalType(precision, scale)}
	value.AppendUnscaled(unscaled)
	return constant(at, value), true
}
