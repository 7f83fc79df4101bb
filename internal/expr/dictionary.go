package expr

import (
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// IDCall is a call of dict_id. A job reads its keys in a pass of their own, and has
// them numbered. To the plan, their ids are then like one more column of the input.
type IDCall struct {
	Dictionary string // in lower case
	// Keys gives one column: the key of each row whose id will be asked for, in order.
	Keys *Plan
	// Pass counts from zero. Keys needs only the ids of earlier passes.
	Pass int
}

// IDs gives the ids of a call's next rows, as a flat BIGINT vector.
type IDs func(call *IDCall, rows int) (*column.Vector, error)

func dictID(b *binder, call *syntax, args []term) term {
	name, key := b.dictionaryName(call, args[0]), args[1]
	switch t := key.typ; {
	case b.lenient:
		return b.fail(call, "nothing is known of ids before they are given")
	case !t.IsText() && !t.IsInteger() && t.Kind != column.Null && (t.Kind != column.Decimal || t.Scale > 0):
		return b.wrongType(call, key, "a string or an integer")
	}
	c := &IDCall{Dictionary: name, Keys: &Plan{rows: []*node{key.node}}}
	b.plan.IDCalls = append(b.plan.IDCalls, c)
	return term{&node{typ: bigintType, ids: c}, call}
}

// numberedBy is the user's word that a value holds a dictionary's ids.
func numberedBy(b *binder, call *syntax, args []term) term {
	b.plan.Vouched = append(b.plan.Vouched, b.dictionaryName(call, args[0]))
	return args[1]
}

func (b *binder) dictionaryName(call *syntax, x term) string {
	if x.at.function != "TEXT" {
		b.fail(x.at, "%s takes a dictionary's name as text in quotes", call.function)
	}
	return strings.ToLower(x.at.literal)
}

// planKeys has the keys of the calls go through the filter and the list that their
// ids will. So many of the first calls are the filter's own.
func (p *Plan) planKeys(inFilter int) {
	for i, c := range p.IDCalls {
		if i >= inFilter {
			c.Keys.filter, c.Keys.list, c.Keys.filtersElements = p.filter, p.list, p.filtersElements
		} else if p.filtersElements {
			c.Keys.list = p.list
		}
		for _, s := range c.Keys.onInput().steps {
			if s.ids != nil {
				c.Pass = max(c.Pass, s.ids.Pass+1)
			}
		}
	}
}

// onInput returns a program of all that p computes from the input's rows.
func (p *Plan) onInput() *program {
	return newProgram(slices.Concat(p.rows, []*node{p.filter, p.list})...)
}

// Inputs returns the columns of the input that OnRows reads. Those that serve only as
// keys of dict_id are not among them.
func (p *Plan) Inputs() []int { return p.onInput().inputs() }

// origin says what a value's numbers mean.
type origin struct {
	dictionary string // whose ids they are, if any's
	constant   bool   // it depends on no column, and so goes with any
}

// traceIDs finds the dictionary of each output.
func (b *binder) traceIDs(items []item) {
	if where := b.options.Where; where != nil {
		b.originOf(where.condition)
	}
	for i, it := range items {
		b.plan.Outputs[i].Dictionary = b.originOf(it.value).dictionary
	}
}

// originOf follows ids through an expression that has been bound, and refuses to
// combine those of a dictionary with other numbers.
func (b *binder) originOf(s *syntax) origin {
	if s.function == "" {
		return b.origins[s]
	}
	args, constant := make([]origin, len(s.args)), !s.star
	for i, arg := range s.args {
		args[i] = b.originOf(arg)
		constant = constant && args[i].constant
	}
	if s.function == "dict_id" || s.function == "numbered_by" {
		return origin{dictionary: strings.ToLower(s.args[0].literal)}
	}
	first := -1
	for i, o := range args {
		switch {
		case o.constant || !holdsIDs(s, i):
		case first < 0:
			first = i
		case o.dictionary != args[first].dictionary:
			b.fail(s, "%s is %s and %s is %s, so they cannot be combined", s.args[first].name(), args[first], s.args[i].name(), o)
		}
	}
	if first < 0 || s.function == "bitmap_contains" {
		return origin{constant: constant}
	}
	return args[first]
}

func (o origin) String() string {
	if o.dictionary == "" {
		return "not numbered by a dictionary"
	}
	return "numbered by dictionary " + o.dictionary
}

// holdsIDs reports whether a call takes an argument's numbers as they are, to pass
// them on or to match them with another's.
func holdsIDs(call *syntax, arg int) bool {
	last := arg == len(call.args)-1
	switch call.function {
	case "if", "CASE":
		return last || arg%2 == 1
	case "CASE OF":
		return last || arg%2 == 0 && arg > 0
	case "bitmap_count", "hll_cardinality":
		return false
	case "to_bitmap", "min", "max", "cast", "try_cast", "coalesce", "ifnull", "nvl", "nullif":
		return true
	}
	return strings.HasPrefix(call.function, "bitmap_") || strings.HasPrefix(call.function, "hll_")
}
