package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/suggest"
)

const nameThem = "; its columns have only Hive's numbers, so give their names in order with --column-names"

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

// Shadowed returns the names of the job's columns that come from folders although
// some file has a column of that name too.
func (d *Dataset) Shadowed() (names []string) {
	for _, f := range d.columns {
		isThis := func(name string) bool { return strings.EqualFold(name, dotted(f.Path)) }
		if slices.ContainsFunc(d.schemas, func(s *schema) bool { return slices.ContainsFunc(s.shadowed, isThis) }) {
			names = append(names, dotted(f.Path))
		}
	}
	return names
}

// Column has a column scanned. It returns its index in batches, and the one type
// that holds its values in every file.
func (d *Dataset) Column(path []string) (int, column.Field, error) {
	origins, common, err := d.resolve(path)
	if err != nil {
		return 0, common, err
	}
	for at := range d.columns {
		same := slices.EqualFunc(d.schemas, origins, func(s *schema, from origin) bool { return s.columns[at] == from })
		if same && slices.Equal(d.columns[at].Path, common.Path) {
			return at, common, nil
		}
	}
	for i, s := range d.schemas {
		if s.columns = append(s.columns, origins[i]); origins[i].field >= 0 {
			s.scanned = append(s.scanned, origins[i].field)
		}
	}
	d.columns = append(d.columns, common)
	return len(d.columns) - 1, common, nil
}

// resolve finds a column in each schema.
func (d *Dataset) resolve(path []string) (origins []origin, common column.Field, err error) {
	var having *schema
	var lacking []*schema
	for _, s := range d.schemas {
		index, err := s.find(path)
		if err != nil {
			return nil, common, err
		}
		if index < 0 {
			origins, lacking = append(origins, nowhere), append(lacking, s)
			continue
		}
		origins = append(origins, s.origins[index])
		if field := asRead(s.fields[index]); having == nil || common.Type.Kind == column.Null && !common.List {
			common, having = field, s
		} else if !widen(&common, field) {
			return nil, common, fmt.Errorf("column %q is %s in %s, but %s in %s",
				dotted(path), common.TypeName(), having.example, field.TypeName(), s.example)
		}
	}
	if having == nil {
		if having, common = d.amongPruned(path); having == nil {
			return nil, common, d.noSuchColumn(path)
		}
	}
	for _, s := range lacking {
		if remedy := d.whyNotNull(s, path); remedy != "" {
			return nil, common, fmt.Errorf("column %q is in %s, but not in %s%s", dotted(path), having.example, s.example, remedy)
		}
	}
	return origins, common, nil
}

func asRead(f column.Field) column.Field {
	if f.Type.Kind == column.Instant {
		f.Type.Kind = column.DateTime
	}
	return f
}

// amongPruned looks for a column in one pruned file. A job on old folders then has
// the column that was added later, just as it would if it read the new ones too.
func (d *Dataset) amongPruned(path []string) (*schema, column.Field) {
	if !d.options.MissingAsNull {
		return nil, column.Field{}
	}
	file, _ := d.listing.prunedSample(d.ctx) // without it, the column is just missing
	if file == nil {
		return nil, column.Field{}
	}
	opened, err := file.OpenColumns(d.ctx)
	if err != nil {
		return nil, column.Field{}
	}
	defer opened.Close()
	s := new(schemaSet).intern(newSchema(opened.Fields(), file.labels, d.options.ColumnNames))
	if index, err := s.find(path); err == nil && index >= 0 {
		s.example = file.Path
		return s, asRead(s.fields[index])
	}
	return nil, column.Field{}
}

// whyNotNull ends the error for a column that a schema lacks, or returns nothing
// if the column may be read as NULL there.
func (d *Dataset) whyNotNull(s *schema, path []string) string {
	switch {
	case s.positional:
		return nameThem
	case s.nests(path):
		return ", where that name has another shape"
	case !d.options.MissingAsNull:
		return "; pass --missing-as-null to read it as NULL there"
	}
	return ""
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
	if d.schemas[0].positional && hint == "" {
		hint = nameThem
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

// widen makes f hold other's values too, if a type can.
func widen(f *column.Field, other column.Field) bool {
	a, b := f.Type, other.Type
	switch {
	case b.Kind == column.Null && !other.List && !f.List:
	case f.List != other.List, f.Numbering.Dictionary != other.Numbering.Dictionary, f.Holds != other.Holds && f.Holds != column.Null && other.Holds != column.Null:
		return false
	case a == b, b.Kind == column.Null:
	case a.Kind == column.Null:
		f.Type = b
	case a.IsInteger() && b.IsInteger(), a.IsFloat() && b.IsFloat(): // beside Uint64, a negative value is refused when it is read
		f.Type.Kind = max(a.Kind, b.Kind)
	case a.IsText() && b.IsText(): // old writers did not mark their strings
		f.Type.Kind = column.String
	case a.Kind == column.DateTime && b.Kind == column.DateTime:
		f.Type.Scale = max(a.Scale, b.Scale)
	case a.Kind == column.Decimal && b.Kind == column.Decimal && a.Scale == b.Scale:
		f.Type.Precision = max(a.Precision, b.Precision)
	default:
		return false
	}
	f.Holds = max(f.Holds, other.Holds)
	for _, mark := range other.Numbering.Marks {
		if !slices.Contains(f.Numbering.Marks, mark) {
			f.Numbering.Marks = append(slices.Clip(f.Numbering.Marks), mark)
		}
	}
	return true
}
