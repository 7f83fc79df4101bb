package expr

import "github.com/doris-etl/doris-etl/internal/column"

// Evaluator computes a batch from a batch, and passes it to emit in one or more
// pieces. It is for the use of one goroutine.
type Evaluator func(in *column.Batch, emit func(*column.Batch) error) error

// OnRows returns an evaluator for batches of the input. It gives the outputs or,
// if the plan is grouped, the keys and then each aggregate's argument.
func (p *Plan) OnRows() Evaluator {
	evaluator := newEvaluator(p.rows)
	if p.explode != nil {
		evaluator = p.explode.before(evaluator, p.rows)
	}
	for _, test := range p.filter {
		evaluator = filtered(test, evaluator)
	}
	return evaluator
}

// OnGroups returns an evaluator that gives the outputs from batches of keys and
// aggregates.
func (p *Plan) OnGroups() Evaluator { return newEvaluator(p.groups) }

func newEvaluator(nodes []*node) Evaluator {
	steps := newSteps(nodes)
	out := &column.Batch{Columns: make([]*column.Vector, len(nodes))}
	return func(in *column.Batch, emit func(*column.Batch) error) error {
		if err := runSteps(steps, in, out.Columns); err != nil {
			return err
		}
		out.Rows = in.Rows
		return emit(out)
	}
}

// step is a node with one goroutine's memory.
type step struct {
	*node
	kernel kernel
	steps  []*step // of the arguments
	values []*column.Vector
	flat   []column.Vector

	dict    *column.Vector // the last dictionary seen,
	entries *column.Vector // and the results for it, unless an entry failed
	coded   column.Vector
}

func newSteps(nodes []*node) []*step {
	steps := make([]*step, len(nodes))
	for i, n := range nodes {
		if n == nil {
			continue // count(*)
		}
		steps[i] = &step{node: n, steps: newSteps(n.args), values: make([]*column.Vector, len(n.args)), flat: make([]column.Vector, len(n.args))}
		if n.newKernel != nil {
			steps[i].kernel = n.newKernel()
		}
	}
	return steps
}

func runSteps(steps []*step, in *column.Batch, results []*column.Vector) (err error) {
	for i, s := range steps {
		if s != nil {
			if results[i], err = s.run(in); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *step) run(in *column.Batch) (*column.Vector, error) {
	if s.kernel == nil {
		return in.Columns[s.input], nil
	}
	if err := runSteps(s.steps, in, s.values); err != nil {
		return nil, err
	}
	if len(s.values) == 1 && s.values[0].Dict != nil && !s.counts {
		if coded := s.onDictionary(s.values[0]); coded != nil {
			return coded, nil
		}
	}
	if s.entries != nil {
		s.dict, s.entries = nil, nil // the kernel is about to reuse their memory
	}
	for i, v := range s.values {
		s.values[i] = v.Flat(&s.flat[i])
	}
	return s.kernel(s.values)
}

// onDictionary computes each entry once. It returns nil if one of them fails:
// only the rows can tell whether that entry is used, and where.
func (s *step) onDictionary(arg *column.Vector) *column.Vector {
	if s.dict != arg.Dict {
		s.dict, s.entries = arg.Dict, nil
		if entries, err := s.kernel([]*column.Vector{arg.Dict}); err == nil {
			s.entries = new(*entries) // a new pointer, since others cache by it too
		}
	}
	if s.entries == nil {
		return nil
	}
	s.coded = column.Vector{Type: s.typ, Dict: s.entries, Codes: arg.Codes}
	return &s.coded
}
