package expr

import (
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
		text, data := args[0].Bytes(row), out.Data
		for i := 0; i < len(text); {
			if c := text[i]; c < utf8.RuneSelf {
				data, i = append(data, c^byte(column.BoolWord(c-first < 26))<<5), i+1
				continue
			}
			switch r, size := utf8.DecodeRune(text[i:]); {
			case size == 1: // not UTF-8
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

// hasSpecialCase reports whether r may become several letters, or depend on its neighbours.
func hasSpecialCase(r rune) bool {
	return r <= 'և' && strings.ContainsRune("ßİŉǰΐΣΰև", r) || 'ẖ' <= r && r <= 'ẚ' || 0x1F50 <= r && r <= 0x1FFC || 0xFB00 <= r && r <= 0xFB17
}
