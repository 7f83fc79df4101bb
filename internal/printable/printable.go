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
func String(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.IsGraphic(r):
			b.WriteString(s[:size])
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		s = s[size:]
	}
	return b.String()
}

// Lines is [String] for text whose line breaks are meant.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = String(line)
	}
	return strings.Join(lines, "\n")
}

// Width returns the number of cells that printable text takes on a terminal.
func Width(s string) (cells int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			cells += 2
		case !unicode.In(r, unicode.Mn, unicode.Me):
			cells++
		}
	}
	return cells
}
