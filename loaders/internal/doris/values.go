package doris

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
)

// conversion returns a row of a flat vector, which is not NULL, as the connector
// takes it, or an error if Doris would not store exactly that value. The error
// goes on from the value: "is out of range". The result may lie in the buffers.
type conversion func(b *buffers, v *column.Vector, row int) ([]byte, error)

// buffers is one encoder's memory.
type buffers struct {
	value, decoded []byte
	ends           column.Vector
	bitmap         dorisformat.BitmapBuilder
	hll            dorisformat.HLL
}

func (b *buffers) text(v *column.Vector, row int) []byte {
	if v.Type.IsText() {
		return v.Bytes(row)
	}
	b.value = v.AppendText(b.value[:0], row)
	return b.value
}

var errRounded = errors.New("would be rounded")

// conversionOf returns nil if values of one type do not belong in the other.
func conversionOf(from column.Type, to connector.Type) conversion {
	isWhole := from.IsInteger() || from.Kind == column.Bool
	isExact := isWhole || from.Kind == column.Decimal
	limits, toInteger := integerLimits[to.Name]
	switch {
	case from.Kind == column.Null: // has no values
		return toText(to)
	case toInteger && isExact:
		return toNumber(limits, 0)
	case to.Name == "DECIMAL" && isExact:
		nines := "0"
		if to.Size > to.Scale {
			nines = strings.Repeat("9", to.Size-to.Scale)
		}
		return toNumber(wholeLimits{nines, nines}, to.Scale)
	case (to.Name == "FLOAT" || to.Name == "DOUBLE") && (isWhole || from.IsFloat()):
		return toFloat(to.Name == "FLOAT")
	case to.Name == "DATE" && from.Kind == column.Date,
		to.Name == "DATETIME" && (from.Kind == column.Date || from.Kind == column.DateTime):
		return toTime(to.Scale)
	case (to.Name == "CHAR" || to.Name == "VARCHAR" || to.Name == "STRING") && !from.IsSketch():
		return toText(to)
	case to.Name == "BITMAP" && from.Kind == column.Bitmap, to.Name == "HLL" && from.Kind == column.HLL:
		return func(_ *buffers, v *column.Vector, row int) ([]byte, error) { return v.Bytes(row), nil }
	case isSketch(to) && from.IsText():
		return toSketch(to.Name)
	}
	return nil
}

// texts returns the values of a flat vector as the connector takes them: v itself,
// or scratch. Its error goes on from the column's name.
func (b *binding) texts(buffers *buffers, v, scratch *column.Vector) (*column.Vector, error) {
	if b.notNull && slices.Contains(v.Nulls, true) {
		return nil, errors.New("is NOT NULL, but a row has NULL for it; drop such rows with --where, or fill them with ifnull()")
	}
	switch {
	case !b.takesAll(buffers, v):
	case v.Type.IsBytes():
		return v, nil
	default:
		cells.Format(scratch, v)
		return scratch, nil
	}
	scratch.Reset(column.Type{Kind: column.String})
	for row := range v.Len() {
		if v.IsNull(row) {
			scratch.AppendNull()
			continue
		}
		value, err := b.convert(buffers, v, row)
		if err != nil {
			return nil, fmt.Errorf("is %s, but %s %w", b.to.Type, showText(v.Type, v.AppendText([]byte{}, row)), err)
		}
		scratch.AppendBytes(value)
	}
	return scratch, nil
}

// takesAll tells quickly, for the common types, that the conversion would pass
// the text of every value as it is.
func (b *binding) takesAll(buffers *buffers, v *column.Vector) bool {
	from, to := v.Type, b.to.Type
	_, toInteger := integerLimits[to.Name]
	switch {
	case v.Len() == 0:
		return false
	case from.IsSketch():
		return true
	case from.IsText():
		return to.Name == "STRING" || to.Name == "VARCHAR" && (to.Size == connector.Unknown || longest(v) <= to.Size)
	case from.Kind == column.DateTime && to.Name == "DATETIME" && int(from.Scale) <= max(to.Scale, 0),
		from.Kind == column.Date && to.Name == "DATE",
		from.Kind != column.Null && from.Kind <= column.Int64 && toInteger:
		// These are limited by a range alone.
		low, high := v.Words[0], v.Words[0]
		for _, word := range v.Words {
			low, high = min(low, word), max(high, word)
		}
		buffers.ends.Type, buffers.ends.Words = from, append(buffers.ends.Words[:0], low, high)
		_, tooLow := b.convert(buffers, &buffers.ends, 0)
		_, tooHigh := b.convert(buffers, &buffers.ends, 1)
		return tooLow == nil && tooHigh == nil
	}
	return false
}

func longest(v *column.Vector) int {
	var size uint32
	for _, span := range v.Spans {
		size = max(size, span.End-span.Start)
	}
	return int(size)
}

// wholeLimits are the greatest digits before the point, of negative numbers and
// of the others. As text they serve every width of integer and decimal.
type wholeLimits struct{ negative, positive string }

var integerLimits = map[string]wholeLimits{
	"BOOLEAN":  {"0", "1"},
	"TINYINT":  {"128", "127"},
	"SMALLINT": {"32768", "32767"},
	"INT":      {"2147483648", "2147483647"},
	"BIGINT":   {"9223372036854775808", "9223372036854775807"},
	"LARGEINT": {"170141183460469231731687303715884105728", "170141183460469231731687303715884105727"},
}

func toNumber(limits wholeLimits, scale int) conversion {
	return func(b *buffers, v *column.Vector, row int) ([]byte, error) {
		text := b.text(v, row)
		whole := text
		if v.Type.Scale > 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
			var fraction []byte
			if whole, fraction, _ = bytes.Cut(text, []byte(".")); len(fraction) > scale {
				return nil, errRounded
			}
		}
		limit := limits.positive
		if whole[0] == '-' {
			whole, limit = whole[1:], limits.negative
		}
		if len(whole) > len(limit) || len(whole) == len(limit) && string(whole) > limit {
			return nil, errors.New("is out of range")
		}
		return text, nil
	}
}

func toFloat(single bool) conversion {
	significantBits := 53
	if single {
		significantBits = 24
	}
	return func(b *buffers, v *column.Vector, row int) ([]byte, error) {
		if !v.Type.IsFloat() {
			x := v.Unscaled(row)
			magnitude := x.Lo
			if x.Hi < 0 {
				magnitude = -magnitude
			}
			if bits.Len64(magnitude)-bits.TrailingZeros64(magnitude) > significantBits {
				return nil, errRounded
			}
			return b.text(v, row), nil
		}
		switch f := v.Float(row); {
		case math.IsNaN(f) || math.IsInf(f, 0):
			return nil, errors.New("is not a finite number")
		case single && float64(float32(f)) != f:
			return nil, errRounded
		default: // a FLOAT's own shortest digits would make another DOUBLE
			b.value = strconv.AppendFloat(b.value[:0], f, 'g', -1, 64)
			return b.value, nil
		}
	}
}

// Doris's calendar, in days since 1970-01-01.
const (
	firstDay = -719528 // 0000-01-01
	lastDay  = 2932896 // 9999-12-31
)

func toTime(scale int) conversion {
	step, errFraction := int64(math.Pow10(6-max(scale, 0))), errRounded
	if scale == connector.Unknown {
		errFraction = errors.New("may be rounded: only over MySQL does Doris tell how many digits of a second it keeps, so add --mysql")
	}
	return func(b *buffers, v *column.Vector, row int) ([]byte, error) {
		t, first, last := v.Words[row], int64(firstDay), int64(lastDay)
		if v.Type.Kind == column.DateTime {
			first, last = firstDay*column.MicrosPerDay, (lastDay+1)*column.MicrosPerDay-1
			if t%step != 0 {
				return nil, errFraction
			}
		}
		if t < first || t > last {
			return nil, errors.New("is outside the years 0000 to 9999")
		}
		return b.text(v, row), nil
	}
}

func toText(to connector.Type) conversion {
	isPadded := to.Name == "CHAR"
	return func(b *buffers, v *column.Vector, row int) ([]byte, error) {
		text := b.text(v, row)
		switch {
		case to.Size > 0 && len(text) > to.Size:
			return nil, fmt.Errorf("takes %d bytes", len(text))
		case isPadded && bytes.IndexByte(text, 0) >= 0:
			return nil, errors.New("has a zero byte, which ends a CHAR")
		}
		return text, nil
	}
}

// toSketch reads BINARY as Doris's bytes and STRING as their base64. It writes
// the value anew, so that Doris gets nothing but a form that every release reads.
func toSketch(name string) conversion {
	return func(b *buffers, v *column.Vector, row int) (value []byte, err error) {
		if value = v.Bytes(row); v.Type.Kind == column.String {
			if b.decoded, err = dorisformat.AppendFromBase64(b.decoded[:0], value); err != nil {
				return nil, fmt.Errorf("is not one in base64: %w", err)
			}
			value = b.decoded
		}
		if value, err = b.canonical(name, value); err != nil {
			return nil, fmt.Errorf("is not one: %w", err)
		}
		return value, nil
	}
}

// canonical checks a sketch, whose type is "BITMAP" or "HLL", and writes it anew.
func (b *buffers) canonical(name string, value []byte) ([]byte, error) {
	var sketch interface {
		Reset()
		Union(value []byte) error
		AppendTo(dst []byte) []byte
	} = &b.bitmap
	if name == "HLL" {
		sketch = &b.hll
	}
	sketch.Reset()
	err := sketch.Union(value)
	b.value = sketch.AppendTo(b.value[:0])
	return b.value, err
}

// showText returns a value for a message, given its text or nil for NULL.
func showText(t column.Type, text []byte) string {
	const most = 60
	switch {
	case text == nil:
		return "NULL"
	case t.Kind == column.Bitmap:
		return fmt.Sprintf("bitmap(%d)", bitmapCount(text))
	case t.Kind == column.HLL:
		return fmt.Sprintf("hll(%d)", hllEstimate(text))
	case !t.IsText():
		return string(text)
	case len(text) > most:
		return fmt.Sprintf("%q...", text[:most])
	}
	return fmt.Sprintf("%q", text)
}
