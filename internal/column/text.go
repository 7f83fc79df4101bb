package column

import (
	"math"
	"strconv"
	"time"
)

// Units of DateTime and Instant values.
const (
	MicrosPerSecond = 1_000_000
	SecondsPerDay   = 86_400
	MicrosPerDay    = SecondsPerDay * MicrosPerSecond
)

// AppendText appends row i of a flat vector, which is not NULL, as Doris casts
// it to a string. Byte strings and sketches are appended as they are, an Instant
// as the time in UTC, and a float with the fewest digits that read back to it.
func (v *Vector) AppendText(dst []byte, i int) []byte {
	switch v.Type.Kind {
	case Uint64:
		return strconv.AppendUint(dst, uint64(v.Words[i]), 10)
	case Float32:
		return appendFloat(dst, v.Float(i), 32)
	case Float64:
		return appendFloat(dst, v.Float(i), 64)
	case Decimal:
		return appendDecimal(dst, v.Unscaled(i), int(v.Type.Scale))
	case Date:
		return appendDate(dst, time.Unix(v.Words[i]*SecondsPerDay, 0).UTC())
	case DateTime, Instant:
		return appendDateTime(dst, time.UnixMicro(v.Words[i]).UTC(), int(v.Type.Scale))
	case String, Binary, Bitmap, HLL:
		return append(dst, v.Bytes(i)...)
	}
	return strconv.AppendInt(dst, v.Words[i], 10)
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch magnitude := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0 || 1e-5 <= magnitude && magnitude < 1e16:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, bits)
}

func appendDecimal(dst []byte, unscaled Int128, scale int) []byte {
	var buffer [MaxDigits + 2]byte
	var digits []byte
	if small, ok := unscaled.Int64(); ok {
		digits = strconv.AppendInt(buffer[:0], small, 10)
	} else {
		digits = unscaled.Big().Append(buffer[:0], 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := max(len(digits)-scale, 0)
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst = append(dst, digits[:whole]...)
	if scale == 0 {
		return dst
	}
	dst = append(dst, '.')
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[whole:]...)
}

// appendDate and appendDateTime are several times as fast as [time.Time.AppendFormat].
func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.AppendFormat(dst, time.DateOnly)
	}
	dst = appendPair(appendPair(dst, year/100), year%100)
	dst = appendPair(append(dst, '-'), int(month))
	return appendPair(append(dst, '-'), day)
}

func appendDateTime(dst []byte, t time.Time, scale int) []byte {
	hour, minute, second := t.Clock()
	dst = appendPair(append(appendDate(dst, t), ' '), hour)
	dst = appendPair(append(dst, ':'), minute)
	dst = appendPair(append(dst, ':'), second)
	if scale == 0 {
		return dst
	}
	micros := t.Nanosecond() / 1000
	dst = appendPair(appendPair(appendPair(append(dst, '.'), micros/10000), micros/100%100), micros%100)
	return dst[:len(dst)-(6-scale)]
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }
