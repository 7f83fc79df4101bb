package orc

import (
	"errors"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// kind is the format's Type.Kind.
type kind uint64

const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
	kindGeometry
	kindGeography
)

const (
	microsecondDigits = 6
	// Hive 0.11 declared no precision or scale. This is the scale that Doris and
	// ORC's Java reader give such a column.
	undeclaredScale = 10
)

// kinds gives each kind's name in ORC and, if it can be read, the type it is read as.
var kinds = [...]struct {
	name string
	as   column.Type
}{
	kindBoolean:   {"boolean", column.Type{Kind: column.Bool}},
	kindByte:      {"tinyint", column.Type{Kind: column.Int8}},
	kindShort:     {"smallint", column.Type{Kind: column.Int16}},
	kindInt:       {"int", column.Type{Kind: column.Int32}},
	kindLong:      {"bigint", column.Type{Kind: column.Int64}},
	kindFloat:     {"float", column.Type{Kind: column.Float32}},
	kindDouble:    {"double", column.Type{Kind: column.Float64}},
	kindString:    {"string", column.Type{Kind: column.String}},
	kindVarchar:   {"varchar", column.Type{Kind: column.String}},
	kindChar:      {"char", column.Type{Kind: column.String}},
	kindBinary:    {"binary", column.Type{Kind: column.Binary}},
	kindDecimal:   {"decimal", column.Type{Kind: column.Decimal, Precision: column.MaxDigits, Scale: undeclaredScale}},
	kindDate:      {"date", column.Type{Kind: column.Date}},
	kindTimestamp: {"timestamp", column.Type{Kind: column.DateTime, Scale: microsecondDigits}},
	kindInstant:   {"timestamp with local time zone", column.Type{Kind: column.Instant, Scale: microsecondDigits}},
	kindList:      {name: "array"},
	kindMap:       {name: "map"},
	kindStruct:    {name: "struct"},
	kindUnion:     {name: "union"},
	kindGeometry:  {name: "geometry"},
	kindGeography: {name: "geography"},
}

// typeNode is a column of the schema, which is a tree listed in pre-order. A
// column's id is its place in that list.
type typeNode struct {
	kind      kind
	children  int
	names     []string
	length    uint64
	precision uint64
	scale     uint64

	parent int // -1 for the root
	end    int // the id after those of the subtree
}

func (n *typeNode) String() string {
	switch {
	case n.kind >= kind(len(kinds)):
		return fmt.Sprintf("type of kind %d", n.kind)
	case n.kind == kindDecimal && n.precision > 0:
		return fmt.Sprintf("decimal(%d,%d)", n.precision, n.scale)
	case n.kind == kindChar || n.kind == kindVarchar:
		return fmt.Sprintf("%s(%d)", kinds[n.kind].name, n.length)
	}
	return kinds[n.kind].name
}

// scalarType returns the type that the column is read as, if there is one.
func (n *typeNode) scalarType() (column.Type, bool) {
	switch {
	case n.kind >= kind(len(kinds)) || n.precision > column.MaxDigits:
		return column.Type{}, false
	case n.kind == kindDecimal && n.precision > 0:
		return column.Type{Kind: column.Decimal, Precision: uint8(n.precision), Scale: uint8(n.scale)}, n.scale <= n.precision
	}
	t := kinds[n.kind].as
	return t, t.Kind != column.Null
}

// leaf names the columns behind a field.
type leaf struct {
	column int
	list   int // the list that the column is in, or -1
}

var errBadTree = errors.New("the schema is not a well-formed tree")

// link sets parent and end throughout the subtree at id.
func link(types []typeNode, id, parent, depth int) error {
	switch {
	case id == len(types) || types[id].kind == kindList && types[id].children != 1:
		return errBadTree
	case depth > maxDepth:
		return fmt.Errorf("the schema is nested deeper than the limit of %d", maxDepth)
	}
	node := &types[id]
	node.parent, node.end = parent, id+1
	for range node.children {
		if err := link(types, node.end, id, depth+1); err != nil {
			return err
		}
		node.end = types[node.end].end
	}
	return nil
}

// flatten turns the schema into fields.
func flatten(types []typeNode, encrypted map[uint64]bool) ([]column.Field, []leaf, error) {
	if err := link(types, 0, -1, 0); err != nil {
		return nil, nil, err
	}
	if types[0].end != len(types) {
		return nil, nil, errBadTree
	}
	f := flattener{types: types, encrypted: encrypted}
	var root column.Field
	if types[0].kind != kindStruct {
		root.Path = []string{positionalName(0)}
	}
	f.visit(leaf{0, -1}, root)
	return f.fields, f.leaves, nil
}

type flattener struct {
	types     []typeNode
	encrypted map[uint64]bool
	fields    []column.Field
	leaves    []leaf
}

// visit adds the fields at or under a column. They inherit from field.
func (f *flattener) visit(at leaf, field column.Field) {
	node := &f.types[at.column]
	if f.encrypted[uint64(at.column)] {
		field.Unreadable = "it is encrypted" // what can be read without the key is a mask
	}
	switch {
	case node.kind == kindStruct:
		child, path := at.column+1, slices.Clip(field.Path)
		for i := range node.children {
			name := positionalName(i)
			if i < len(node.names) {
				name = node.names[i]
			}
			field.Path = append(path, name) //nolint:gocritic // path is clipped, so this copies it
			f.visit(leaf{child, at.list}, field)
			child = f.types[child].end
		}
		return
	case node.kind == kindList && !field.List:
		field.List = true
		f.visit(leaf{at.column + 1, at.column}, field)
		return
	case node.kind == kindList:
		field.Unreadable = "it is a list within a list"
	default:
		var readable bool
		if field.Type, readable = node.scalarType(); !readable {
			field.Type, field.Unreadable = column.Type{}, "it is a "+node.String()
		}
	}
	f.fields, f.leaves = append(f.fields, field), append(f.leaves, at)
}

// positionalName is what Hive calls a column that has no name.
func positionalName(i int) string { return fmt.Sprint("_col", i) }
