package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// expression reads, from the loosest binding to the tightest:
//
//	expression  = conjunction {OR conjunction}
//	conjunction = negation {AND negation}
//	negation    = NOT negation | comparison [test]
//	test        = IS [NOT] (NULL | TRUE | FALSE) | [NOT] IN "(" list ")"
//	            | [NOT] BETWEEN sum AND sum | [NOT] LIKE sum [ESCAPE sum]
//	comparison  = sum [("=" | "!=" | "<" | "<=" | ">" | ">=" | "<=>") sum]
//	sum         = product {("+" | "-") product}
//	product     = signed {("*" | "/" | "%" | DIV) signed}
//	signed      = ("-" | "+") signed | literal | name {"." name} | call | case | "(" expression ")"
func (p *parser) expression() *syntax {
	return p.nested(func() *syntax { return p.junction(p.conjunction, "OR") })
}

func (p *parser) conjunction() *syntax { return p.junction(p.negation, "AND", "&&") }

func (p *parser) junction(operand func() *syntax, spellings ...string) *syntax {
	first := p.peek()
	operands := []*syntax{operand()}
	for p.accept(spellings...) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return p.call(first, spellings[0], operands...)
}

func (p *parser) negation() *syntax {
	first := p.peek()
	if p.accept("NOT", "!") {
		return p.call(first, "NOT", p.nested(p.negation))
	}
	s := p.comparison()
	is := p.accept("IS")
	negated := p.accept("NOT")
	switch what := p.peek(); {
	case is && p.accept("NULL", "TRUE", "FALSE"):
		s = p.call(first, "IS "+keyword(what), s)
	case is:
		p.expected("NULL, TRUE or FALSE")
	case p.accept("IN"):
		p.require("(")
		options := p.list()
		if p.require(")"); len(options) > maxOptions {
			p.fail(what.errorf("this list has %d values, more than the limit of %d", len(options), maxOptions))
		}
		s = p.call(first, "IN", append([]*syntax{s}, options...)...)
	case p.accept("BETWEEN"):
		low := p.sum()
		p.require("AND")
		s = p.call(first, "BETWEEN", s, low, p.sum())
	case p.accept("LIKE"):
		args := []*syntax{s, p.sum()}
		if p.accept("ESCAPE") {
			args = append(args, p.sum())
		}
		s = p.call(first, "LIKE", args...)
	case negated:
		p.expected("IN, BETWEEN or LIKE")
	}
	if negated {
		return p.call(first, "NOT", s)
	}
	return s
}

// keyword returns the usual spelling of a keyword or an operator.
func keyword(t token) string {
	switch text := strings.ToUpper(t.value); text {
	case "==":
		return "="
	case "<>":
		return "!="
	case "MOD":
		return "%"
	default:
		return text
	}
}

var comparisonSymbols = []string{"=", "==", "!=", "<>", "<", "<=", ">", ">=", "<=>"}

func (p *parser) comparison() *syntax {
	first := p.peek()
	s := p.sum()
	if operator := p.peek(); p.accept(comparisonSymbols...) {
		s = p.call(first, keyword(operator), s, p.sum())
	}
	if operator := p.peek(); p.accept(comparisonSymbols...) {
		p.fail(operator.errorf("comparisons do not chain; join them with AND, or use parentheses"))
	}
	return s
}

func (p *parser) sum() *syntax     { return p.chain(p.product, "+", "-") }
func (p *parser) product() *syntax { return p.chain(p.signed, "*", "/", "%", "DIV", "MOD") }

func (p *parser) chain(operand func() *syntax, operators ...string) *syntax {
	first := p.peek()
	s := operand()
	for operator := p.peek(); p.accept(operators...); operator = p.peek() {
		s = p.call(first, keyword(operator), s, operand())
	}
	return s
}

func (p *parser) signed() *syntax {
	first := p.peek()
	if !p.accept("-", "+") {
		return p.primary()
	}
	switch s := p.nested(p.signed); {
	case first.is("+"):
		return s
	case s.function == "NUMBER" && s.literal[0] != '-':
		return &syntax{place: p.since(first), function: s.function, literal: "-" + s.literal}
	default:
		return p.call(first, "NEGATIVE", s)
	}
}

// reserved are the keywords that cannot be a bare name, besides those that start a value.
var reserved = []string{"AND", "OR", "NOT", "IN", "IS", "LIKE", "BETWEEN", "WHEN", "THEN", "ELSE"}

func (p *parser) primary() *syntax {
	first, second := p.peek(), p.peekSecond()
	switch {
	case first.kind == numberToken:
		return &syntax{place: p.next().place, function: "NUMBER", literal: first.value}
	case first.kind == textToken:
		return &syntax{place: p.next().place, function: "TEXT", literal: first.value}
	case p.accept("("):
		s := p.expression()
		p.require(")")
		return s
	case p.accept("NULL", "TRUE", "FALSE"):
		return p.call(first, keyword(first))
	case second.kind == textToken && p.accept("DATE", "TIMESTAMP"):
		return p.call(first, keyword(first), p.primary())
	case p.accept("CASE"):
		return p.cases(first)
	case !first.isName() || slices.ContainsFunc(reserved, first.is):
		p.expected("a column, a value or a function")
		return new(syntax)
	case first.kind == wordToken && second.is("("):
		p.at += 2
		return p.arguments(first)
	}
	path := []string{p.next().value}
	for p.accept(".") {
		if !p.peek().isName() {
			p.expected("the name of a struct's member")
		}
		path = append(path, p.next().value)
	}
	return &syntax{place: p.since(first), path: path}
}

func (p *parser) list() (items []*syntax) {
	for more := true; more; more = p.accept(",") {
		items = append(items, p.expression())
	}
	return items
}

func (p *parser) arguments(name token) *syntax {
	var args []*syntax
	star := p.accept("*")
	switch next := p.peek(); {
	case name.is("cast") || name.is("try_cast"):
		return p.cast(name)
	case next.is("DISTINCT") && !p.peekSecond().is(")"):
		p.fail(next.errorf("distinct values are counted by bitmap_count(to_bitmap(x)), or estimated by hll_cardinality(hll_hash(x))"))
	case !star && !next.is(")"):
		args = p.list()
	}
	p.require(")")
	s := p.call(name, strings.ToLower(name.value), args...)
	s.star = star
	return s
}

// cases reads the rest of CASE [x] {WHEN a THEN b} [ELSE c] END.
func (p *parser) cases(first token) *syntax {
	function, args := "CASE", []*syntax(nil)
	if !p.peek().is("WHEN") {
		function, args = "CASE OF", append(args, p.expression())
	}
	p.require("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		args = append(args, p.expression())
		p.require("THEN")
		args = append(args, p.expression())
	}
	otherwise := newCall(first.place, "NULL")
	if p.accept("ELSE") {
		otherwise = p.expression()
	}
	p.require("END")
	return p.call(first, function, append(args, otherwise)...)
}

var typeNames = map[string]column.Kind{
	"BOOLEAN": column.Bool, "TINYINT": column.Int8, "SMALLINT": column.Int16, "INT": column.Int32, "INTEGER": column.Int32,
	"BIGINT": column.Int64, "SIGNED": column.Int64, "UNSIGNED": column.Uint64, "FLOAT": column.Float32, "DOUBLE": column.Float64,
	"DECIMAL": column.Decimal, "DATE": column.Date, "DATETIME": column.DateTime,
	"STRING": column.String, "TEXT": column.String, "VARCHAR": column.String, "CHAR": column.String,
}

// cast reads the rest of cast(x AS type). The length of a VARCHAR is a second argument.
func (p *parser) cast(name token) *syntax {
	args := []*syntax{p.expression()}
	p.require("AS")
	to, length := p.dataType()
	p.require(")")
	s := p.call(name, strings.ToLower(name.value), append(args, length...)...)
	s.to = to
	return s
}

// dataType reads a type, and the length of a VARCHAR that has one.
func (p *parser) dataType() (to column.Type, length []*syntax) {
	first := p.peek()
	to = column.Type{Kind: typeNames[keyword(first)]}
	if first.kind != wordToken || to.Kind == column.Null {
		p.expected("one of BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, UNSIGNED, FLOAT, DOUBLE, DECIMAL, DATE, DATETIME and STRING")
	}
	if p.next(); to.Kind == column.Int64 && p.accept("UNSIGNED") {
		to.Kind = column.Uint64
	}
	var sizes []*syntax
	if p.accept("(") {
		sizes = p.list()
		p.require(")")
	}
	size := func(i, least, most int) uint8 {
		if i >= len(sizes) {
			return 0
		}
		n, err := strconv.Atoi(sizes[i].literal)
		if err != nil || n < least || n > most {
			p.fail(sizes[i].errorf("expected a number from %d to %d", least, most))
		}
		return uint8(n)
	}
	switch {
	case to.Kind == column.Decimal && len(sizes) == 0:
		p.fail(first.errorf("a DECIMAL needs its digits, and how many of them follow the point: DECIMAL(18,2)"))
	case to.Kind == column.Decimal && len(sizes) <= 2:
		to.Precision = size(0, 1, column.MaxDigits)
		to.Scale = size(1, 0, int(to.Precision))
	case to.Kind == column.DateTime && len(sizes) <= 1:
		to.Scale = size(0, 0, microDigits)
	case to.Kind == column.String && len(sizes) <= 1:
		size(0, 1, column.MaxValueBytes)
		length = sizes
	case len(sizes) > 0:
		p.fail(p.since(first).errorf("%s does not take these numbers", keyword(first)))
	}
	return to, length
}
