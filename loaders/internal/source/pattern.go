package source

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/doris-etl/doris-etl/internal/storage"
)

const maxPatternDepth = 63

// pattern chooses among the paths from some folder, a name at a time, so that only
// folders that may lead to a match are listed.
type pattern struct {
	segments    []string
	foldersOnly bool
}

// progress has bit i set if the names so far can match the first i segments.
type progress uint64

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[{") }

// parsePattern splits off the folder where a path's wildcards start.
func parsePattern(path string) (base string, p *pattern, err error) {
	base, text := doublestar.SplitPattern(filepath.ToSlash(path))
	text, foldersOnly := strings.CutSuffix(text, "/")
	p = &pattern{strings.Split(text, "/"), foldersOnly}
	switch {
	case storage.IsRemote(path) && !storage.IsRemote(base):
		return "", nil, errors.New("a bucket's name cannot be a pattern")
	case len(p.segments) > maxPatternDepth:
		return "", nil, fmt.Errorf("the pattern has more levels than the limit of %d", maxPatternDepth)
	case slices.ContainsFunc(p.segments, func(segment string) bool { return !doublestar.ValidatePattern(segment) }):
		return "", nil, errors.New("the pattern has a [ or a { that is not closed before the next /")
	}
	return strings.TrimSuffix(base, "/") + "/", p, nil
}

// step takes the next name. A hidden one counts towards asked only where the
// pattern itself spells its "." or "_".
func (p *pattern) step(from progress, name string) (all, asked progress) {
	from = p.skipStars(from)
	for i, segment := range p.segments {
		var next progress
		switch {
		case from>>i&1 == 0:
		case segment == "**":
			next = 1 << i
		case doublestar.MatchUnvalidated(segment, name):
			next = 2 << i
		}
		if all |= next; !isHidden(name) || isHidden(segment) {
			asked |= next
		}
	}
	return all, asked
}

// skipStars lets each "**" stand for no name at all.
func (p *pattern) skipStars(at progress) progress {
	for i, segment := range p.segments {
		if segment == "**" && at>>i&1 == 1 {
			at |= 2 << i
		}
	}
	return at
}

func (p *pattern) matches(at progress, isFolder bool) bool {
	return p.skipStars(at)>>len(p.segments) != 0 && (isFolder || !p.foldersOnly)
}
