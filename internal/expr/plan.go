package expr

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Schema finds an input column, and says at which index batches will carry it.
type Schema func(path []string) (index int, field column.Field, err error)

// Options are the settings of a job that change what expressions give.
type Options struct {
	// Where leaves out the rows in which it is not true.
	Where *Filter
	// Zone is where seconds since 1970, and text with an offset from UTC, become a
	// date and a time. The default is UTC.
	Zone *time.Location
	// SkipBadIDs takes an id that to_bitmap cannot hold as NULL, and counts it.
	SkipBadIDs bool
}

// Plan is a list of columns and a filter, checked against an input.
type Plan struct {
	Outputs []Output
	// Canonical joins the canonical texts of the columns and the filter.
	Canonical string
	// Keys and Aggregates are the grouping. Without aggregates there is none.
	Keys       []column.Type
	Aggregates []Aggregate
	// IDCalls are the calls of dict_id, and Vouched the dictionaries that numbered_by names.
	IDCalls []*IDCall
	Vouched []string
	// Numberings are those of the input's columns that are used.
	Numberings []column.Numbering

	filter *node
	rows   []*node // on input rows: the outputs or, if grouped, the keys and the aggregates' arguments
	groups []*node // on the keys and the aggregates: the outputs

	list            *node // what is exploded: in the rows that come of it, the element takes its place
	filtersElements bool

	used, filtered atomic.Int64
}

// Output is a column of the result.
type Output struct {
	Name string
	Type column.Type
	// Source is the column's expression, as it was written.
	Source string
	// Aggregated says that the column holds an aggregate. Func is that aggregate if
	// the column is nothing more, so that results can be merged again.
	Aggregated bool
	Func       Func
	// Dictionary names the one whose ids the column holds, if any.
	Dictionary string

	skipped []*atomic.Int64 // of its aggregates
}

// SkippedIDs returns how many ids have been taken as NULL for this column.
func (o Output) SkippedIDs() (total int64) {
	for _, count := range o.skipped {
		total += count.Load()
	}
	return total
}

// Grouped reports whether rows are grouped, or pass through.
func (p *Plan) Grouped() bool { return len(p.Aggregates) > 0 }

// Rows returns how many input rows have passed the filter so far, and how many
// have not. If the filter tests the elements of a list, a row passes with any of them.
func (p *Plan) Rows() (used, filtered int64) { return p.used.Load(), p.filtered.Load() }

// Plan checks the columns, and the filter in options, against schema.
func (c *Columns) Plan(schema Schema, options Options) (*Plan, error) {
	b := newBinder(schema, options)
	b.plan.Canonical = c.Canonical() + options.Where.Canonical()
	b.declare(c.items)
	var elements *node
	if options.Where != nil {
		b.plan.filter = b.condition(b.onRows(options.Where.condition)).node
		elements, b.plan.list = b.plan.list, nil
	}
	inFilter := len(b.plan.IDCalls)
	clear(b.shared) // the filter's ids are those of other rows
	b.columns(c.items)
	if b.plan.filtersElements = elements != nil; elements != nil && elements != b.plan.list {
		b.fail(options.Where.condition, "the filter can explode only the list that a column explodes")
	}
	if b.err == nil {
		b.traceIDs(c.items)
	}
	if b.err != nil {
		return nil, b.err
	}
	b.plan.planKeys(inFilter)
	return b.plan, nil
}

func (b *binder) declare(items []item) {
	if len(items) == 0 {
		b.fail(new(syntax), "the input has no columns")
	}
	names := map[string]bool{}
	for _, it := range items {
		name := cmp.Or(it.name, it.value.text())
		if names[strings.ToLower(name)] {
			b.fail(it.value, "two columns are named %q; rename one, as in other=%s", name, it.value.name())
		}
		names[strings.ToLower(name)] = true
		b.plan.Outputs = append(b.plan.Outputs, Output{Name: name, Source: it.value.written(), Aggregated: it.value.aggregated})
	}
}

func (b *binder) columns(items []item) {
	grouped := slices.ContainsFunc(b.plan.Outputs, func(o Output) bool { return o.Aggregated })
	nodes := make([]*node, len(items))
	// Keys first: they come first in a batch, and the other columns may use them.
	for i, it := range items {
		switch b.output = &b.plan.Outputs[i]; {
		case !grouped:
			nodes[i] = b.onRows(it.value).node
		case !it.value.aggregated:
			nodes[i] = b.key(b.onRows(it.value))
		}
	}
	for i, it := range items {
		if b.output = &b.plan.Outputs[i]; it.value.aggregated {
			nodes[i] = b.onGroups(it.value).node
		}
		b.output.Type, b.output.Func = nodes[i].typ, aggregates[it.value.function].fn
	}
	if grouped {
		b.plan.groups = nodes
	} else {
		b.plan.rows = nodes
	}
}

// key makes x a key, and returns the column of a group that holds it.
func (b *binder) key(x term) *node {
	if x.typ.IsSketch() {
		b.fail(x.at, "a %s cannot be a key; merge it with %s_union", x.typ, strings.ToLower(x.typ.String()))
	}
	b.plan.Keys = append(b.plan.Keys, x.typ)
	b.keys[x.node] = b.carry(easyToGroup(x).node, x.typ)
	return b.keys[x.node]
}

// carry has n evaluated on rows, and returns the column of a group that comes of it.
func (b *binder) carry(n *node, result column.Type) *node {
	b.plan.rows = append(b.plan.rows, n)
	return &node{typ: result, input: len(b.plan.rows) - 1}
}
