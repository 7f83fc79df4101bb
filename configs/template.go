package configs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// syntax is what a setting's text is written in.
type syntax int

const (
	plainText syntax = iota
	inputPath        // may have a range
	sqlText
)

// template is a setting that depends on the period. Its variables are filled in.
type template []piece

// piece is text, and then perhaps a placeholder.
type piece struct {
	text        string
	placeholder *placeholder
	bare        bool // the placeholder is in an expression, outside quotes
}

// parseTemplate reads variables and placeholders in one pass, so that no value is taken for either.
func parseTemplate(text string, s syntax) (template, error) {
	var t template
	var out strings.Builder
	var sql sqlState
	for text != "" {
		value, size, err := cutVariable(text, false)
		var p *placeholder
		if size == 0 && err == nil && !sql.inComment {
			p, err = cutPlaceholder(text)
		}
		switch {
		case sql.inComment:
			size = sql.advance(text)
			value = text[:size]
		case err != nil && size == 0 && sql.quote != 0 && text[0] == '{':
			return nil, fmt.Errorf(`%w (a plain brace is written \{)`, err)
		case err != nil:
			return nil, err
		case p != nil:
			t = append(t, piece{out.String(), p, s == sqlText && sql.quote == 0})
			out.Reset()
			size = len(p.text)
		case size > 0:
			value = escapeIn(sql.quote, value)
		case s == sqlText:
			size = sql.advance(text)
			value = text[:size]
		default:
			value, size = text[:1], 1
		}
		out.WriteString(value)
		text = text[size:]
	}
	t = append(t, piece{text: out.String()})
	return t, t.check(s)
}

func (t template) check(s syntax) error {
	ranges := 0
	for i, piece := range t[:len(t)-1] {
		p := piece.placeholder
		if p.isRange {
			ranges++
		}
		switch {
		case p.isRange && s != inputPath:
			return fmt.Errorf("%s: only an input path can have a range; name its ends, as in {date-6}..{date} or BETWEEN '{date-6}' AND '{date}'", p.text)
		case ranges > 1:
			return errors.New("a path can have one range; put all that changes in its format, as in {date-6..date:%Y/%m/%d}")
		case piece.bare && !p.isNumber():
			return fmt.Errorf("%s goes in quotes, or it is arithmetic: '%[1]s'", p.text)
		case strings.HasSuffix(piece.text, "{") && strings.HasPrefix(t[i+1].text, "}"):
			return fmt.Errorf("{%s} has a pair of braces too many", p.text)
		}
	}
	return nil
}

// sqlState follows an expression far enough to know what is in quotes.
type sqlState struct {
	quote     byte
	inComment bool
}

// advance moves past a character or an escape, and returns its size.
func (s *sqlState) advance(text string) int {
	switch c := text[0]; {
	case s.inComment:
		s.inComment = c != '\n'
	case s.quote == 0 && strings.HasPrefix(text, "--"):
		s.inComment = len(text) == 2 || text[2] <= ' '
	case s.quote == 0 && strings.IndexByte("'\"`", c) >= 0:
		s.quote = c
	case c == s.quote:
		s.quote = 0
	case c == '\\' && s.quote != 0 && s.quote != '`':
		return min(2, len(text))
	}
	return 1
}

// escapeIn writes a value so that it stays inside some quotes, if there are any.
func escapeIn(quote byte, value string) string {
	if quote == 0 {
		return value
	}
	if quote != '`' {
		value = strings.ReplaceAll(value, `\`, `\\`)
	}
	return strings.ReplaceAll(value, string(quote), string(quote)+string(quote))
}

// unit returns the shortest period that the template tells from the next.
func (t template) unit(others Unit) Unit {
	for _, piece := range t {
		if p := piece.placeholder; p != nil && others != Hour {
			others = p.unit
		}
	}
	return others
}

// fill returns the template's text for a period, or several for a range.
func (t template) fill(period Period) []string {
	filled := []string{""}
	for _, piece := range t {
		texts := []string{""}
		if piece.placeholder != nil {
			texts = piece.placeholder.texts(period)
		}
		var longer []string
		for _, start := range filled {
			for _, text := range texts {
				longer = append(longer, start+piece.text+text)
			}
		}
		filled = longer
	}
	return filled
}

// pattern returns the text with the placeholders left in, which is that of no period.
func (t template) pattern() string {
	var out strings.Builder
	for _, piece := range t {
		out.WriteString(piece.text)
		if piece.bare {
			out.WriteString("`" + piece.placeholder.text + "`")
		} else if piece.placeholder != nil {
			out.WriteString(piece.placeholder.text)
		}
	}
	return out.String()
}

// followsWildcard reports whether a path has a placeholder in or below a name with a wildcard.
func (t template) followsWildcard() bool {
	return slices.ContainsFunc(t[:len(t)-1], func(p piece) bool { return hasWildcard(p.text) })
}

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*?[{") }
