package expr

import (
	"slices"
	"strings"
)

// Function returns the aggregate's name in the language, such as "bitmap_hash".
func (a Aggregate) Function() string {
	return strings.ToLower(a.text[:strings.IndexAny(a.text+"(", " (")])
}

// ColumnOf returns the index of the output that is an aggregate and nothing more, or
// -1, and a name for the aggregate: that output's, or else its own text.
func (p *Plan) ColumnOf(aggregate int) (output int, name string) {
	for i, o := range p.Outputs {
		if o.Func != 0 && p.groups[i].input == len(p.Keys)+aggregate {
			return i, o.Name
		}
	}
	return -1, p.Aggregates[aggregate].text
}

// RawInputs returns the columns of the input that another system would need to
// compute the outputs from the rows that pass the filter.
func (p *Plan) RawInputs() []int { return newProgram(p.rowsAndKeys()...).inputs() }

// rowsAndKeys returns what is computed on rows, with the keys of dict_id.
func (p *Plan) rowsAndKeys() []*node {
	nodes := slices.Clone(p.rows)
	for _, call := range p.IDCalls {
		nodes = append(nodes, call.Keys.rows...)
	}
	return nodes
}
