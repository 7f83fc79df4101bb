package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Declaration is a column of some text that has no types of its own.
type Declaration struct {
	Name string
	Type column.Type
	// Hex says that a BINARY value is written in hexadecimal.
	Hex bool
}

// declaredTypes are those that a declaration can have besides a cast's.
var declaredTypes = map[string]column.Type{
	"BITMAP": bitmapType, "HLL": hllType, "BINARY": binaryType, "HEX": binaryType,
	"TIMESTAMP": microsType, "TIMESTAMP_NTZ": microsType, "LONG": bigintType,
}

// ParseDeclarations reads a list of columns with their types:
//
//	declarations = name type {"," name type} [","]
func ParseDeclarations(source string) (all []Declaration, err error) {
	p := newParser(source)
	for more := true; more; more = p.peek().kind != endToken {
		name := p.peek()
		if !name.isName() || name.value == "" {
			p.expected("a column's name")
		} else if slices.ContainsFunc(all, func(d Declaration) bool { return strings.EqualFold(d.Name, name.value) }) {
			p.fail(name.errorf("two columns are named %q", name.value))
		}
		p.next()
		all = append(all, p.declaration(name.value))
		if !p.accept(",") && p.peek().kind != endToken {
			p.expected("a comma")
		}
	}
	return all, p.err
}

func (p *parser) declaration(name string) Declaration {
	word := keyword(p.peek())
	if t, ok := declaredTypes[word]; ok {
		p.next()
		return Declaration{name, t, word == "HEX"}
	}
	if _, ok := typeNames[word]; !ok {
		p.expected("one of STRING, BIGINT, INT, SMALLINT, TINYINT, BOOLEAN, FLOAT, DOUBLE, DECIMAL, DATE, TIMESTAMP, BINARY, HEX, BITMAP and HLL")
	}
	t, _ := p.dataType()
	return Declaration{Name: name, Type: t}
}

// TextCaster returns code for one goroutine that casts a flat vector of text to a
// number, a time or a sketch. Its result is valid until its next call, and its error
// is a [RowError] that holds only the cause.
func TextCaster(to column.Type, zone *time.Location) func(texts *column.Vector) (*column.Vector, error) {
	b := newBinder(nil, Options{Zone: zone})
	cast := b.convert(term{&node{typ: binaryType}, new(syntax)}, to).newKernel()
	out, args := new(output), make([]*column.Vector, 1)
	return func(texts *column.Vector) (*column.Vector, error) {
		out.reset(to)
		args[0] = texts
		if cast(out, args); len(out.failures) > 0 {
			return nil, &RowError{Row: out.failures[0].row, Err: out.failures[0].cause}
		}
		return &out.Vector, out.err
	}
}

// PassGroups has OnGroups give back its batches, which have the given types, as they are.
func (p *Plan) PassGroups(types []column.Type) {
	p.groups = nil
	for i, t := range types {
		p.groups = append(p.groups, &node{typ: t, input: i})
	}
}
