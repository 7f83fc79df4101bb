package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
)

// The schema is a tree, stored depth first, and only its leaves hold data. Each
// entry of a leaf has two levels that place it in the tree. The definition level
// counts the optional and repeated nodes above it that are present; there is a
// value only if all are. The repetition level is 0 where a row starts.
//
//	optional group tags (LIST) {     definition 0: the list is NULL
//	  repeated group list {          definition 1: the list is empty
//	    optional binary element      definition 2: a NULL element; 3: a value

// leaf is a field with all that is needed to decode it.
type leaf struct {
	column.Field
	conversion
	element *format.SchemaElement

	// chunk is its place in a row group. An unreadable group spans several.
	chunk, chunks int
	// valueLevel is the definition level of an entry that has a value, and
	// elementLevel the least of one that is an element of the list.
	valueLevel, elementLevel uint32
}

func (l *leaf) name() string { return strings.Join(l.Path, ".") }

// ancestry is what a node inherits from those above it.
type ancestry struct {
	path                []string
	depth, lists        int
	level, elementLevel uint32
}

type schemaWalker struct {
	rest      []format.SchemaElement
	calendars calendars
	leaves    []leaf
	chunks    int
}

// flatten returns the fields of a schema and the number of chunks in a row group.
func flatten(schema []format.SchemaElement, c calendars) ([]leaf, int, error) {
	if len(schema) == 0 {
		return nil, 0, errors.New("the schema is empty")
	}
	w := schemaWalker{rest: schema[1:], calendars: c}
	if err := w.members(&schema[0], ancestry{}); err != nil {
		return nil, 0, err
	}
	if len(w.rest) > 0 {
		return nil, 0, errors.New("the schema has nodes outside its root")
	}
	return w.leaves, w.chunks, nil
}

func (w *schemaWalker) members(group *format.SchemaElement, a ancestry) error {
	for range group.NumChildren.V {
		if err := w.visit(a, true); err != nil {
			return err
		}
	}
	return nil
}

// pop takes the next node and adds it to a.
func (w *schemaWalker) pop(a *ancestry) (*format.SchemaElement, error) {
	if len(w.rest) == 0 {
		return nil, errors.New("the schema ends inside a group")
	}
	if a.depth++; a.depth > maxSchemaDepth {
		return nil, overLimit("levels in the schema", int64(a.depth), maxSchemaDepth)
	}
	e := &w.rest[0]
	w.rest = w.rest[1:]
	switch e.RepetitionType.V {
	case format.Required:
	case format.Optional:
		a.level++
	case format.Repeated:
		a.level++
		a.lists++
		a.elementLevel = a.level
	default:
		return nil, fmt.Errorf("column %q has the unknown repetition %d", e.Name, e.RepetitionType.V)
	}
	return e, nil
}

// visit walks the next node. The element of a list is not named in paths.
func (w *schemaWalker) visit(a ancestry, named bool) error {
	e, err := w.pop(&a)
	if err != nil {
		return err
	}
	if named {
		a.path = append(slices.Clip(a.path), e.Name)
	}
	if !isGroup(e) {
		return w.addLeaf(e, a)
	}
	switch logicalType(e).(type) {
	case *format.MapType:
		return w.addUnreadable(e, a, "it is a map")
	case *format.VariantType:
		return w.addUnreadable(e, a, "it is a variant")
	case *format.ListType:
		if e.NumChildren.V != 1 || len(w.rest) == 0 || w.rest[0].RepetitionType.V != format.Repeated {
			return w.addUnreadable(e, a, "it is marked as a list but not laid out as one")
		}
		if wrapsElement(e.Name, w.rest) {
			if _, err := w.pop(&a); err != nil {
				return err
			}
		}
		return w.visit(a, false)
	}
	return w.members(e, a)
}

func isGroup(e *format.SchemaElement) bool { return e.NumChildren.V > 0 || !e.Type.Valid }

// wrapsElement reports whether the repeated node of a list, nodes[0], is the
// middle of the standard three levels. In older layouts it is the element itself.
func wrapsElement(list string, nodes []format.SchemaElement) bool {
	repeated := &nodes[0]
	return repeated.NumChildren.V == 1 && repeated.Name != "array" && repeated.Name != list+"_tuple" &&
		len(nodes) > 1 && nodes[1].RepetitionType.V != format.Repeated
}

func (w *schemaWalker) addLeaf(e *format.SchemaElement, a ancestry) error {
	if w.chunks == maxColumns {
		return overLimit("columns or more", maxColumns+1, maxColumns)
	}
	l := leaf{element: e, chunk: w.chunks, chunks: 1, valueLevel: a.level, elementLevel: a.elementLevel}
	l.Path, l.List = a.path, a.lists > 0
	if err := l.resolveType(w.calendars); err != nil {
		l.Unreadable = err.Error()
	} else if a.lists > 1 {
		l.Unreadable = "it is a list inside a list"
	}
	w.leaves = append(w.leaves, l)
	w.chunks++
	return nil
}

// addUnreadable makes one field of a whole group.
func (w *schemaWalker) addUnreadable(group *format.SchemaElement, a ancestry, why string) error {
	leaves, first := len(w.leaves), w.chunks
	err := w.members(group, a)
	w.leaves = append(w.leaves[:leaves], leaf{
		Field:   column.Field{Path: a.path, Unreadable: why},
		element: group, chunk: first, chunks: w.chunks - first,
	})
	return err
}
