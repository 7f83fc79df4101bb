package doristest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A parser reads SQL by recursive descent. Its first error sticks, and from
// then on it sees the end of the text, so callers check once, when done.
type parser struct {
	src   string
	tok   token
	last  int // the end of the previous token
	depth int
	err   error
}

func newParser(src string) *parser {
	p := &parser{src: src}
	p.next()
	return p
}

// next moves on and returns the text of the token that it leaves.
func (p *parser) next() string {
	text := p.tok.text
	if p.err == nil {
		var err error
		p.last = p.tok.end
		if p.tok, err = scan(p.src, p.last); err != nil {
			p.fail(err)
		}
	}
	return text
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.tok = token{start: p.last, end: p.last}
}

func (p *parser) expected(what string) {
	p.fail(fmt.Errorf("syntax error, or SQL that doristest does not support: expected %s near %.40q",
		what, p.src[p.tok.start:]))
}

// at reports whether the current token is the given keyword or symbol.
func (p *parser) at(word string) bool {
	return (p.tok.kind == tokenWord || p.tok.kind == tokenSymbol) && strings.EqualFold(p.tok.text, word)
}

// accept moves past a phrase of keywords and symbols, if all of it is there.
func (p *parser) accept(phrase string) bool {
	before := *p
	for word := range strings.SplitSeq(phrase, " ") {
		if !p.at(word) {
			*p = before
			return false
		}
		p.next()
	}
	return true
}

// acceptOne moves past the first of the phrases that is there and returns it.
func (p *parser) acceptOne(phrases ...string) string {
	if i := slices.IndexFunc(phrases, p.accept); i >= 0 {
		return phrases[i]
	}
	return ""
}

func (p *parser) expect(phrase string) {
	if !p.accept(phrase) {
		p.expected(phrase)
	}
}

func (p *parser) expectEnd() {
	if p.tok.kind != tokenEnd {
		p.expected("the end")
	}
}

func (p *parser) atName() bool {
	return p.tok.kind == tokenName && p.tok.text != "" || p.tok.kind == tokenWord && !isReserved(p.tok.text)
}

func (p *parser) name() string {
	if !p.atName() {
		p.expected("a name, in backticks if it is a reserved word,")
	}
	return strings.Clone(p.next())
}

func (p *parser) text() string {
	if p.tok.kind != tokenString {
		p.expected("a string")
	}
	return p.next()
}

func (p *parser) count() int {
	n, err := strconv.Atoi(p.tok.text)
	if p.tok.kind != tokenNumber || err != nil {
		p.expected("a whole number")
	}
	p.next()
	return n
}

// list reads one or more items separated by commas.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// tuple reads a list in parentheses.
func tuple[T any](p *parser, item func() T) []T {
	p.expect("(")
	defer p.expect(")")
	return list(p, item)
}

type tableName struct{ db, table string }

func (p *parser) tableName() tableName {
	first := p.name()
	if p.accept(".") {
		return tableName{first, p.name()}
	}
	return tableName{table: first}
}

func (p *parser) dataType() dataType {
	if p.tok.kind != tokenWord {
		p.expected("a type")
	}
	t := dataType{kind: kind(strings.ToLower(p.next()))}
	switch t.kind {
	case "integer":
		t.kind = kindInt
	case "string":
		t.kind = kindString
	case "datev2", "datetimev2", "decimalv3":
		t.kind = t.kind[:len(t.kind)-2]
	}
	var args []int
	if p.at("(") {
		args = tuple(p, p.count)
	}
	given := len(args)
	arg := func(i, fallback, least, most int) int {
		if given--; i >= len(args) {
			return fallback
		}
		if args[i] < least || args[i] > most {
			p.fail(fmt.Errorf("%s takes a size from %d to %d, not %d", t.kind, least, most, args[i]))
		}
		return args[i]
	}
	switch {
	case t.kind == kindChar:
		t.size = arg(0, 1, 1, maxChar)
	case t.kind == kindVarchar:
		t.size = arg(0, maxVarchar, 1, maxVarchar)
	case t.kind == kindDateTime:
		t.scale = arg(0, 0, 0, maxTimeScale)
	case t.kind == kindDecimal && args == nil:
		t.size, t.scale = maxPrecision, 9
	case t.kind == kindDecimal:
		t.size = arg(0, 0, 1, maxPrecision)
		t.scale = arg(1, 0, 0, t.size)
	case t.bits() > 0:
		arg(0, 0, 0, maxChar) // a display width, which means nothing
	case !t.isNumber() && !t.isTime() && !t.isText() && !t.isSketch():
		p.fail(unsupported("the type %s", t.kind))
	}
	if given > 0 {
		p.expected("fewer sizes for " + string(t.kind))
	}
	return t
}
