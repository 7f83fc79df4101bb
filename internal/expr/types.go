package expr

import (
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	microDigits = 6
	// keptScale is how many digits after the point Doris keeps when a decimal would
	// need more than 38 in all.
	keptScale = 6
)

var (
	boolType    = column.Type{Kind: column.Bool}
	tinyintType = column.Type{Kind: column.Int8}
	intType     = column.Type{Kind: column.Int32}
	bigintType  = column.Type{Kind: column.Int64}
	idType      = column.Type{Kind: column.Uint64}
	doubleType  = column.Type{Kind: column.Float64}
	dateType    = column.Type{Kind: column.Date}
	secondsType = column.Type{Kind: column.DateTime}
	microsType  = column.Type{Kind: column.DateTime, Scale: microDigits}
	stringType  = column.Type{Kind: column.String}
	bitmapType  = column.Type{Kind: column.Bitmap}
	hllType     = column.Type{Kind: column.HLL}
)

func decimalType(precision, scale int) column.Type {
	return column.Type{Kind: column.Decimal, Precision: uint8(precision), Scale: uint8(scale)}
}

// isNumber is true of booleans too, which count as 0 and 1.
func isNumber(t column.Type) bool { return column.Bool <= t.Kind && t.Kind <= column.Decimal }

func isTime(t column.Type) bool { return t.Kind == column.Date || t.Kind == column.DateTime }

// digitsOf returns the digits before and after the point with which Doris takes an
// integer, or a decimal, as a decimal.
func digitsOf(t column.Type) (whole, scale int) {
	if t.Kind == column.Decimal {
		return int(t.Precision - t.Scale), int(t.Scale)
	}
	return [...]int{column.Bool: 1, column.Int8: 3, column.Int16: 5, column.Int32: 10, column.Int64: 20, column.Uint64: 20}[t.Kind], 0
}

// wordRange returns the signed words that are valid in an integer or a short decimal.
func wordRange(t column.Type) (least, most int64) {
	switch t.Kind {
	case column.Uint64:
		return 0, math.MaxInt64
	case column.Decimal:
		most = int64(column.PowerOfTen(int(t.Precision)).Lo) - 1
		return -most, most
	}
	most = 1<<(8<<(t.Kind-column.Int8)-1) - 1
	return -most - 1, most
}

// commonType returns the type to which Doris casts two values, to compare them or
// else to choose between them. Unlike Doris, it does not mix numbers with times.
func commonType(a, b column.Type, comparing bool) (column.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a == b || a.Kind == column.Null:
		return b, !comparing || !b.IsSketch()
	case b.IsSketch():
		return b, !comparing && a.Kind == column.Binary
	case b.IsText() && (a.IsText() || !comparing):
		return stringType, true
	case b.IsText():
		return textComparedWith(a), true
	case isTime(a):
		return column.Type{Kind: column.DateTime, Scale: max(a.Scale, b.Scale)}, true
	case isTime(b):
		return b, false
	case b.Kind == column.Float32 && a.Kind <= column.Int16:
		return b, true
	case a.IsFloat() || b.IsFloat():
		return doubleType, true
	case b.Kind <= column.Int64 || a.Kind == column.Bool && b.Kind == column.Uint64:
		return b, true
	}
	wholeA, scaleA := digitsOf(a)
	wholeB, scaleB := digitsOf(b)
	whole, scale := max(wholeA, wholeB), max(scaleA, scaleB)
	if whole+scale > column.MaxDigits {
		return decimalType(column.MaxDigits, max(min(scale, keptScale), column.MaxDigits-whole)), true
	}
	return decimalType(whole+scale, scale), true
}

func textComparedWith(t column.Type) column.Type {
	switch {
	case isTime(t):
		return microsType
	case t.IsFloat():
		return doubleType
	case t.Kind == column.Bool:
		return t
	}
	return decimalType(column.MaxDigits, keptScale)
}

// unify casts values to their common type.
func (b *binder) unify(values []term, comparing bool) []term {
	unified := make([]term, len(values))
	guide := values[0]
	for _, x := range values {
		if x.value == nil {
			guide = x
			break
		}
	}
	t, from := column.Type{}, values[0]
	for i, x := range values {
		x = b.suit(x, guide.typ, comparing)
		common, ok := commonType(t, x.typ, comparing)
		switch {
		case ok:
		case comparing && x.typ.IsSketch():
			b.fail(x.at, "%s is %s, which cannot be compared", x.at.name(), x.typ)
		default:
			b.fail(x.at, "%s is %s, but %s is %s; cast one of them", from.at.name(), from.typ, x.at.name(), x.typ)
		}
		if unified[i] = x; ok && common != t {
			t, from = common, x
		}
	}
	for i, x := range unified {
		unified[i] = b.cast(x, t)
	}
	return unified
}

// suit reads a constant as a value of the kind that it stands beside, if it is one.
func (b *binder) suit(x term, other column.Type, comparing bool) term {
	switch {
	case x.value == nil || x.value.IsNull(0):
		return x
	case comparing && isTime(other) && (x.typ.IsText() || x.typ.IsInteger()):
		x = b.cast(x, microsType)
		if other.Kind == column.Date && b.err == nil && x.value.Words[0]%column.MicrosPerDay == 0 {
			return word(x.at, dateType, x.value.Words[0]/column.MicrosPerDay)
		}
	case comparing && x.typ.IsText() && other.Kind == column.Float32:
		return b.cast(x, other)
	case comparing && x.typ.IsText() && isNumber(other) && other.Kind != column.Bool:
		if number, ok := numberConstant(x.at, x.value.Bytes(0)); ok {
			return b.suit(number, other, comparing)
		}
	case other.Kind == column.Uint64 && x.typ.IsInteger() && x.value.Words[0] >= 0:
		return word(x.at, other, x.value.Words[0])
	}
	return x
}
