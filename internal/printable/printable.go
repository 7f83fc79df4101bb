// Package printable keeps text from a file or a server from acting on a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// String returns s with control characters, direction marks and bytes that are
// not UTF-8 written as escapes.
func String(s string) string { return string(escape(nil, []byte(s), "")) }

// Lines is [String] for text whose line breaks and tabs are meant.
func Lines(s string) string { return string(escape(nil, []byte(s), "\n\t")) }

// Append appends what [String] makes of text.
func Append(dst, text []byte) []byte { return escape(dst, text, "") }

func escape(dst, text []byte, keep string) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\x%02x`, text[0])
		case unicode.IsGraphic(r) || strings.ContainsRune(keep, r):
			dst = utf8.AppendRune(dst, r)
		default:
			dst = append(dst, strings.Trim(strconv.QuoteRune(r), "'")...)
		}
		text = text[size:]
	}
	return dst
}

// Width returns the number of cells that printable text takes on a terminal.
func Width[T string | []byte](text T) (cells int) {
	for _, r := range string(text) {
		if r < utf8.RuneSelf {
			cells++
			continue
		}
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return cells
}
