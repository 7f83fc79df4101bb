package expr

import (
	"bytes"
	"errors"

	"github.com/doris-etl/doris-etl/internal/column"
)

// maxPatternBytes bounds the time of LIKE, which at worst is the text's length times the pattern's.
const maxPatternBytes = 4096

var errLongPattern = errors.New("a pattern of LIKE is longer than the limit of 4096 bytes")

func like(b *binder, call *syntax, args []term) term {
	text, source, escape := b.text(call, args[0]), b.text(call, args[1]), byte('\\')
	if len(args) > 2 {
		mark := b.setting(call, args[2], "escape character")
		if len(mark) != 1 {
			return b.fail(args[2].at, "ESCAPE takes one ASCII character")
		}
		escape = mark[0]
	}
	if source.value == nil || source.value.IsNull(0) {
		return applyWith(boolType, func() kernel {
			var p pattern
			return rowKernel(func(out *column.Vector, args []*column.Vector, row int) error {
				err := p.compile(args[1].Bytes(row), escape)
				if err == nil {
					out.AppendWord(column.BoolWord(p.matches(args[0].Bytes(row))))
				}
				return err
			}).strict
		}, text, source)
	}
	p := new(pattern)
	if err := p.compile(source.value.Bytes(0), escape); err != nil {
		return b.fail(source.at, "%w", err)
	}
	result := eachWord(boolType, func(_ *output, dst []int64, args []*column.Vector) {
		for row := range dst {
			dst[row] = column.BoolWord(p.matches(args[0].Bytes(row)))
		}
	}, text)
	result.estimate = func(out *extent, args []*extent) {
		x, prefix := args[0], p.prefix()
		out.ofTest(args, 1, func() bool {
			least := x.samples.Bytes(x.least)
			return bytes.Compare(least[:min(len(least), len(prefix))], prefix) <= 0 && bytes.Compare(prefix, x.samples.Bytes(x.greatest)) <= 0
		})
	}
	return result
}

// pattern is a pattern of LIKE, cut into segments at each %.
type pattern struct {
	text     []byte // without the escapes and the %s
	wild     []bool // where text has an _ that stands for any character
	segments []segment
}

type segment struct {
	start, end int
	wild       bool
}

func (p *pattern) compile(source []byte, escape byte) error {
	if len(source) > maxPatternBytes {
		return errLongPattern
	}
	p.text, p.wild, p.segments = p.text[:0], p.wild[:0], p.segments[:0]
	var s segment
	for i := 0; i < len(source); i++ {
		c, wild := source[i], source[i] == '_'
		if c == escape && i+1 < len(source) && (source[i+1] == '%' || source[i+1] == '_' || source[i+1] == escape) {
			i++
			c, wild = source[i], false
		} else if c == '%' {
			p.segments, s = append(p.segments, s), segment{start: s.end, end: s.end}
			continue
		}
		p.text, p.wild = append(p.text, c), append(p.wild, wild)
		s.end, s.wild = len(p.text), s.wild || wild
	}
	p.segments = append(p.segments, s)
	return nil
}

// prefix returns what every match starts with.
func (p *pattern) prefix() []byte {
	end := 0
	for end < p.segments[0].end && !p.wild[end] {
		end++
	}
	return p.text[:end]
}

// matches never goes back: the leftmost match of a segment leaves the most room for the next.
func (p *pattern) matches(text []byte) bool {
	text, ok := p.cutPrefix(text, p.segments[0])
	last := len(p.segments) - 1
	if !ok || last == 0 {
		return ok && len(text) == 0
	}
	for _, s := range p.segments[1:last] {
		if text, ok = p.cutThrough(text, s); !ok {
			return false
		}
	}
	s := p.segments[last]
	if !s.wild {
		return bytes.HasSuffix(text, p.text[s.start:s.end])
	}
	text, ok = p.cutPrefix(text[max(startOfLast(text, countCharacters(p.text[s.start:s.end])), 0):], s)
	return ok && len(text) == 0
}

// cutPrefix returns what follows s at the start of text.
func (p *pattern) cutPrefix(text []byte, s segment) (rest []byte, ok bool) {
	if !s.wild {
		return bytes.CutPrefix(text, p.text[s.start:s.end])
	}
	for i := s.start; i < s.end; i++ {
		switch {
		case len(text) == 0 || !p.wild[i] && text[0] != p.text[i]:
			return nil, false
		case p.wild[i]:
			text = text[endOfFirst(text, 1):]
		default:
			text = text[1:]
		}
	}
	return text, true
}

// cutThrough returns what follows the first s in text.
func (p *pattern) cutThrough(text []byte, s segment) (rest []byte, ok bool) {
	if !s.wild {
		_, rest, ok = bytes.Cut(text, p.text[s.start:s.end])
		return rest, ok
	}
	for ; len(text) > 0 && !ok; text = text[endOfFirst(text, 1):] {
		rest, ok = p.cutPrefix(text, s)
	}
	return rest, ok
}
