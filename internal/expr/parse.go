package expr

import (
	"slices"
	"strings"
)

// Limits on a list of columns or a filter.
const (
	maxSourceBytes = 1 << 20
	maxDepth       = 200
	maxOptions     = 100_000 // of IN
)

// Parse reads a list of columns:
//
//	columns = column {"," column} [","]
//	column  = [name "="] expression
func Parse(source string) (*Columns, error) {
	p, columns := newParser(source), new(Columns)
	for more := true; more; more = p.peek().kind != endToken {
		it := p.column()
		columns.items = append(columns.items, it)
		switch next := p.peek(); {
		case p.accept(",") || next.kind == endToken:
		case next.is("AS"):
			p.fail(next.errorf("a column is named in front: name=%s", it.value.name()))
		default:
			p.expected("a comma")
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return columns, nil
}

// ParseFilter reads conditions that must all hold. It ignores the empty ones, and
// returns nil if there is no other.
func ParseFilter(conditions ...string) (*Filter, error) {
	var all []*syntax
	for _, source := range conditions {
		if source == "" {
			continue
		}
		p := newParser(source)
		all = append(all, p.expression())
		if p.peek().kind != endToken {
			p.expected("AND, OR or the end")
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	switch len(all) {
	case 0:
		return nil, nil
	case 1:
		return &Filter{all[0]}, nil
	}
	return &Filter{newCall(all[0].place, "AND", all...)}, nil
}

// parser keeps its first error, and from then on is at the end of the text.
type parser struct {
	tokens []token
	at     int
	depth  int
	err    error
}

func newParser(source string) *parser {
	p := new(parser)
	if len(source) > maxSourceBytes {
		p.err = place{}.errorf("the text of the expressions is longer than the limit of 1 MiB")
	} else {
		p.tokens, p.err = lex(source)
	}
	if p.err != nil {
		p.tokens = []token{{}}
	}
	return p
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.at = len(p.tokens) - 1
}

func (p *parser) peek() token { return p.tokens[p.at] }

func (p *parser) peekSecond() token { return p.tokens[min(p.at+1, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endToken {
		p.at++
	}
	return t
}

// accept moves past the next token if it is one of the given symbols or keywords.
func (p *parser) accept(texts ...string) bool {
	found := slices.ContainsFunc(texts, p.peek().is)
	if found {
		p.at++
	}
	return found
}

func (p *parser) require(text string) {
	switch {
	case p.accept(text):
	case text == ")":
		p.expected("a closing parenthesis")
	default:
		p.expected(text)
	}
}

func (p *parser) expected(what string) {
	switch t := p.peek(); {
	case t.kind == endToken:
		p.fail(t.errorf("expected %s, but the text ends", what))
	case t.is("||"):
		p.fail(t.errorf("write OR for either condition, or concat(a, b) to join text"))
	default:
		p.fail(t.errorf("expected %s, found %.*q", what, shownRunes, t.text()))
	}
}

// since returns the place from the start of first to the end of the last token taken.
func (p *parser) since(first token) place {
	return place{first.source, first.start, max(first.start, p.tokens[max(p.at-1, 0)].end)}
}

func (p *parser) column() (it item) {
	if name := p.peek(); p.peekSecond().is("=") {
		if !name.isName() || name.value == "" {
			p.fail(name.errorf("a column's name is a word, or some text in backticks"))
			return item{value: new(syntax)}
		}
		it.name, p.at = name.value, p.at+2
	}
	if it.value = p.expression(); it.name == "" {
		it.name = strings.Join(it.value.path, ".")
	}
	return it
}

// call returns the call that started at first and has just ended.
func (p *parser) call(first token, function string, args ...*syntax) *syntax {
	s := newCall(p.since(first), function, args...)
	p.checkDepth(s.place, s.height)
	return s
}

func (p *parser) checkDepth(at place, depth int) {
	if depth > maxDepth {
		p.fail(at.errorf("expressions nest deeper than the limit of %d", maxDepth))
	}
}

// nested parses a part that can hold another like it.
func (p *parser) nested(parse func() *syntax) *syntax {
	p.checkDepth(p.peek().place, p.depth)
	p.depth++
	defer func() { p.depth-- }()
	return parse()
}

func newCall(at place, function string, args ...*syntax) *syntax {
	s := &syntax{place: at, function: function}
	s.aggregated = isAggregate(s)
	for _, arg := range args {
		s.aggregated = s.aggregated || arg.aggregated
		if arg.function == function && (function == "AND" || function == "OR") {
			s.args, s.height = append(s.args, arg.args...), max(s.height, arg.height)
		} else {
			s.args, s.height = append(s.args, arg), max(s.height, arg.height+1)
		}
	}
	return s
}
