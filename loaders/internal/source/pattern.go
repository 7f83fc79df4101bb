package source

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/doris-etl/doris-etl/internal/storage"
)

// pattern chooses among the paths from some folder.
type pattern struct {
	text        string
	segments    []string
	fixed       int // how many segments come before the first "**"
	foldersOnly bool
}

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[{") }

// parsePattern splits off the folder where a path's wildcards start.
func parsePattern(path string) (base string, p *pattern, err error) {
	p = new(pattern)
	base, p.text = doublestar.SplitPattern(filepath.ToSlash(path))
	if storage.IsRemote(path) && !storage.IsRemote(base) {
		return "", nil, errors.New("a bucket's name cannot be a pattern")
	}
	p.text, p.foldersOnly = strings.CutSuffix(p.text, "/")
	p.segments = strings.Split(p.text, "/")
	if slices.ContainsFunc(p.segments, func(segment string) bool { return !doublestar.ValidatePattern(segment) }) {
		return "", nil, errors.New("the pattern has a [ or a { that is not closed before the next /")
	}
	if p.fixed = slices.Index(p.segments, "**"); p.fixed < 0 {
		p.fixed = len(p.segments)
	}
	return strings.TrimSuffix(base, "/") + "/", p, nil
}

// match is called for each entry of a folder that leads on. It reports whether the
// entry matches, whether it is a folder below which others may, and whether the
// pattern itself spells the "." or "_" that its name starts with.
func (p *pattern) match(relative []string, isFolder bool) (matches, leadsOn, asked bool) {
	last := len(relative) - 1
	candidates := p.segments[p.fixed:]
	if last < p.fixed {
		if candidates = p.segments[last : last+1]; !doublestar.MatchUnvalidated(candidates[0], relative[last]) {
			return false, false, false
		}
	}
	matches = (isFolder || !p.foldersOnly) && doublestar.MatchUnvalidated(p.text, strings.Join(relative, "/"))
	asked = slices.ContainsFunc(candidates, func(segment string) bool {
		return isHidden(segment) && doublestar.MatchUnvalidated(segment, relative[last])
	})
	return matches, isFolder, asked
}
