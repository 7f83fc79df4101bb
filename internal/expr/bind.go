package expr

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/suggest"
)

// maxOperations bounds the memory of a program, in which each has a vector of its own.
const maxOperations = 10_000

// binder turns syntax into typed nodes. It keeps its first error, and goes on with
// a NULL in place of what was wrong.
type binder struct {
	schema  Schema
	options Options
	plan    *Plan
	output  *Output // the column being bound, or nil for the filter
	err     error
	// lenient takes an operand of AND, OR or NOT that cannot be bound as unknown.
	lenient bool

	rows       map[*syntax]term
	origins    map[*syntax]origin // of columns
	inputs     map[int]*node
	shared     map[signature]*node
	numbers    map[*node]uint32 // for signatures
	keys       map[*node]*node  // the column of a group for each key
	operations int
}

// signature is the same for calls that give the same values.
type signature struct {
	function, literal, args string
	to                      column.Type
}

func newBinder(schema Schema, options Options) *binder {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	return &binder{
		schema: schema, options: options, plan: new(Plan), origins: map[*syntax]origin{},
		rows: map[*syntax]term{}, inputs: map[int]*node{}, shared: map[signature]*node{}, numbers: map[*node]uint32{}, keys: map[*node]*node{},
	}
}

func (b *binder) fail(at *syntax, format string, args ...any) term {
	if b.err == nil {
		b.err = at.errorf(format, args...)
	}
	return null(at, column.Type{})
}

// wrongType is the error for a function that cannot take its argument.
func (b *binder) wrongType(call *syntax, arg term, takes string) term {
	return b.fail(arg.at, "%s takes %s, but %s is %s", call.function, takes, arg.at.name(), arg.typ)
}

// onRows binds an expression that is evaluated for each row of the input.
func (b *binder) onRows(s *syntax) term {
	x, ok := b.rows[s]
	switch {
	case ok:
	case isAggregate(s) && b.output == nil:
		x = b.fail(s, "the filter tests rows before they are grouped, so it cannot hold an aggregate")
	case isAggregate(s):
		x = b.fail(s, "an aggregate cannot be inside another")
	case s.function == explodeName:
		x = b.explode(s)
	case s.function != "":
		x = b.call(s, b.onRows)
	default:
		x = b.input(s, false)
	}
	b.rows[s] = x
	return x
}

// onGroups binds an expression that is evaluated once for each group.
func (b *binder) onGroups(s *syntax) term {
	if isAggregate(s) {
		return b.aggregate(s)
	}
	if !s.aggregated {
		if x := b.onRows(s); x.value != nil {
			return x
		} else if key := b.keys[x.node]; key != nil {
			return term{key, s}
		}
	}
	if s.function == "dict_id" && s.aggregated {
		return b.fail(s, "dict_id numbers the input's rows, so it cannot take an aggregate")
	}
	if s.function == "" || s.function == explodeName || s.function == "dict_id" {
		return b.fail(s, "%s is beside an aggregate, so it must be a key or inside an aggregate", s.name())
	}
	return b.call(s, b.onGroups)
}

// input binds a column, which must be a list or must not.
func (b *binder) input(s *syntax, list bool) term {
	index, field, err := b.schema(s.path)
	switch name := strings.Join(s.path, "."); {
	case err != nil:
		for i := range b.plan.Outputs {
			if o := &b.plan.Outputs[i]; o != b.output && strings.EqualFold(o.Name, name) && !strings.EqualFold(o.Source, s.written()) {
				return b.fail(s, "%w; expressions do not see the columns of the result, so write %s", err, o.Source)
			}
		}
		return b.fail(s, "%w", err)
	case field.List && !list:
		return b.fail(s, "column %q is a list; explode(%s) gives a row for each element", name, s.name())
	case list && !field.List:
		return b.fail(s, "explode takes a list, but %s is %s", s.name(), field.Type)
	case b.inputs[index] == nil:
		x := term{&node{typ: field.Type, input: index}, s}
		if field.Holds != column.Null && !list {
			x = validated(x, field.Holds)
		}
		if b.inputs[index] = x.node; field.Numbering.Dictionary != "" {
			b.plan.Numberings = append(b.plan.Numberings, field.Numbering)
		}
	}
	b.origins[s] = origin{field.Numbering.Dictionary, field.Type.Kind == column.Null}
	return term{b.inputs[index], s}
}

func (b *binder) call(s *syntax, bindArg func(*syntax) term) term {
	f, known := functions[s.function]
	if !known {
		b.fail(s, "there is no function %q%s", s.function, suggest.Hint(s.function, functionNames()))
	}
	b.checkArity(s, f.least, f.most)
	failed := b.err != nil
	args := make([]term, len(s.args))
	for i, arg := range s.args {
		args[i] = bindArg(arg)
		if b.lenient && !failed && b.err != nil && (s.function == "AND" || s.function == "OR" || s.function == "NOT") {
			args[i], b.err = term{&node{typ: boolType, input: unknownInput}, arg}, nil
		}
	}
	if b.err != nil {
		return null(s, column.Type{})
	}
	return b.share(s, signature{function: s.function, literal: s.literal, to: s.to}, args, func() term { return f.bind(b, s, args) })
}

func functionNames() []string {
	names := slices.Concat(slices.Collect(maps.Keys(aggregates)), slices.Collect(maps.Keys(functions)), []string{explodeName})
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name < "a" }) // the operators
}

// share returns what build makes of args, or what it made for the same call before.
func (b *binder) share(at *syntax, key signature, args []term, build func() term) term {
	numbers := make([]byte, 0, 4*len(args))
	for _, arg := range args {
		if b.numbers[arg.node] == 0 {
			b.numbers[arg.node] = uint32(len(b.numbers) + 1)
		}
		numbers = binary.LittleEndian.AppendUint32(numbers, b.numbers[arg.node])
	}
	key.args = string(numbers)
	if n := b.shared[key]; n != nil {
		return term{n, at}
	}
	x := b.fold(term{build().node, at})
	if x.value == nil {
		if b.operations++; b.operations > maxOperations {
			return b.fail(at, "the expressions have more operations than the limit of %d; IN can take the place of many ORs", maxOperations)
		}
	}
	if b.err == nil {
		b.shared[key] = x.node
	}
	return x
}

// fold computes x now, if it depends on no column.
func (b *binder) fold(x term) term {
	if !x.fixed || x.value != nil || b.err != nil {
		return x
	}
	result, err := newProgram(x.node).run(&column.Batch{Rows: 1})
	if err != nil {
		return b.fail(x.at, "%v", err)
	}
	return constant(x.at, result.Columns[0].Flat(new(column.Vector)))
}

func (b *binder) checkArity(s *syntax, least, most int) {
	if !s.star && least <= len(s.args) && len(s.args) <= most {
		return
	}
	takes := fmt.Sprintf("%d arguments", least)
	switch {
	case most == 1:
		takes = "one argument"
	case most == unlimited:
		takes = fmt.Sprintf("%d or more arguments", least)
	case most > least:
		takes = fmt.Sprintf("%d or %d arguments", least, most)
	}
	if s.star {
		takes += ", not *"
	}
	b.fail(s, "%s takes %s", s.function, takes)
}

// setting returns the text of an argument that must be the same for all rows.
func (b *binder) setting(call *syntax, x term, what string) string {
	if x.value == nil || !x.typ.IsText() || x.value.IsNull(0) {
		b.fail(x.at, "%s takes its %s as text in quotes", call.function, what)
		return ""
	}
	return string(x.value.Bytes(0))
}
