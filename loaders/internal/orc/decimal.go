package orc

import (
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/doris-etl/doris-etl/internal/column"
)

// decimalReader joins two streams. DATA has each value's digits as a zigzag
// varint of up to 128 bits, and SECONDARY has its scale, which need not be the
// column's: Java drops trailing zeros, and Hive 0.11 columns have no scale.
type decimalReader struct {
	fixedSize
	data   *stream
	scales *lookahead[int64]
}

const maxVarintBytes = (128 + 6) / 7

func (r *decimalReader) read(v *column.Vector, n int) error {
	scales, err := r.scales.take(n)
	if err != nil {
		return err
	}
	data, err := r.data.Peek(n * maxVarintBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return streamData.blame(err)
	}
	rest, bound, isWide := data, powersOfTen[v.Type.Precision], v.Type.IsBytes()
	for _, scale := range scales {
		digits, negative, size := readDigits(rest)
		if size == 0 {
			return streamData.blame(errors.New("a decimal is cut short or longer than 128 bits"))
		}
		rest = rest[size:]
		digits, ok := digits.rescale(scale, int64(v.Type.Scale))
		if !ok || !digits.less(bound) {
			return fmt.Errorf("a value does not fit the type %s", v.Type)
		}
		if value := digits.signed(negative); isWide {
			v.EndBytes(value.Append(v.Data))
		} else {
			v.Words = append(v.Words, int64(value.Lo))
		}
	}
	_, err = r.data.Discard(len(data) - len(rest))
	return err
}

// magnitude is an unsigned 128-bit integer.
type magnitude struct{ hi, lo uint64 }

var powersOfTen = func() (powers [column.MaxDigits + 1]magnitude) {
	powers[0].lo = 1
	for i := range column.MaxDigits {
		powers[i+1], _ = powers[i].times(10)
	}
	return powers
}()

// readDigits reads a zigzag varint and returns its size, or 0 if there is none.
func readDigits(src []byte) (m magnitude, negative bool, size int) {
	for i, b := range src {
		if i == maxVarintBytes-1 && b > 3 {
			break
		}
		digit, shift := uint64(b&0x7f), uint(7*i)
		m.lo |= digit << shift
		m.hi |= digit>>(64-shift) | digit<<(shift-64) // a shift that wraps below zero gives 0
		if b < 0x80 {
			sign := m.lo & 1
			return magnitude{m.hi >> 1, m.hi<<63 | m.lo>>1}.plus(sign), sign == 1, i + 1
		}
	}
	return m, false, 0
}

// rescale moves the decimal point. Like Hive, it rounds halves away from zero.
func (m magnitude) rescale(from, to int64) (_ magnitude, ok bool) {
	switch {
	case from == to || m == magnitude{}:
		return m, true
	case from < to-column.MaxDigits:
		return m, false
	}
	for from < to {
		step := min(to-from, column.MaxWordDigits)
		if m, ok = m.times(powersOfTen[step].lo); !ok {
			return m, false
		}
		from += step
	}
	for ; from > to && m != (magnitude{}); from-- {
		var dropped uint64
		m.lo, dropped = bits.Div64(m.hi%10, m.lo, 10)
		m.hi /= 10
		if from == to+1 && dropped >= 5 {
			m = m.plus(1)
		}
	}
	return m, true
}

func (m magnitude) times(k uint64) (_ magnitude, ok bool) {
	carry, lo := bits.Mul64(m.lo, k)
	lost, hi := bits.Mul64(m.hi, k)
	hi, carry = bits.Add64(hi, carry, 0)
	return magnitude{hi, lo}, lost|carry == 0
}

func (m magnitude) plus(k uint64) magnitude {
	lo, carry := bits.Add64(m.lo, k, 0)
	return magnitude{m.hi + carry, lo}
}

func (m magnitude) less(other magnitude) bool {
	return m.hi < other.hi || m.hi == other.hi && m.lo < other.lo
}

func (m magnitude) signed(negative bool) column.Int128 {
	if negative {
		m = magnitude{^m.hi, ^m.lo}.plus(1)
	}
	return column.Int128{Hi: int64(m.hi), Lo: m.lo}
}
