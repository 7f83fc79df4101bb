package dorisformat

import (
	"bytes"
	"math"

	"github.com/segmentio/asm/base64"
)

// maxFractionLength is the longest text in which Doris overlooks a fraction.
const maxFractionLength = 18

// ParseID reads text as to_bitmap reads a string: decimal digits, with no sign,
// perhaps between white space. A short number may have a fraction, which is
// dropped. Where ok is false, Doris would silently make an empty bitmap.
func ParseID(text []byte) (id uint64, ok bool) {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	for i, c := range text {
		digit := uint64(c - '0')
		if digit > 9 {
			if c == '.' && i > 0 && len(text) <= maxFractionLength && len(bytes.TrimLeft(text[i+1:], "0123456789")) == 0 {
				return id, true
			}
			return 0, false
		}
		if id >= math.MaxUint64/10 && (id > math.MaxUint64/10 || digit > math.MaxUint64%10) {
			return 0, false
		}
		id = 10*id + digit
	}
	return id, len(text) > 0
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// AppendBase64 appends a value as the text that bitmap_from_base64 and
// hll_from_base64 take.
func AppendBase64(dst, value []byte) []byte {
	dst, out := extend(dst, base64.StdEncoding.EncodedLen(len(value)))
	base64.StdEncoding.Encode(out, value)
	return dst
}

// AppendFromBase64 appends the bytes that text encodes, without checking that
// they are a value. It refuses what Doris would silently turn into NULL: missing
// padding, the URL alphabet and line breaks. With an error, dst is unchanged.
func AppendFromBase64(dst, text []byte) ([]byte, error) {
	if len(text)%4 != 0 {
		return dst, &invalidError{"base64", "its length is not a multiple of 4, so it lacks padding or has stray characters"}
	}
	whole, out := extend(dst, len(text)/4*3)
	n, err := base64.StdEncoding.Decode(out, text)
	// The decoder skips line breaks, which shows in the size of its result.
	padding := len(text) - len(bytes.TrimRight(text, "="))
	if err != nil || n != len(out)-padding {
		return dst, &invalidError{"base64", "it has a character other than A-Z, a-z, 0-9, + and / before its padding"}
	}
	return whole[:len(dst)+n], nil
}
