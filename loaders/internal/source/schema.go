package source

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/suggest"
)

// schema is the columns of some files.
type schema struct {
	fields  []column.Field
	byName  map[string][]int // by foldedName
	example string           // the first file that has it
	scanned []int            // the field for each of the dataset's columns
}

// schemaSet lets files with the same columns share one schema.
type schemaSet struct {
	mu     sync.Mutex
	byHash map[string][]*schema
}

func (s *schemaSet) intern(fields []column.Field) *schema {
	var names strings.Builder
	for _, f := range fields {
		names.WriteString(f.Path[len(f.Path)-1])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.byHash[names.String()] {
		if slices.EqualFunc(known.fields, fields, sameField) {
			return known
		}
	}
	added := &schema{fields: fields, byName: map[string][]int{}}
	for i, f := range fields {
		added.byName[foldedName(f.Path)] = append(added.byName[foldedName(f.Path)], i)
	}
	if s.byHash == nil {
		s.byHash = map[string][]*schema{}
	}
	s.byHash[names.String()] = append(s.byHash[names.String()], added)
	return added
}

func sameField(a, b column.Field) bool {
	return slices.Equal(a.Path, b.Path) && a.Type == b.Type && a.List == b.List && a.Holds == b.Holds && a.Unreadable == b.Unreadable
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

// Names returns the name of every column that any file has.
func (d *Dataset) Names() (names [][]string) {
	earlier := map[string]bool{}
	for _, s := range d.schemas {
		for _, f := range s.fields {
			if !earlier[foldedName(f.Path)] {
				names = append(names, f.Path)
			}
		}
		for name := range s.byName {
			earlier[name] = true
		}
	}
	return names
}

// Column has a column scanned. It returns its index in batches, and the one type
// that holds its values in every file.
func (d *Dataset) Column(path []string) (int, column.Field, error) {
	var common column.Field
	var having, lacking *schema
	indexes := make([]int, len(d.schemas))
	for i, s := range d.schemas {
		var err error
		if indexes[i], err = s.find(path); err != nil {
			return 0, common, err
		}
		if indexes[i] < 0 {
			lacking = s
			continue
		}
		field := s.fields[indexes[i]]
		if field.Type.Kind == column.Instant {
			field.Type.Kind = column.DateTime
		}
		if having == nil || common.Type.Kind == column.Null && !common.List {
			common, having = field, s
		} else if !widen(&common, field) {
			return 0, common, fmt.Errorf("column %q is %s in %s, but %s in %s",
				dotted(path), common.TypeName(), having.example, field.TypeName(), s.example)
		}
	}
	switch {
	case having == nil:
		return 0, common, d.noSuchColumn(path)
	case lacking != nil:
		return 0, common, fmt.Errorf("column %q is in %s, but not in %s", dotted(path), having.example, lacking.example)
	}
	return d.register(indexes, common), common, nil
}

func (d *Dataset) register(indexes []int, field column.Field) int {
	if at := slices.Index(d.schemas[0].scanned, indexes[0]); at >= 0 {
		return at
	}
	for i, s := range d.schemas {
		s.scanned = append(s.scanned, indexes[i])
	}
	d.columns = append(d.columns, field)
	return len(d.columns) - 1
}

func (d *Dataset) noSuchColumn(path []string) error {
	var names []string
	for _, name := range d.Names() {
		if len(name) > len(path) && foldedName(name[:len(path)]) == foldedName(path) {
			return fmt.Errorf("column %q is a struct; name one of its members, such as %s", dotted(path), dotted(name))
		}
		names = append(names, dotted(name))
	}
	hint := suggest.Hint(dotted(path), names)
	if slices.Contains(names, dotted(path)) {
		hint = fmt.Sprintf("; a name that holds a dot goes in backticks: `%s`", dotted(path))
	}
	if hint == "" {
		const shown = 20
		if len(names) > shown {
			names = append(names[:shown], "...")
		}
		hint = "; it has " + strings.Join(names, ", ")
	}
	return fmt.Errorf("%s has no column %q%s", d.schemas[0].example, dotted(path), hint)
}

// widen makes f hold other's values too, if that changes no word and no byte.
func widen(f *column.Field, other column.Field) bool {
	a, b := f.Type, other.Type
	signed := func(t column.Type) bool { return t.IsInteger() && t.Kind != column.Uint64 }
	switch {
	case b.Kind == column.Null && !other.List && !f.List:
	case f.List != other.List, f.Holds != other.Holds && f.Holds != column.Null && other.Holds != column.Null:
		return false
	case a == b, b.Kind == column.Null:
	case a.Kind == column.Null:
		f.Type = b
	case signed(a) && signed(b), a.IsFloat() && b.IsFloat():
		f.Type.Kind = max(a.Kind, b.Kind)
	case a.IsText() && b.IsText(): // old writers did not mark their strings
		f.Type.Kind = column.String
	case a.Kind == column.DateTime && b.Kind == column.DateTime:
		f.Type.Scale = max(a.Scale, b.Scale)
	case a.Kind == column.Decimal && b.Kind == column.Decimal && a.Scale == b.Scale && a.IsBytes() == b.IsBytes():
		f.Type.Precision = max(a.Precision, b.Precision)
	default:
		return false
	}
	f.Holds = max(f.Holds, other.Holds)
	return true
}
