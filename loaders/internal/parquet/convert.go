package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/calendar"
	"github.com/doris-etl/doris-etl/simd"
)

// conversion turns stored values into those of a column type. Its steps run in
// order, and most types need none.
type conversion struct {
	storage
	// translate appends row i of src to dst, for a type with a different form.
	translate func(dst, src *column.Vector, i int) error
	// adjust checks or changes words in place.
	adjust func(words []int64) error
	julian bool
}

// convert returns the values of stored as type t: in stored itself, or in scratch.
func (c *conversion) convert(stored, scratch *column.Vector, t column.Type) (*column.Vector, error) {
	v := stored
	if c.translate != nil {
		v = scratch
		v.Reset(t)
		for i := range stored.Len() {
			if err := c.translate(v, stored, i); err != nil {
				return nil, err
			}
		}
	}
	v.Type = t
	if c.adjust != nil {
		if err := c.adjust(v.Words); err != nil {
			return nil, err
		}
	}
	if c.julian && t.Kind == column.Date {
		calendar.RebaseDays(v.Words)
	} else if c.julian {
		calendar.RebaseMicros(v.Words)
	}
	return v, nil
}

// outside returns a value that is not between least and most, if there is one.
func outside(words []int64, least, most int64) (int64, bool) {
	lo, hi := simd.MinMax(words)
	if lo < least {
		return lo, true
	}
	return hi, hi > most
}

func within(least, most int64) func([]int64) error {
	return func(words []int64) error {
		if w, ok := outside(words, least, most); ok {
			return fmt.Errorf("the value %d is outside its type's range, %d to %d", w, least, most)
		}
		return nil
	}
}

func asUint32(words []int64) error {
	for i := range words {
		words[i] &= math.MaxUint32
	}
	return nil
}

func millisToMicros(words []int64) error {
	if w, ok := outside(words, math.MinInt64/1000, math.MaxInt64/1000); ok {
		return fmt.Errorf("the timestamp of %d milliseconds overflows microseconds", w)
	}
	for i := range words {
		words[i] *= 1000
	}
	return nil
}

func nanosToMicros(words []int64) error {
	for i, nanos := range words {
		words[i] = floorMicros(nanos)
	}
	return nil
}

func floorMicros(nanos int64) int64 { return nanos/1000 + nanos%1000>>63 }

func refuseValue(_, _ *column.Vector, _ int) error {
	return errors.New("a column of the NULL type holds a value")
}

// translateInt96 reads Impala's timestamp: nanoseconds of the day in 8 bytes,
// then the Julian day number in 4.
func translateInt96(dst, src *column.Vector, i int) error {
	const (
		epochDay = 2_440_588
		// maxDays leaves room for any number of nanoseconds.
		maxDays = (math.MaxInt64 - math.MaxInt64/1000) / column.MicrosPerDay
	)
	b := src.Bytes(i)
	days := int64(int32(binary.LittleEndian.Uint32(b[8:]))) - epochDay
	if days <= -maxDays || days >= maxDays {
		return fmt.Errorf("the timestamp %d days from 1970 overflows microseconds", days)
	}
	dst.AppendWord(days*column.MicrosPerDay + floorMicros(int64(binary.LittleEndian.Uint64(b))))
	return nil
}

// translateDecimal reads big-endian two's complement of any length.
func translateDecimal(dst, src *column.Vector, i int) error {
	b := src.Bytes(i)
	if len(b) == 0 {
		return errors.New("a decimal has no bytes")
	}
	for len(b) > column.Int128Size && int8(b[0]) == int8(b[1])>>7 {
		b = b[1:] // it only extends the sign
	}
	if len(b) <= column.Int128Size {
		var wide [column.Int128Size]byte
		column.Int128Of(int64(int8(b[0]) >> 7)).Append(wide[:0])
		copy(wide[len(wide)-len(b):], b)
		if dst.AppendUnscaled(column.ReadInt128(wide[:])) {
			return nil
		}
	}
	return fmt.Errorf("a value has too many digits for %s", dst.Type)
}

// translateFloat16 reads a sign bit, 5 bits of exponent and 10 of fraction.
func translateFloat16(dst, src *column.Vector, i int) error {
	half := binary.LittleEndian.Uint16(src.Bytes(i))
	var f float64
	switch exponent, fraction := int(half>>10&31), float64(half&1023); {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 31:
		f = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	dst.AppendWord(int64(math.Float64bits(f) | uint64(half>>15)<<63))
	return nil
}

func translateUUID(dst, src *column.Vector, i int) error {
	b, text := src.Bytes(i), dst.Data
	for _, n := range [...]int{4, 2, 2, 2} {
		text, b = append(hex.AppendEncode(text, b[:n]), '-'), b[n:]
	}
	dst.EndBytes(hex.AppendEncode(text, b))
	return nil
}

// translateTime writes a time of day as text, since Doris has no such column.
func translateTime(unit time.Duration) func(dst, src *column.Vector, i int) error {
	layout := "15:04:05.000000"
	if unit == time.Millisecond {
		layout = "15:04:05.000"
	}
	return func(dst, src *column.Vector, i int) error {
		const day = 24 * time.Hour
		switch ticks := time.Duration(src.Words[i]); {
		case ticks < 0 || ticks > day/unit:
			return fmt.Errorf("the time of day %d is outside a day", src.Words[i])
		case ticks*unit == day: // as PostgreSQL and DuckDB allow
			dst.AppendBytes([]byte("24:00:00.000000")[:len(layout)])
		default:
			dst.EndBytes(time.Time{}.Add(ticks*unit).AppendFormat(dst.Data, layout))
		}
		return nil
	}
}
