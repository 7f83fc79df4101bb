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

// maxDepth bounds the nesting of expressions.
const maxDepth = 200

type exprKind int

const (
	exprLiteral exprKind = iota
	exprColumn
	exprVariable
	exprCall // of a function, an aggregate or an operator
	exprCast
)

type expr struct {
	kind  exprKind
	name  string // lower case, but for a column
	args  []*expr
	typ   dataType // of a literal or a cast
	value value    // of a literal
}

func call(name string, args ...*expr) *expr { return &expr{kind: exprCall, name: name, args: args} }

func (e *expr) equal(other *expr) bool {
	return e.kind == other.kind && strings.EqualFold(e.name, other.name) && e.typ == other.typ &&
		compare(e.value, other.value) == 0 && slices.EqualFunc(e.args, other.args, (*expr).equal)
}

func (p *parser) expr() *expr {
	return p.chain("or", func() *expr { return p.chain("and", p.predicate) })
}

func (p *parser) chain(operator string, operand func() *expr) *expr {
	args := []*expr{operand()}
	for p.accept(operator) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return call(operator, args...)
}

func (p *parser) predicate() *expr {
	if p.depth++; p.depth > maxDepth {
		p.fail(unsupported("expressions nested more than %d deep", maxDepth))
	}
	defer func() { p.depth-- }()
	if p.accept("not") {
		return call("not", p.predicate())
	}
	left := p.primary()
	if p.at(",") || p.at(")") { // as for nearly every value of a long INSERT
		return left
	}
	switch op := p.acceptOne("=", "!=", "<>", "<", "<=", ">", ">=", "<=>", "in", "not in", "is null", "is not null"); op {
	case "":
		return left
	case "is null":
		return call("<=>", left, nullLiteral())
	case "is not null":
		return call("not", call("<=>", left, nullLiteral()))
	case "in", "not in":
		matches := call("in", append([]*expr{left}, tuple(p, p.expr)...)...)
		if op == "in" {
			return matches
		}
		return call("not", matches)
	default:
		return call(op, left, p.primary())
	}
}

func nullLiteral() *expr { return &expr{typ: dataType{kind: kindNull}} }

func (p *parser) primary() *expr {
	switch {
	case p.accept("("):
		defer p.expect(")")
		return p.expr()
	case p.accept("@@"):
		return &expr{kind: exprVariable, name: p.variableName()}
	case p.accept("cast ("):
		e := &expr{kind: exprCast, args: []*expr{p.expr()}}
		p.expect("as")
		e.typ = p.dataType()
		p.expect(")")
		return e
	case p.at("_binary"):
		p.fail(hazard("Doris has no _binary literals, which drivers write for []byte arguments"))
	case p.tok.kind == tokenWord && strings.HasPrefix(strings.TrimLeft(p.src[p.tok.end:], " "), "("):
		return p.call()
	case p.atName():
		return &expr{kind: exprColumn, name: p.name()}
	}
	return p.literal()
}

func (p *parser) call() *expr {
	e := call(strings.ToLower(p.next()))
	switch {
	case e.name == "count" && p.accept("( * )"):
		e.args = []*expr{{typ: bigIntType, value: integer(1)}}
	case !p.accept("( )"):
		e.args = tuple(p, p.expr)
	}
	return e
}

func (p *parser) literal() *expr {
	if p.tok.kind == tokenString {
		return &expr{typ: stringType, value: p.next()}
	}
	word := p.acceptOne("null", "true", "false", "-")
	switch word {
	case "null":
		return nullLiteral()
	case "true", "false":
		return &expr{typ: booleanType, value: truth(word == "true")}
	}
	r, ok := parseNumber(word + p.tok.text)
	if p.tok.kind != tokenNumber || !ok {
		p.expected("a value")
		return nullLiteral()
	}
	numeral := p.next()
	_, fraction, _ := strings.Cut(numeral, ".")
	switch {
	case strings.ContainsAny(numeral, "eE"):
		f, _ := r.Float64()
		return &expr{typ: doubleType, value: f}
	case fraction != "":
		return &expr{typ: dataType{kindDecimal, maxPrecision, len(fraction)}, value: r}
	case r.Num().IsInt64():
		return &expr{typ: bigIntType, value: r}
	}
	return &expr{typ: dataType{kind: kindLargeInt}, value: r}
}

func (p *parser) variableName() string {
	p.accept("session .")
	return strings.ToLower(p.name())
}
