package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // a name in backticks
	symbolToken
)

type token struct {
	place
	kind  tokenKind
	value string
}

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.value == symbol }

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

func inWord(r rune) bool {
	return r == '_' || r == '$' || unicode.In(r, unicode.L, unicode.Nd, unicode.M)
}

// lex splits source into tokens, the last of which is an endToken.
func lex(source string) ([]token, error) {
	var tokens []token
	for at := 0; ; {
		rest := strings.TrimLeftFunc(source[at:], unicode.IsSpace)
		t := token{place: place{source, len(source) - len(rest), len(source)}}
		first, size := utf8.DecodeRuneInString(rest)
		switch {
		case rest == "":
			return append(tokens, t), nil
		case first == '`':
			if t.value, size = unquote(rest); size == 0 {
				return nil, t.errorf("this backtick is never closed")
			}
			t.kind = quotedToken
		case inWord(first):
			size = len(rest) - len(strings.TrimLeftFunc(rest, inWord))
			t.kind, t.value = wordToken, rest[:size]
		default:
			t.kind, t.value = symbolToken, rest[:size]
		}
		at = t.start + size
		t.end = at
		tokens = append(tokens, t)
	}
}

// unquote reads the quoted text at the start of s, in which a doubled quote
// stands for one. It returns a size of zero if the text has no end.
func unquote(s string) (value string, size int) {
	quote := s[:1]
	for end := 1; end < len(s); end++ {
		switch {
		case s[end] != s[0]:
		case strings.HasPrefix(s[end+1:], quote):
			end++
		default:
			return strings.ReplaceAll(s[1:end], quote+quote, quote), end + 1
		}
	}
	return "", 0
}
