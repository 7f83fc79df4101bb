package expr

import (
	"strings"
)

// Limits on a list of columns.
const (
	maxSourceBytes = 1 << 20
	maxDepth       = 200
)

// Parse reads a list of columns:
//
//	columns = column {"," column} [","]
//	column  = [name "="] value
//	value   = name {"." name} | word "(" ["*" | value {"," value}] ")" | "(" value ")"
func Parse(source string) (*Columns, error) {
	if len(source) > maxSourceBytes {
		return nil, place{}.errorf("the list of columns is longer than the limit of 1 MiB")
	}
	tokens, err := lex(source)
	if err != nil {
		return nil, err
	}
	p, columns := &parser{tokens: tokens}, new(Columns)
	for {
		item, err := p.column()
		if err != nil {
			return nil, err
		}
		columns.items = append(columns.items, item)
		separated := p.accept(",")
		if p.peek().kind == endToken {
			return columns, nil
		}
		if next := p.peek(); !separated && strings.EqualFold(next.value, "as") {
			return nil, next.errorf("a column is named in front: name=%s", item.value.text())
		} else if !separated {
			return nil, p.expected("a comma")
		}
	}
}

type parser struct {
	tokens []token
	at     int
	depth  int
}

func (p *parser) peek() token { return p.tokens[p.at] }

func (p *parser) next() token {
	p.at++
	return p.tokens[p.at-1]
}

func (p *parser) accept(symbol string) bool {
	found := p.peek().is(symbol)
	if found {
		p.at++
	}
	return found
}

func (p *parser) expected(what string) error {
	t := p.peek()
	if t.kind == endToken {
		return t.errorf("expected %s, but the text ends", what)
	}
	return t.errorf("expected %s, found %q", what, t.text())
}

func (p *parser) column() (it item, err error) {
	if name := p.peek(); name.isName() && p.tokens[p.at+1].is("=") {
		if name.value == "" {
			return item{}, name.errorf("a column's name cannot be empty")
		}
		it.name, p.at = name.value, p.at+2
	}
	if it.value, err = p.value(); err != nil || it.name != "" {
		return it, err
	}
	if it.name = strings.Join(it.value.path, "."); it.name == "" {
		it.name = it.value.text()
	}
	return it, nil
}

func (p *parser) value() (*syntax, error) {
	first := p.peek()
	if p.depth++; p.depth > maxDepth {
		return nil, first.errorf("expressions nest deeper than the limit of %d", maxDepth)
	}
	defer func() { p.depth-- }()
	if p.accept("(") {
		inner, err := p.value()
		if err == nil && !p.accept(")") {
			err = p.expected("a closing parenthesis")
		}
		return inner, err
	}
	if !first.isName() {
		return nil, p.expected("a column or a function")
	}
	s, rest := &syntax{place: first.place}, p.path
	if p.next(); first.kind == wordToken && p.accept("(") {
		s.function, rest = strings.ToLower(first.value), p.arguments
	} else {
		s.path = []string{first.value}
	}
	err := rest(s)
	s.end = p.tokens[p.at-1].end
	return s, err
}

func (p *parser) path(s *syntax) error {
	for p.accept(".") {
		if !p.peek().isName() {
			return p.expected("the name of a struct's member")
		}
		s.path = append(s.path, p.next().value)
	}
	return nil
}

func (p *parser) arguments(s *syntax) error {
	s.star = p.accept("*")
	for more := !s.star && !p.peek().is(")"); more; more = p.accept(",") {
		arg, err := p.value()
		if err != nil {
			return err
		}
		s.args = append(s.args, arg)
	}
	if !p.accept(")") {
		return p.expected("a closing parenthesis")
	}
	return nil
}
