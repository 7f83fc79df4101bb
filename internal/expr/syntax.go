// Package expr is the column language. It parses a list of columns, checks it
// against the input's types, and evaluates it a column at a time.
package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/doris-etl/doris-etl/internal/printable"
)

// Columns is a parsed list of output columns.
type Columns struct{ items []item }

type item struct {
	name  string
	value *syntax
}

// syntax is a column's name or a call.
type syntax struct {
	place
	path     []string
	function string // in lower case
	args     []*syntax
	star     bool // the call's argument is *
}

// key is the same for expressions that differ only in case and spacing.
func (s *syntax) key() string {
	if s.function == "" {
		return strings.ToLower(fmt.Sprintf("%q", s.path))
	}
	args := make([]string, len(s.args))
	for i, arg := range s.args {
		args[i] = arg.key()
	}
	return s.function + "(" + strings.Join(args, ",") + ")"
}

// place is a stretch of the source.
type place struct {
	source     string
	start, end int
}

func (p place) text() string { return p.source[p.start:p.end] }

func (p place) errorf(format string, args ...any) error {
	return &placedError{p, fmt.Errorf(format, args...)}
}

type placedError struct {
	place
	cause error
}

func (e *placedError) Unwrap() error { return e.cause }

// Error shows the line, or as much of it as a terminal holds, with a mark under the place.
func (e *placedError) Error() string {
	if e.source == "" {
		return e.cause.Error()
	}
	const context = 60
	before := []rune(e.source[strings.LastIndexByte(e.source[:e.start], '\n')+1 : e.start])
	rest, _, _ := strings.Cut(e.source[e.start:], "\n")
	lead := printable.String(string(before[max(len(before)-context, 0):]))
	marks := min(max(utf8.RuneCountInString(e.text()), 1), context)
	return fmt.Sprintf("%v\n    %s%.*s\n    %*s%s", e.cause, lead, context, printable.String(rest),
		printable.Width(lead), "", strings.Repeat("^", marks))
}

// PassThrough returns the list that names each of the given columns.
func PassThrough(paths [][]string) *Columns {
	columns := new(Columns)
	for _, path := range paths {
		columns.items = append(columns.items, item{strings.Join(path, "."), &syntax{path: path}})
	}
	return columns
}
