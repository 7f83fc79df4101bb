package source

import (
	"errors"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

var errUnknownYet = errors.New("the column is not known yet")

// sieve asks all filters about the same columns.
type sieve []*expr.Pruner

func newSieve(options Options, schema expr.Schema) (s sieve) {
	if slices.Contains(options.Filters, nil) {
		return nil
	}
	for _, filter := range options.Filters {
		s = append(s, filter.Pruner(schema, options.Zone))
	}
	return s
}

func (s sieve) mayPass(ranges []column.Range) bool {
	return s == nil || slices.ContainsFunc(s, func(p *expr.Pruner) bool { return p.MayPass(ranges) })
}

// folderSieve prunes by the columns of folders, before any other is known.
type folderSieve struct {
	options Options
	byNames map[string]sieve

	// The files of a folder all ask the same.
	last   []label
	answer bool
}

func newFolderSieve(options Options) *folderSieve {
	return &folderSieve{options: options, byNames: map[string]sieve{}}
}

func (f *folderSieve) mayPass(labels []label) bool {
	if len(labels) == 0 {
		return true
	}
	if slices.Equal(labels, f.last) {
		return f.answer
	}
	names, ranges := make([]string, len(labels)), make([]column.Range, len(labels))
	for i, l := range labels {
		names[i], ranges[i] = l.name, l.asRange()
	}
	key := strings.Join(names, "\x00")
	if _, ok := f.byNames[key]; !ok {
		f.byNames[key] = newSieve(f.options, func(path []string) (int, column.Field, error) {
			if i := indexOfLabel(labels, path[0]); i >= 0 && len(path) == 1 {
				return i, column.Field{Path: path, Type: labelType}, nil
			}
			return 0, column.Field{}, errUnknownYet
		})
	}
	f.last, f.answer = labels, f.byNames[key].mayPass(ranges)
	return f.answer
}

func (l label) asRange() column.Range {
	if l.value.IsNull(0) {
		return column.Range{OnlyNulls: true}
	}
	bounds := new(column.Vector)
	bounds.Select(l.value, []uint32{0, 0})
	return column.Range{Bounds: bounds, NoNulls: true}
}

// groupSieve prunes row groups and stripes by their statistics. It collects those
// while footers are read, and judges once all files have agreed on the types.
type groupSieve struct {
	paths [][]string // of the columns that the filters name
	types []column.Type
	clock column.Clock
	sieve
}

func newGroupSieve(options Options) *groupSieve {
	s := &groupSieve{clock: column.Clock{Zone: options.Zone}}
	newSieve(options, func(path []string) (int, column.Field, error) {
		if s.indexOf(path) < 0 {
			s.paths = append(s.paths, path)
		}
		return 0, column.Field{}, errUnknownYet
	})
	return s
}

func (s *groupSieve) indexOf(path []string) int {
	return slices.IndexFunc(s.paths, func(other []string) bool { return slices.Equal(other, path) })
}

// rangesOf may be called concurrently.
func (s *groupSieve) rangesOf(m *member) ([][]column.Range, error) {
	if len(s.paths) == 0 {
		return nil, nil
	}
	var fields, places []int
	constant := make([]column.Range, len(s.paths))
	for i, path := range s.paths {
		switch index, err := m.schema.find(path); {
		case err != nil: // planning will report it
		case index < 0:
			constant[i].OnlyNulls = true
		case m.schema.origins[index].label >= 0:
			constant[i] = m.labels[m.schema.origins[index].label].asRange()
		default:
			fields, places = append(fields, m.schema.origins[index].field), append(places, i)
		}
	}
	if len(fields) == 0 {
		return slices.Repeat([][]column.Range{constant}, len(m.rows)), nil
	}
	ranges, err := m.opened.Ranges(fields)
	for group, stored := range ranges {
		ranges[group] = slices.Clone(constant)
		for i, place := range places {
			ranges[group][place] = stored[i]
		}
	}
	return ranges, err
}

func (s *groupSieve) bind(d *Dataset) {
	s.types = make([]column.Type, len(s.paths))
	s.sieve = newSieve(d.options, func(path []string) (int, column.Field, error) {
		_, field, err := d.resolve(path)
		index := s.indexOf(path)
		if err != nil || index < 0 {
			return 0, field, errUnknownYet
		}
		s.types[index] = field.Type
		return index, field, nil
	})
}

func (s *groupSieve) mayPass(m *member, group int) bool {
	var ranges []column.Range
	for i, t := range s.types {
		r := m.ranges[group][i]
		if t.Kind != column.Null {
			r.Bounds = adaptBounds(r.Bounds, t, &s.clock)
		}
		ranges = append(ranges, r)
	}
	return s.sieve.mayPass(ranges)
}
