package cells

import (
	"encoding/binary"

	"github.com/doris-etl/doris-etl/internal/column"
)

// The lowest and the highest bit of each byte in a word.
const (
	lows  = 0x01010101_01010101
	highs = 0x80808080_80808080
)

// Specials are the bytes that a format may have to escape. Those below a space
// always count.
type Specials struct {
	// Marks are three ASCII characters, not always different.
	Marks [3]byte
	// NonASCII says that the bytes from 0x80 on count too.
	NonASCII bool
}

// In reports whether any string of v has a special byte. Most have none, and
// this finds that out eight bytes at a time.
func (s Specials) In(v *column.Vector) bool {
	a, b, c := lows*uint64(s.Marks[0]), lows*uint64(s.Marks[1]), lows*uint64(s.Marks[2])
	nonASCII := highs * uint64(column.BoolWord(s.NonASCII))
	data := v.Data
	for _, span := range v.Spans {
		for at, end := int(span.Start), int(span.End); at < end; at += 8 {
			word := wordAt(data, at)
			// A subtraction sets the high bit of an ASCII byte that was too small
			// for it. Its borrow reaches only the bytes after that one.
			wrapped := (word - lows*' ') | ((word ^ a) - lows) | ((word ^ b) - lows) | ((word ^ c) - lows)
			found := wrapped&^word&highs | word&nonASCII
			if found<<(8*max(at+8-end, 0)&63) != 0 {
				return true
			}
		}
	}
	return false
}

// wordAt returns eight bytes of data, or those that are left.
func wordAt(data []byte, at int) uint64 {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at:])
	}
	var word [8]byte
	copy(word[:], data[at:])
	return binary.LittleEndian.Uint64(word[:])
}
