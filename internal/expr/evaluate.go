package expr

import (
	"errors"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Evaluator computes a batch from a batch, and passes it to emit in any number of
// pieces, none of them empty. It is for the use of one goroutine.
type Evaluator func(in *column.Batch, emit func(*column.Batch) error) error

// OnRows returns an evaluator for batches of the input. Of the rows that pass the
// filter, it gives the outputs or, if the plan is grouped, the keys and then each
// aggregate's argument. If the plan does not call dict_id, ids may be nil.
func (p *Plan) OnRows(ids IDs) Evaluator {
	e := &rowEvaluator{plan: p, columns: newProgram(p.rows...)}
	e.kept, e.columns.ids = newSelection(e.columns.inputs()), ids
	if p.filter != nil {
		e.filter = newProgram(p.filter)
		e.filter.ids = ids
	}
	if p.list == nil {
		return e.onRows
	}
	inputs := e.columns.inputs()
	if p.filtersElements {
		inputs = append(inputs, e.filter.inputs()...)
	}
	e.exploder = newExploder(p.list.input, inputs)
	return e.onLists
}

// OnGroups returns an evaluator that gives the outputs from batches of keys and
// aggregates.
func (p *Plan) OnGroups() Evaluator { return newProgram(p.groups...).evaluate }

func (p *program) evaluate(in *column.Batch, emit func(*column.Batch) error) error {
	out, err := p.run(in)
	if err != nil {
		return err
	}
	return emit(out)
}

type rowEvaluator struct {
	plan            *Plan
	filter, columns *program
	passed, all     []uint32
	kept            selection
	exploder        *exploder
}

func (e *rowEvaluator) onRows(in *column.Batch, emit func(*column.Batch) error) error {
	rows, err := e.passing(in)
	if err != nil {
		return err
	}
	e.count(in, len(rows))
	return e.compute(in, rows, emit)
}

func (e *rowEvaluator) onLists(in *column.Batch, emit func(*column.Batch) error) error {
	if e.plan.filtersElements {
		return e.onElements(in, emit)
	}
	rows, err := e.passing(in)
	if err != nil {
		return err
	}
	e.count(in, len(rows))
	return e.exploder.each(in, rows, func(elements *column.Batch, _ []uint32) error { return e.columns.evaluate(elements, emit) })
}

// onElements filters after exploding.
func (e *rowEvaluator) onElements(in *column.Batch, emit func(*column.Batch) error) error {
	used, last := 0, -1
	err := e.exploder.each(in, e.every(in), func(elements *column.Batch, parents []uint32) error {
		rows, err := e.passing(elements)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if parent := int(parents[row]); parent != last {
				used, last = used+1, parent
			}
		}
		return e.compute(elements, rows, emit)
	})
	e.count(in, used)
	return err
}

func (e *rowEvaluator) count(in *column.Batch, used int) {
	e.plan.used.Add(int64(used))
	e.plan.filtered.Add(int64(in.Rows - used))
}

func (e *rowEvaluator) every(in *column.Batch) []uint32 {
	for len(e.all) < in.Rows {
		e.all = append(e.all, uint32(len(e.all)))
	}
	return e.all[:in.Rows]
}

// passing returns the rows that pass the filter.
func (e *rowEvaluator) passing(in *column.Batch) ([]uint32, error) {
	if e.filter == nil {
		return e.every(in), nil
	}
	out, err := e.filter.run(in)
	if err != nil {
		return nil, err
	}
	e.passed = column.Resize(e.passed, in.Rows)
	rows, count := e.passed, int64(0)
	switch v := out.Columns[0]; {
	case v.Dict == nil:
		for row, pass := range v.Words {
			rows[count] = uint32(row)
			count += pass
		}
	case v.Dict.Len() == 1:
		return e.every(in)[:int64(in.Rows)*v.Dict.Words[0]], nil
	default:
		passes := v.Dict.Words
		for row, code := range v.Codes {
			rows[count] = uint32(row)
			count += passes[code]
		}
	}
	return rows[:count], nil
}

// compute emits the columns for some rows of in.
func (e *rowEvaluator) compute(in *column.Batch, rows []uint32, emit func(*column.Batch) error) error {
	switch len(rows) {
	case 0:
		return nil
	case in.Rows:
		return e.columns.evaluate(in, emit)
	}
	return traceRow(e.columns.evaluate(e.kept.of(in, rows), emit), rows)
}

// traceRow makes an error about a row of a selection point to the row that it came from.
func traceRow(err error, origins []uint32) error {
	if fault, ok := errors.AsType[*RowError](err); ok {
		fault.Row = int(origins[fault.Row])
	}
	return err
}

// selection is some rows of some columns of a batch.
type selection struct {
	indexes []int
	batch   column.Batch
}

func newSelection(indexes []int) selection {
	s := selection{indexes: indexes}
	for _, i := range indexes {
		s.batch.Columns = append(s.batch.Columns, make([]*column.Vector, max(i+1-len(s.batch.Columns), 0))...)
		s.batch.Columns[i] = new(column.Vector)
	}
	return s
}

func (s *selection) of(in *column.Batch, rows []uint32) *column.Batch {
	for _, i := range s.indexes {
		s.batch.Columns[i].Select(in.Columns[i], rows)
	}
	s.batch.Rows = len(rows)
	return &s.batch
}
