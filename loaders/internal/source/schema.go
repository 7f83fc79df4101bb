package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
)

// schema is the columns of some files, with those that their folders give them.
type schema struct {
	fields     []column.Field
	origins    []origin // of the fields
	positional bool     // some are still called _col0 or the like
	shadowed   []string // the files' columns that a folder's replace

	byName  map[string][]int // by foldedName
	example string           // the first file that has it
	columns []origin         // of the dataset's columns
	scanned []int            // the file's fields among those
}

// origin is an index into a file's fields, or one into its labels. The other is -1.
type origin struct{ field, label int }

var nowhere = origin{-1, -1}

func newSchema(stored []column.Field, labels []label, names []string) *schema {
	size := len(stored) + len(labels)
	s := &schema{fields: make([]column.Field, 0, size), origins: make([]origin, 0, size)}
	addLabel := func(i int) {
		if from := (origin{-1, i}); !slices.Contains(s.origins, from) {
			s.fields, s.origins = append(s.fields, column.Field{Path: []string{labels[i].name}, Type: labelType}), append(s.origins, from)
		}
	}
	for i, f := range stored {
		if position, ok := positionOf(f.Path[0]); ok && position < len(names) {
			f.Path = append([]string{strings.TrimSpace(names[position])}, f.Path[1:]...)
		} else if ok {
			s.positional = true
		}
		// The folder's value wins, as in Hive and Spark. Pruning has already gone by it.
		if l := indexOfLabel(labels, f.Path[0]); l >= 0 && len(f.Path) == 1 {
			s.shadowed = append(s.shadowed, f.Path[0])
			addLabel(l)
		} else {
			s.fields, s.origins = append(s.fields, f), append(s.origins, origin{i, -1})
		}
	}
	for i := range labels {
		addLabel(i)
	}
	return s
}

// positionOf reads the name that Hive once gave to every column: _col0 for the first.
func positionOf(name string) (position int, ok bool) {
	digits, ok := strings.CutPrefix(name, "_col")
	if !ok {
		return 0, false
	}
	position, err := strconv.Atoi(digits)
	return position, err == nil && position >= 0
}

// schemaSet lets files with the same columns share one schema.
type schemaSet struct {
	mu      sync.Mutex
	byNames map[string][]*schema
}

func (set *schemaSet) intern(s *schema) *schema {
	var names strings.Builder
	for _, f := range s.fields {
		names.WriteString(f.Path[len(f.Path)-1])
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, known := range set.byNames[names.String()] {
		if slices.EqualFunc(known.fields, s.fields, sameField) && slices.Equal(known.origins, s.origins) && slices.Equal(known.shadowed, s.shadowed) {
			return known
		}
	}
	s.byName = map[string][]int{}
	for i, f := range s.fields {
		s.byName[foldedName(f.Path)] = append(s.byName[foldedName(f.Path)], i)
	}
	if set.byNames == nil {
		set.byNames = map[string][]*schema{}
	}
	set.byNames[names.String()] = append(set.byNames[names.String()], s)
	return s
}

func sameField(a, b column.Field) bool {
	return slices.Equal(a.Path, b.Path) && a.Type == b.Type && a.List == b.List && a.Holds == b.Holds && a.Unreadable == b.Unreadable &&
		a.Numbering.Equal(b.Numbering)
}

func foldedName(path []string) string { return strings.ToLower(strings.Join(path, "\x00")) }

func dotted(path []string) string { return strings.Join(path, ".") }

// find returns the field with a name, without regard to case unless that is
// ambiguous, or -1.
func (s *schema) find(path []string) (int, error) {
	matches := s.byName[foldedName(path)]
	if len(matches) == 0 {
		return -1, nil
	}
	if len(matches) > 1 {
		exact := slices.DeleteFunc(slices.Clone(matches), func(i int) bool { return !slices.Equal(s.fields[i].Path, path) })
		if len(exact) != 1 {
			return 0, fmt.Errorf("%q is ambiguous: %s has both %q and %q",
				dotted(path), s.example, dotted(s.fields[matches[0]].Path), dotted(s.fields[matches[1]].Path))
		}
		matches = exact
	}
	if why := s.fields[matches[0]].Unreadable; why != "" {
		return 0, fmt.Errorf("column %q of %s cannot be read: %s", dotted(path), s.example, why)
	}
	return matches[0], nil
}

// nests reports whether the schema has a struct where path has a value, or the
// other way round.
func (s *schema) nests(path []string) bool {
	return slices.ContainsFunc(s.fields, func(f column.Field) bool {
		shared := min(len(f.Path), len(path))
		return (f.Type.Kind != column.Null || f.Unreadable != "") && slices.EqualFunc(f.Path[:shared], path[:shared], strings.EqualFold)
	})
}
