package expr

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/doris-etl/doris-etl/internal/column"
)

// changeCase follows Unicode's full rules, as Doris does through ICU: upper('ß') is 'SS'.
func changeCase(b *binder, call *syntax, args []term) term {
	first, toCase, newCaser := byte('A'), unicode.ToLower, cases.Lower
	if call.function == "upper" {
		first, toCase, newCaser = 'a', unicode.ToUpper, cases.Upper
	}
	return eachRow(stringType, func(out *column.Vector, args []*column.Vector, row int) error {
		text := args[0].Bytes(row)
		data, ascii := appendFlipped(out.Data, text, first)
		if !ascii {
			data = data[:len(out.Data)]
		}
		for i := 0; !ascii && i < len(text); {
			switch r, size := utf8.DecodeRune(text[i:]); {
			case r == utf8.RuneError && size == 1:
				data, i = append(data, text[i]), i+1
			case hasSpecialCase(r):
				data, i = append(data[:len(out.Data)], newCaser(language.Und).Bytes(text)...), len(text)
			default:
				data, i = utf8.AppendRune(data, toCase(r)), i+size
			}
		}
		out.EndBytes(data)
		return nil
	}, b.text(call, args[0]))
}

// appendFlipped appends text with the case of the 26 letters from first on changed,
// eight bytes at a time. That is right only if it reports that all of them are ASCII.
func appendFlipped(dst, text []byte, first byte) (_ []byte, ascii bool) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	dst = binary.LittleEndian.AppendUint64(append(dst, text...), 0)
	var seen uint64
	for rest := dst[len(dst)-8-len(text):]; len(rest) > 8; rest = rest[8:] {
		w := binary.LittleEndian.Uint64(rest)
		letters := (w + ones*uint64(0x80-first)) &^ (w + ones*uint64(0x80-first-26)) & tops
		binary.LittleEndian.PutUint64(rest, w^letters>>2)
		seen |= w
	}
	return dst[:len(dst)-8], seen&tops == 0
}

// hasSpecialCase reports whether r may become several letters, or depend on its neighbours.
func hasSpecialCase(r rune) bool {
	return r <= 'և' && strings.ContainsRune("ßİŉǰΐΣΰև", r) || 'ẖ' <= r && r <= 'ẚ' || 0x1F50 <= r && r <= 0x1FFC || 0xFB00 <= r && r <= 0xFB17
}
