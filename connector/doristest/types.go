package doristest

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// A value is held in an interface, and is never changed once made:
//
//	nil        NULL
//	int64      BOOLEAN, the integers and DECIMAL, if the number fits
//	*big.Rat   those of them that do not
//	float64    FLOAT and DOUBLE
//	time.Time  DATE and DATETIME
//	string     CHAR, VARCHAR and STRING
//	*bitmap    BITMAP
//	*hll       HLL
type value = any

type kind string

const (
	kindNull     kind = "null" // of the literal NULL
	kindBoolean  kind = "boolean"
	kindTinyInt  kind = "tinyint"
	kindSmallInt kind = "smallint"
	kindInt      kind = "int"
	kindBigInt   kind = "bigint"
	kindLargeInt kind = "largeint"
	kindDecimal  kind = "decimal"
	kindFloat    kind = "float"
	kindDouble   kind = "double"
	kindDate     kind = "date"
	kindDateTime kind = "datetime"
	kindChar     kind = "char"
	kindVarchar  kind = "varchar"
	kindString   kind = "text"
	kindBitmap   kind = "bitmap"
	kindHLL      kind = "hll"
)

const (
	maxChar      = 255
	maxVarchar   = 65533
	maxPrecision = 38
	maxTimeScale = 6
	maxNumeral   = 400 // characters; a DOUBLE written in full has fewer
)

type dataType struct {
	kind  kind
	size  int // bytes of CHAR or VARCHAR; digits of DECIMAL
	scale int // digits after the point of DECIMAL or DATETIME
}

var (
	booleanType = dataType{kind: kindBoolean}
	bigIntType  = dataType{kind: kindBigInt}
	doubleType  = dataType{kind: kindDouble}
	stringType  = dataType{kind: kindString}
	bitmapType  = dataType{kind: kindBitmap}
	hllType     = dataType{kind: kindHLL}
)

// bits returns the width of an integer type, or 0.
func (t dataType) bits() int {
	switch t.kind {
	case kindTinyInt:
		return 8
	case kindSmallInt:
		return 16
	case kindInt:
		return 32
	case kindBigInt:
		return 64
	case kindLargeInt:
		return 128
	}
	return 0
}

func (t dataType) isExact() bool {
	return t.bits() > 0 || t.kind == kindDecimal || t.kind == kindBoolean
}
func (t dataType) isFloat() bool  { return t.kind == kindFloat || t.kind == kindDouble }
func (t dataType) isNumber() bool { return t.isExact() || t.isFloat() }
func (t dataType) isTime() bool   { return t.kind == kindDate || t.kind == kindDateTime }
func (t dataType) isSketch() bool { return t.kind == kindBitmap || t.kind == kindHLL }
func (t dataType) isText() bool {
	return t.kind == kindChar || t.kind == kindVarchar || t.kind == kindString
}

// String returns the type as DESC shows it.
func (t dataType) String() string {
	switch {
	case t.kind == kindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.size, t.scale)
	case t.size+t.scale > 0:
		return fmt.Sprintf("%s(%d)", t.kind, t.size+t.scale)
	}
	return string(t.kind)
}

// format returns a value of this type, not NULL and no sketch, as text.
func (t dataType) format(v value) string {
	switch v := v.(type) {
	case int64:
		if t.scale > 0 {
			return rational(v).FloatString(t.scale)
		}
		return strconv.FormatInt(v, 10)
	case *big.Rat:
		return v.FloatString(t.scale)
	case float64:
		return formatFloat(v, t.floatBits())
	case time.Time:
		if t.kind == kindDate {
			return v.Format(time.DateOnly)
		}
		return v.Format(time.DateTime + strings.TrimSuffix("."+strings.Repeat("0", t.scale), "."))
	}
	return v.(string)
}

func (t dataType) floatBits() int {
	if t.kind == kindFloat {
		return 32
	}
	return 64
}

func formatFloat(f float64, bits int) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0):
		return strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, bits), "+") + "inity"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, bits)
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

// takes reports whether values of another type can be converted to t.
func (t dataType) takes(from dataType) bool {
	return from.kind == kindNull || from.kind == t.kind || !t.isSketch() && !from.isSketch()
}

// convert casts v to t. The result is NULL if v is no such value or is out of
// range, and exact is false if digits were dropped. Text is left at its length.
func (t dataType) convert(v value, from dataType) (out value, exact bool) {
	if v == nil || t.isSketch() || t == from && !t.isExact() || t == doubleType && from.isFloat() || t.isText() && from.isText() {
		return v, true
	}
	if at, ok := v.(time.Time); ok && t.isTime() {
		return t.fitTime(at)
	}
	if t.isExact() && from.isExact() {
		return t.fitNumber(v)
	}
	text := from.format(v)
	if t.isText() {
		return text, true
	}
	text = strings.TrimSpace(text)
	switch {
	case t.isFloat():
		if f, err := strconv.ParseFloat(text, t.floatBits()); err == nil && !strings.ContainsAny(text, "xX_") {
			return f, true
		}
	case t.isTime():
		if at, ok := parseTime(text); ok {
			return t.fitTime(at)
		}
	case t.kind == kindBoolean && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		return truth(strings.EqualFold(text, "true")), true
	default:
		if r, ok := parseNumber(text); ok {
			return t.fitNumber(r)
		}
	}
	return nil, true
}

// tick returns the precision of a DATETIME.
func (t dataType) tick() time.Duration { return time.Duration(math.Pow10(9 - t.scale)) }

func (t dataType) fitTime(at time.Time) (out value, exact bool) {
	fitted := at.Truncate(24 * time.Hour)
	if t.kind == kindDateTime {
		fitted = at.Round(t.tick())
	}
	if fitted.Year() > 9999 {
		return nil, true
	}
	return fitted, fitted.Equal(at)
}

func (t dataType) fitNumber(v value) (out value, exact bool) {
	if n, ok := v.(int64); ok && t.bits() > 0 && max(n, ^n)>>(t.bits()-1) == 0 {
		return v, true
	}
	r := rational(v)
	fitted := r
	switch t.kind {
	case kindBoolean:
		fitted = rational(truth(r.Sign() != 0))
	case kindDecimal:
		text := r.FloatString(t.scale)
		if whole, _, _ := strings.Cut(strings.TrimLeft(text, "-0"), "."); len(whole) > t.size-t.scale {
			return nil, true
		}
		fitted, _ = new(big.Rat).SetString(text)
	default:
		if !r.IsInt() {
			fitted = new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom()))
		}
		n := fitted.Num()
		if n.Sign() < 0 {
			n = new(big.Int).Not(n)
		}
		if n.BitLen() >= t.bits() {
			return nil, true
		}
	}
	return exactValue(fitted), fitted == r || fitted.Cmp(r) == 0
}

const digits = "0123456789"

// parseNumber reads a decimal numeral. It is narrower than big.Rat's own
// syntax, which has fractions, other bases and exponents of any size.
func parseNumber(text string) (value, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if len(text) > maxNumeral || len(strings.TrimLeft(exponent, "+-")) > 3 || !consistsOf(text, digits+"+-.eE") {
		return nil, false
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, false
	}
	return exactValue(r), true
}

func parseTime(text string) (time.Time, bool) {
	layout := time.DateTime // a fraction may follow
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	at, err := time.Parse(layout, text)
	return at, err == nil
}

func integer[T int | int64 | uint64](n T) value { return int64(n) }

func rational(v value) *big.Rat {
	if n, ok := v.(int64); ok {
		return new(big.Rat).SetInt64(n)
	}
	return v.(*big.Rat)
}

// exactValue returns a number in the one form that a value may have it.
func exactValue(r *big.Rat) value {
	if r.IsInt() && r.Num().IsInt64() {
		return r.Num().Int64()
	}
	return r
}

func truth(b bool) value {
	if b {
		return integer(1)
	}
	return integer(0)
}

func isTrue(v value) bool { return v != nil && v != integer(0) }

// compare orders two exact numbers, or two values held in the same Go type, NULL first.
func compare(a, b value) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	switch a := a.(type) {
	case int64:
		if b, ok := b.(int64); ok {
			return cmp.Compare(a, b)
		}
		return rational(a).Cmp(rational(b))
	case *big.Rat:
		return a.Cmp(rational(b))
	case float64:
		return cmp.Compare(a, b.(float64))
	case time.Time:
		return a.Compare(b.(time.Time))
	}
	return strings.Compare(a.(string), b.(string))
}

// appendKey appends bytes that two rows of the same types share only if they are
// equal. A sketch is represented by a summary.
func appendKey(key []byte, row []value) []byte {
	for _, v := range row {
		switch v := v.(type) {
		case nil:
			key = append(key, 0)
		case int64:
			key = le.AppendUint64(append(key, 1), uint64(v))
		case time.Time:
			key = le.AppendUint64(append(key, 2), uint64(v.UnixMicro()))
		case string:
			key = appendText(append(key, 3), v)
		case *bitmap:
			key = appendSummary(append(key, 4), v)
		case *hll:
			key = v.appendSummary(append(key, 5))
		default:
			key = appendText(append(key, 6), fmt.Sprint(v))
		}
	}
	return key
}
