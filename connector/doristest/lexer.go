package doristest

import (
	"fmt"
	"strings"
)

type tokenKind int

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword or a bare name
	tokenName             // a name in backticks
	tokenString           // with its quotes and escapes resolved
	tokenNumber
	tokenSymbol
)

type token struct {
	kind       tokenKind
	text       string
	start, end int // in the source
}

// scan returns the first token at or after src[at].
func scan(src string, at int) (token, error) {
	rest, err := skipSpace(src[at:])
	t := token{start: len(src) - len(rest)}
	size := 0
	switch {
	case rest == "":
	case rest[0] == '`':
		t.kind = tokenName
		t.text, size, err = unquote(rest)
	case rest[0] == '\'' || rest[0] == '"':
		t.kind = tokenString
		t.text, size, err = unquote(rest)
	default:
		t.kind, size = measure(rest)
		t.text = rest[:size]
	}
	t.end = t.start + size
	return t, err
}

func skipSpace(text string) (string, error) {
	for {
		text = strings.TrimLeft(text, " \t\r\n")
		switch {
		case strings.HasPrefix(text, "--"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*+"):
			return "", unsupported("hints")
		case strings.HasPrefix(text, "/*"):
			var closed bool
			if _, text, closed = strings.Cut(text[2:], "*/"); !closed {
				return "", fmt.Errorf("syntax error: a comment has no closing */")
			}
		default:
			return text, nil
		}
	}
}

// measure finds the word, number or symbol that text starts with.
func measure(text string) (tokenKind, int) {
	word, number := 0, numeralLength(text)
	for word < len(text) && isWordByte(text[word]) {
		word++
	}
	switch {
	case word > number:
		return tokenWord, word
	case number > 0:
		return tokenNumber, number
	}
	for _, symbol := range []string{"<=>", "<=", ">=", "<>", "!=", "@@"} {
		if strings.HasPrefix(text, symbol) {
			return tokenSymbol, len(symbol)
		}
	}
	return tokenSymbol, 1
}

func isWordByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '$' || b >= 0x80
}

func numeralLength(text string) int {
	rest := strings.TrimLeft(text, digits)
	if len(rest) == len(text) {
		return 0
	}
	if fraction, ok := strings.CutPrefix(rest, "."); ok {
		rest = strings.TrimLeft(fraction, digits)
	}
	if rest != "" && rest[0]|0x20 == 'e' {
		exponent := strings.TrimLeft(rest[1:], "+-")
		if after := strings.TrimLeft(exponent, digits); len(after) < len(exponent) {
			rest = after
		}
	}
	return len(text) - len(rest)
}

// unquote reads the string or quoted name that text starts with. A doubled
// quote stands for itself, and only strings have backslash escapes.
func unquote(text string) (content string, size int, err error) {
	quote := text[0]
	var out strings.Builder
	start := 1
	for i := 1; i < len(text); i++ {
		more := i+1 < len(text)
		switch b := text[i]; {
		case b == '\\' && quote != '`' && more:
			out.WriteString(text[start:i])
			i++
			start = i
			if at := strings.IndexByte("ntrb0Z", text[i]); at >= 0 {
				out.WriteByte("\n\t\r\b\x00\x1a"[at])
				start++
			} else if text[i] == '%' || text[i] == '_' {
				start-- // kept whole, for LIKE
			}
		case b == quote && more && text[i+1] == quote:
			out.WriteString(text[start:i])
			i++
			start = i
		case b == quote:
			return out.String() + text[start:i], i + 1, nil
		}
	}
	return "", 0, fmt.Errorf("syntax error: no closing %c near %.40q", quote, text)
}

// reservedWords are the keywords that Doris takes as names only in backticks.
const reservedWords = ` account_lock account_unlock add admin all alter analyze analyzer and anti append as
 asc auto backend between bigint binary binlog both by cancel case cast char_filter clean collate column
 constraint create cross cube current database databases day_hour day_second decommission delete desc
 describe disk distinct distributed distribution div double drop dropp dump duplicate else enter except
 execute exists explain export extended extract false float follower following for force foreign from
 frontend full functions grant grants group having hll if in index infile inner install int integer
 intermediate intersect interval into is join key keys kill largeint lateral layout leading left like limit
 list load low_priority match maxvalue minus minute_second mod natural no_use_mv not null observer on or
 order outer outfile over overwrite partition play preceding prepare primary procedure range read real
 rebalance references regexp release rename repair replica revoke right role roles row rows schemas
 second_microsecond select semi set sets show signed smallint sql_block_rule superuser switch sync system
 table tablesample tablet tablets terminated then tinyint to token_filter tokenizer trailing trash trim true
 try_cast unbounded uninstall union unique unsigned update use use_mv using values when where whitelist with
 workload write xor `

func isReserved(word string) bool {
	entry := " " + strings.ToLower(word)
	return strings.Contains(reservedWords, entry+" ") || strings.Contains(reservedWords, entry+"\n")
}
