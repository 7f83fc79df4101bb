package expr

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/doris-etl/doris-etl/internal/column"
)

// number is the parts of a number's text.
type number struct {
	negative        bool
	integer         bool // it has neither a point nor an exponent
	whole, fraction []byte
	exponent        int
	scientific      bool
}

func countDigits[T string | []byte](text T) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// numberSize returns the length of the number, without a sign, at the start of text.
func numberSize[T string | []byte](text T) int {
	digits := countDigits(text)
	size := digits
	if size < len(text) && text[size] == '.' {
		digits += countDigits(text[size+1:])
		size = digits + 1
	}
	if digits == 0 {
		return 0
	}
	if at := size + 1; at < len(text) && text[size]|0x20 == 'e' {
		if text[at] == '+' || text[at] == '-' {
			at++
		}
		if digits = countDigits(text[at:]); digits > 0 {
			return at + digits
		}
	}
	return size
}

func trimSpace(text []byte) []byte {
	if len(text) > 0 && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return bytes.Trim(text, " \t\n\v\f\r")
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func splitNumber(text []byte) (n number, ok bool) {
	text, n.negative = cutSign(trimSpace(text))
	n.whole = text[:countDigits(text)]
	if n.integer = len(n.whole) == len(text); len(text) == 0 || !n.integer && numberSize(text) != len(text) {
		return n, false
	}
	if text = text[len(n.whole):]; len(text) > 0 && text[0] == '.' {
		n.fraction = text[1 : 1+countDigits(text[1:])]
		text = text[1+len(n.fraction):]
	}
	if n.scientific = len(text) > 0; n.scientific {
		digits, negative := cutSign(text[1:])
		for _, digit := range digits {
			n.exponent = min(10*n.exponent+int(digit-'0'), math.MaxInt32/10-1)
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return n, true
}

// digit returns the one at index i of the whole part and the fraction together.
func (n *number) digit(i int) int64 {
	switch {
	case i < 0 || i >= len(n.whole)+len(n.fraction):
		return 0
	case i < len(n.whole):
		return int64(n.whole[i] - '0')
	}
	return int64(n.fraction[i-len(n.whole)] - '0')
}

// scaled returns n times 10^scale, cut or else rounded half away from zero, and
// whether that has at most 38 digits.
func (n *number) scaled(scale int, round bool) (x column.Int128, ok bool) {
	kept := len(n.whole) + n.exponent + scale
	written := min(kept, len(n.whole)+len(n.fraction))
	for i := 0; i < written; {
		var group int64
		digits := min(written-i, column.MaxWordDigits)
		for end := i + digits; i < end; i++ {
			group = 10*group + n.digit(i)
		}
		if x, ok = rescale(x, digits, false); !ok {
			return x, false
		}
		x = x.Add(column.Int128Of(group))
	}
	if x, ok = rescale(x, kept-written, false); round && n.digit(kept) >= 5 {
		x = x.Add(column.Int128Of(1))
	}
	if n.negative {
		x = x.Neg()
	}
	return x, ok && x.HasAtMost(column.MaxDigits)
}

// parseFloat reads a number, or a name for infinity or NaN.
func parseFloat(text []byte, bits int) (float64, error) {
	text = trimSpace(text)
	unsigned, _ := cutSign(text)
	if len(unsigned) == 0 || numberSize(unsigned) != len(unsigned) && indexFold(unsigned, "inf", "infinity") < 0 && indexFold(text, "nan") < 0 {
		return 0, errInvalid
	}
	f, err := strconv.ParseFloat(string(text), bits)
	if err != nil {
		return 0, errRange
	}
	return f, nil
}

func parseBool(text []byte) (value, ok bool) {
	i := indexFold(trimSpace(text), "0", "1", "f", "t", "no", "yes", "off", "on", "false", "true")
	return i%2 == 1, i >= 0
}

// indexFold returns which of some names text is, in any case, or -1.
func indexFold(text []byte, names ...string) int {
	return slices.IndexFunc(names, func(name string) bool { return len(text) == len(name) && bytes.EqualFold(text, []byte(name)) })
}
