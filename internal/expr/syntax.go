// Package expr is the column language. It parses a list of columns and a filter,
// checks them against the input's types, and evaluates them a column at a time.
//
// Text becomes syntax, in which every operator is a call. A binder turns syntax
// into a graph of typed nodes, with Doris's casts put in, constants folded and
// equal expressions shared. A program runs that graph on batches for one
// goroutine, and a [Pruner] runs it on the least and greatest values of columns.
//
// Every node is computed for every row. A row in which one fails, as by overflow,
// is only marked. The mark follows the value, and becomes an error if it reaches
// a result: so if, coalesce, AND and OR guard their operands without branching.
package expr

import (
	"fmt"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Columns is a parsed list of output columns.
type Columns struct{ items []item }

type item struct {
	name  string // empty for an expression that was given none
	value *syntax
}

// PassThrough returns the list that names each of the given columns.
func PassThrough(paths [][]string) *Columns {
	columns := new(Columns)
	for _, path := range paths {
		columns.items = append(columns.items, item{strings.Join(path, "."), &syntax{path: path}})
	}
	return columns
}

// Filter is a parsed condition on the rows of the input. Every row passes a nil one.
type Filter struct{ condition *syntax }

// syntax is a column's name or a call.
type syntax struct {
	place
	path []string
	// function is in lower case. Literals and operators are calls too, of symbols
	// or of names in upper case, which no function can have.
	function string
	args     []*syntax
	star     bool        // the call's argument is *
	literal  string      // of a NUMBER or a TEXT
	to       column.Type // of a cast

	height     int
	aggregated bool // it is or holds an aggregate
}

// written returns s as a user would type it.
func (s *syntax) written() string {
	if s.source != "" {
		return s.text()
	}
	return "`" + strings.Join(s.path, "`.`") + "`"
}

// Canonical returns a text that is the same for lists that differ only in spacing,
// comments, parentheses and the case of names. Ledgers and labels depend on it, so
// its form must never change.
func (c *Columns) Canonical() string {
	var text []byte
	for _, it := range c.items {
		text = fmt.Appendf(text, "%+q=", strings.ToLower(it.name))
		text = append(it.value.appendCanonical(text), ',')
	}
	return string(text)
}

// Canonical is like [Columns.Canonical]. It is empty for a nil filter.
func (f *Filter) Canonical() string {
	if f == nil {
		return ""
	}
	return string(f.condition.appendCanonical(nil))
}

func (s *syntax) appendCanonical(text []byte) []byte {
	switch s.function {
	case "":
		return fmt.Appendf(text, "%+q", strings.Split(strings.ToLower(strings.Join(s.path, "\x00")), "\x00"))
	case "NUMBER":
		return append(text, s.literal...)
	case "TEXT":
		return fmt.Appendf(text, "%+q", s.literal)
	}
	text = append(append(text, s.function...), '(')
	for i, arg := range s.args {
		if i > 0 {
			text = append(text, ',')
		}
		text = arg.appendCanonical(text)
	}
	if s.to.Kind != column.Null {
		text = fmt.Appendf(text, " AS %s", s.to)
	}
	return append(text, ')')
}
