package doristest

import (
	"slices"
	"strings"
)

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
	table string // that qualifies a column
	args  []*expr
	typ   dataType // of a literal or a cast
	value value    // of a literal
}

func call(name string, args ...*expr) *expr { return &expr{kind: exprCall, name: name, args: args} }

func (e *expr) equal(other *expr) bool {
	return e.kind == other.kind && strings.EqualFold(e.name, other.name) && e.typ == other.typ &&
		(e.table == other.table || e.table == "" || other.table == "") &&
		compare(e.value, other.value) == 0 && slices.EqualFunc(e.args, other.args, (*expr).equal)
}

// contains reports whether the expression or any part of it passes a test.
func (e *expr) contains(test func(*expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.args, func(arg *expr) bool { return arg.contains(test) })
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

// nest goes one level deeper, until the function that it returns is called.
func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > maxDepth {
		p.fail(unsupported("expressions nested more than %d deep", maxDepth))
	}
	return func() { p.depth-- }
}

func (p *parser) predicate() *expr {
	defer p.nest()()
	if p.accept("not") {
		return call("not", p.predicate())
	}
	left := p.sum()
	if p.atSeparator() {
		return left
	}
	op, negated := strings.CutPrefix(p.acceptOne("=", "!=", "<>", "<", "<=", ">", ">=", "<=>",
		"in", "not in", "between", "not between", "like", "not like", "is null", "is not null"), "not ")
	var e *expr
	switch op {
	case "":
		return left
	case "is null", "is not null":
		e, negated = call("<=>", left, nullLiteral()), op != "is null"
	case "in":
		e = call("in", append([]*expr{left}, tuple(p, p.expr)...)...)
	case "between":
		if left.args != nil { // which would be evaluated twice at each level
			p.fail(unsupported("BETWEEN on anything but a column or a literal"))
		}
		lower := p.sum()
		p.expect("and")
		e = call("and", call(">=", left, lower), call("<=", left, p.sum()))
	default:
		e = call(op, left, p.sum())
	}
	if negated {
		return call("not", e)
	}
	return e
}

// atSeparator is true after nearly every value of a long INSERT.
func (p *parser) atSeparator() bool { return p.at(",") || p.at(")") }

func (p *parser) sum() *expr {
	return p.terms(func() *expr { return p.terms(p.primary, "*", "%", "div") }, "+", "-")
}

// terms reads operands joined, from the left, by any of the operators.
func (p *parser) terms(operand func() *expr, operators ...string) *expr {
	e := operand()
	for n := 0; n < maxDepth && !p.atSeparator(); n++ {
		op := p.acceptOne(operators...)
		if op == "" {
			break
		}
		e = call(op, e, operand())
	}
	return e
}

func trueLiteral() *expr { return &expr{typ: booleanType, value: truth(true)} }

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
		name := p.tableName()
		return &expr{kind: exprColumn, table: name.db, name: name.table}
	}
	return p.literal()
}

func (p *parser) call() *expr {
	e := call(strings.ToLower(p.next()))
	switch {
	case e.name == "count" && p.accept("( * )"):
		e.args = []*expr{{typ: bigIntType, value: integer(1)}}
	case e.name == "count" && p.accept("( distinct"):
		e = call("count distinct", p.expr())
		p.expect(")")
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
		f, _ := rational(r).Float64()
		return &expr{typ: doubleType, value: f}
	case fraction != "":
		return &expr{typ: dataType{kindDecimal, maxPrecision, len(fraction)}, value: r}
	case rational(r).Num().IsInt64():
		return &expr{typ: bigIntType, value: r}
	}
	return &expr{typ: dataType{kind: kindLargeInt}, value: r}
}

func (p *parser) variableName() string {
	p.accept("session .")
	return strings.ToLower(p.name())
}
