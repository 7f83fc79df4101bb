package expr

import (
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Indifference tells whether a plan can tell a column's values apart: to_date(ts) cannot
// within one day, nor ts >= '2026-03-01' after that date. It is for the use of one goroutine.
type Indifference struct {
	pruner *Pruner
	ranges []column.Range
	varies []bool // by step
}

// Indifference returns that of the plan's filter, its columns and the keys of its dict_id calls.
func (p *Plan) Indifference() *Indifference {
	program := newProgram(append(p.rowsAndKeys(), p.filter)...)
	return &Indifference{pruner: newPruner(program), varies: make([]bool, len(program.steps))}
}

// Holds reports true only if any value within r can stand for any other in an input column,
// and change no result and no failure, whatever the other columns hold.
func (n *Indifference) Holds(input int, r column.Range) bool {
	n.ranges = append(append(n.ranges[:0], make([]column.Range, input)...), r)
	n.pruner.trace(n.ranges)
	varies := func(s *step) bool { return s != nil && n.varies[s.self-1] }
	for i, s := range n.pruner.program.steps {
		depends := s.isInput() && s.input == input || slices.ContainsFunc(s.operands, func(o operand) bool { return varies(o.step) })
		n.varies[i] = depends && !n.pruner.extents[i].settled()
	}
	return !slices.ContainsFunc(n.pruner.program.results, varies)
}
