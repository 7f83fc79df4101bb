package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/suggest"
)

// Schema finds an input column, and says at which index batches will carry it.
type Schema func(path []string) (index int, field column.Field, err error)

// Options are the settings of a job that change what expressions give.
type Options struct {
	// Where, if it is not nil, leaves out the rows in which it is not true.
	Where *Filter
	// Zone is where from_unixtime tells the time. The default is UTC.
	Zone *time.Location
	// SkipBadIDs takes an id that to_bitmap cannot hold as NULL, and counts it.
	SkipBadIDs bool
}

// Plan is a list of columns checked against an input.
type Plan struct {
	Outputs []Output
	// Canonical is the same for lists that differ only in spacing and in case.
	Canonical string
	// Keys and Aggregates are the grouping. Without aggregates there is none.
	Keys       []column.Type
	Aggregates []Aggregate

	rows    []*node // on input rows: the outputs or, if grouped, the keys and the aggregates' arguments
	groups  []*node // on the keys and the aggregates: the outputs
	explode *explosion
	filter  []*node
}

// Output is a column of the result.
type Output struct {
	Name string
	Type column.Type
	// Aggregated says that the column holds an aggregate. Func is that aggregate if
	// the column is nothing more, so that results can be merged again.
	Aggregated bool
	Func       Func

	skipped *atomic.Int64
}

// SkippedIDs returns how many ids have been taken as NULL for this column.
func (o Output) SkippedIDs() int64 { return o.skipped.Load() }

// Grouped reports whether rows are grouped, or pass through.
func (p *Plan) Grouped() bool { return len(p.Aggregates) > 0 }

// Plan checks the columns against schema.
func (c *Columns) Plan(schema Schema, options Options) (*Plan, error) {
	b := &binder{schema: schema, options: options, plan: new(Plan), known: map[string]*node{}}
	if len(c.items) == 0 {
		return nil, place{}.errorf("the input has no columns")
	}
	var canonical strings.Builder
	names := map[string]bool{}
	for _, it := range c.items {
		if names[strings.ToLower(it.name)] {
			return nil, it.value.errorf("two columns are named %q; rename one, as in other=%s", it.name, quoted(it.value))
		}
		names[strings.ToLower(it.name)] = true
		fmt.Fprintf(&canonical, "%q=%s,", strings.ToLower(it.name), it.value.key())
		b.plan.Outputs = append(b.plan.Outputs, Output{Name: it.name, Aggregated: holdsAggregate(it.value), skipped: new(atomic.Int64)})
	}
	b.plan.Canonical = canonical.String()
	if options.Where != nil {
		if err := b.filter(options.Where); err != nil {
			return nil, err
		}
	}
	b.grouped = slices.ContainsFunc(b.plan.Outputs, func(o Output) bool { return o.Aggregated })
	// Keys first: they come first in a batch, and the other columns may use them.
	nodes := make([]*node, len(c.items))
	for _, aggregated := range []bool{false, true} {
		for i, it := range c.items {
			if b.output = &b.plan.Outputs[i]; b.output.Aggregated == aggregated {
				var err error
				if nodes[i], err = b.column(it.value); err != nil {
					return nil, err
				}
			}
		}
	}
	if b.grouped {
		b.plan.groups = nodes
	} else {
		b.plan.rows = nodes
	}
	return b.plan, nil
}

func quoted(s *syntax) string {
	if s.source != "" {
		return s.text()
	}
	return "`" + strings.Join(s.path, "`.`") + "`"
}

// binder turns syntax into typed nodes.
type binder struct {
	schema  Schema
	options Options
	plan    *Plan
	grouped bool
	output  *Output          // the column being bound
	known   map[string]*node // the keys and aggregates so far, as columns of a group
}

func (b *binder) column(s *syntax) (n *node, err error) {
	switch {
	case b.output.Aggregated:
		n, err = b.onGroups(s)
	case b.grouped:
		n, err = b.key(s)
	default:
		n, err = b.onRows(s)
	}
	if err != nil {
		return nil, err
	}
	b.output.Type = n.typ
	if isAggregate(s) {
		b.output.Func = b.plan.Aggregates[n.input-len(b.plan.Keys)].Func
	}
	return n, nil
}

func (b *binder) key(s *syntax) (*node, error) {
	n, err := b.onRows(s)
	if err != nil {
		return nil, err
	}
	if n.typ.IsSketch() {
		return nil, s.errorf("a %s cannot be a key; merge it with %s_union", n.typ, strings.ToLower(n.typ.String()))
	}
	b.plan.Keys = append(b.plan.Keys, n.typ)
	return b.carry(s, comparableFloats(n), n.typ), nil
}

// carry has n evaluated on rows, and returns the column of a group that comes of it.
func (b *binder) carry(s *syntax, n *node, result column.Type) *node {
	b.plan.rows = append(b.plan.rows, n)
	b.known[s.key()] = &node{typ: result, input: len(b.plan.rows) - 1}
	return b.known[s.key()]
}

// onGroups binds an expression that is evaluated once for each group.
func (b *binder) onGroups(s *syntax) (*node, error) {
	switch {
	case isAggregate(s):
		return b.aggregate(s)
	case b.known[s.key()] != nil:
		return b.known[s.key()], nil
	case s.function == "" || s.function == explodeName:
		return nil, s.errorf("%s is beside an aggregate, so it must be a key or inside an aggregate", s.text())
	}
	return b.call(s, b.onGroups)
}

// onRows binds an expression that is evaluated for each row of the input.
func (b *binder) onRows(s *syntax) (*node, error) {
	switch {
	case isAggregate(s):
		return nil, s.errorf("an aggregate cannot be inside another")
	case s.function == explodeName:
		return b.explode(s)
	case s.function != "":
		return b.call(s, b.onRows)
	}
	index, field, err := b.input(s)
	switch {
	case err != nil:
		return nil, err
	case field.List:
		return nil, s.errorf("column %q is a list; explode(%s) gives a row for each element", strings.Join(s.path, "."), quoted(s))
	case field.Holds != column.Null:
		return validated(&node{typ: field.Type, input: index, syntax: s}, field.Holds), nil
	}
	return &node{typ: field.Type, input: index, syntax: s}, nil
}

func (b *binder) input(s *syntax) (int, column.Field, error) {
	index, field, err := b.schema(s.path)
	if err != nil {
		return 0, field, s.errorf("%w", err)
	}
	return index, field, nil
}

// function is one that works row by row.
type function struct {
	least, most int // arguments
	bind        func(s *syntax, args []*node) (*node, error)
}

const unlimited = 1 << 30

func (b *binder) call(s *syntax, bindArg func(*syntax) (*node, error)) (*node, error) {
	f, ok := functions[s.function]
	if !ok {
		names := slices.Concat(slices.Sorted(maps.Keys(aggregates)), slices.Sorted(maps.Keys(functions)), []string{explodeName})
		return nil, s.errorf("there is no function %q%s", s.function, suggest.Hint(s.function, names))
	}
	if err := s.checkArity(f.least, f.most); err != nil {
		return nil, err
	}
	args := make([]*node, len(s.args))
	for i, arg := range s.args {
		var err error
		if args[i], err = bindArg(arg); err != nil {
			return nil, err
		}
		args[i] = args[i].at(arg)
	}
	n, err := f.bind(s, args)
	if err != nil {
		return nil, err
	}
	return n.at(s), nil
}

func (s *syntax) checkArity(least, most int) error {
	if !s.star && least <= len(s.args) && len(s.args) <= most {
		return nil
	}
	takes := fmt.Sprintf("%d arguments", least)
	switch {
	case most == 1:
		takes = "one argument"
	case most == unlimited:
		takes = "at least " + takes
	}
	if s.star {
		takes += ", not *"
	}
	return s.errorf("%s takes %s", s.function, takes)
}

// wrongType is the error for a function that cannot take its argument.
func wrongType(call *syntax, arg *node, takes string) error {
	return arg.syntax.errorf("%s takes %s, but %s is %s", call.function, takes, arg.name(), arg.typ)
}
