package expr

import (
	"fmt"
	"strings"

	"github.com/doris-etl/doris-etl/internal/printable"
)

// shownRunes is how much of an expression or a value a message repeats.
const shownRunes = 60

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
	before := []rune(e.source[strings.LastIndexByte(e.source[:e.start], '\n')+1 : e.start])
	lead := printable.String(string(before[max(len(before)-shownRunes, 0):]))
	return fmt.Sprintf("%v\n    %s%s\n    %*s%s", e.cause, lead, firstLine(e.source[e.start:]),
		printable.Width(lead), "", strings.Repeat("^", max(printable.Width(firstLine(e.text())), 1)))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return printable.String(fmt.Sprintf("%.*s", shownRunes, strings.TrimSuffix(line, "\r")))
}

// name returns s for a message: on one line, and short.
func (s *syntax) name() string {
	text := strings.Join(strings.Fields(s.written()), " ")
	if short := fmt.Sprintf("%.*s", shownRunes, text); short != text {
		return short + "..."
	}
	return text
}
