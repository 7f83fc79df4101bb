package expr

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // a name in backticks
	textToken
	numberToken
	symbolToken
)

type token struct {
	place
	kind  tokenKind
	value string
}

// is reports whether t is a symbol or, in any case, a keyword.
func (t token) is(text string) bool {
	return (t.kind == symbolToken || t.kind == wordToken) && strings.EqualFold(t.value, text)
}

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

func inWord(r rune) bool {
	return r == '_' || r == '$' || unicode.In(r, unicode.L, unicode.Nd, unicode.M)
}

// lex splits source into tokens, the last of which is an endToken.
func lex(source string) ([]token, error) {
	var tokens []token
	for at := 0; ; {
		rest := skipBlanks(source[at:])
		t := token{place: place{source, len(source) - len(rest), len(source)}}
		word, number := len(rest)-len(strings.TrimLeftFunc(rest, inWord)), numberSize(rest)
		var size int
		switch {
		case rest == "":
			return append(tokens, t), nil
		case rest[0] == '`' || rest[0] == '\'' || rest[0] == '"':
			if t.value, size = unquote(rest); size == 0 {
				return nil, t.errorf("this %s is never closed", rest[:1])
			}
			if t.kind = textToken; rest[0] == '`' {
				t.kind = quotedToken
			}
		case number == len("2006") && startsWithDate(rest):
			t.end = t.start + len(time.DateOnly)
			return nil, t.errorf("a date goes in quotes, or it is a subtraction: '%s'", t.text())
		case number > 0 && number >= word:
			t.kind, t.value, size = numberToken, strings.ToLower(rest[:number]), number
		case word > 0:
			t.kind, t.value, size = wordToken, rest[:word], word
		default:
			size = symbolSize(rest)
			t.kind, t.value = symbolToken, rest[:size]
		}
		at = t.start + size
		t.end = at
		tokens = append(tokens, t)
	}
}

// skipBlanks drops white space, byte order marks, and comments from "-- " to the end of a line.
func skipBlanks(s string) string {
	for {
		s = strings.TrimLeftFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		if !strings.HasPrefix(s, "--") || len(s) > 2 && s[2] > ' ' {
			return s
		}
		_, s, _ = strings.Cut(s, "\n")
	}
}

func startsWithDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s[:min(len(s), len(time.DateOnly))])
	return err == nil
}

func symbolSize(s string) int {
	for _, symbol := range [...]string{"<=>", "<=", ">=", "<>", "!=", "==", "&&", "||"} {
		if strings.HasPrefix(s, symbol) {
			return len(symbol)
		}
	}
	_, size := utf8.DecodeRuneInString(s)
	return size
}

// escapes has the bytes that stand for another after a backslash. Any other stands
// for itself, except that \% and \_ stay as they are, for LIKE.
const escapes, escaped = "ntrb0Z", "\n\t\r\b\x00\x1a"

// unquote reads the quoted text at the start of s, in which a doubled quote
// stands for one. It returns a size of zero if the text has no end.
func unquote(s string) (value string, size int) {
	var text []byte
	for quote, i := s[0], 1; i < len(s); i++ {
		c, more := s[i], i+1 < len(s)
		switch {
		case c == quote && more && s[i+1] == quote:
			i++
		case c == quote:
			return string(text), i + 1
		case c == '\\' && quote != '`' && more && s[i+1] != '%' && s[i+1] != '_':
			i++
			c = s[i]
			if at := strings.IndexByte(escapes, c); at >= 0 {
				c = escaped[at]
			}
		}
		text = append(text, c)
	}
	return "", 0
}
