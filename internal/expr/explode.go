package expr

import (
	"errors"

	"github.com/doris-etl/doris-etl/internal/column"
)

const explodeName = "explode"

// explosion makes a row of each element of a list column. In those rows the
// element takes the list's place.
type explosion struct{ list int }

func (b *binder) explode(s *syntax) (*node, error) {
	if err := s.checkArity(1, 1); err != nil {
		return nil, err
	}
	arg := s.args[0]
	if arg.function != "" {
		return nil, arg.errorf("explode takes a column that is a list")
	}
	index, field, err := b.input(arg)
	switch {
	case err != nil:
		return nil, err
	case !field.List:
		return nil, arg.errorf("explode takes a list, but %s is %s", arg.text(), field.Type)
	case b.plan.explode != nil && b.plan.explode.list != index:
		return nil, s.errorf("only one list can be exploded")
	}
	b.plan.explode = &explosion{index}
	return &node{typ: field.Type, input: index, syntax: s}, nil
}

// before returns an evaluator that explodes batches for next, which runs nodes.
func (e *explosion) before(next Evaluator, nodes []*node) Evaluator {
	used := map[int]*column.Vector{}
	addInputs(used, nodes)
	var exploded column.Batch
	var elements, parents []uint32
	return func(in *column.Batch, emit func(*column.Batch) error) error {
		list := in.Columns[e.list]
		exploded.Columns = column.Resize(exploded.Columns, len(in.Columns))
		for element, parent := uint32(0), 0; element < list.Ends[in.Rows-1]; {
			elements, parents = elements[:0], parents[:0]
			for ; element < list.Ends[in.Rows-1] && len(elements) < column.BatchRows; element++ {
				for list.Ends[parent] <= element {
					parent++
				}
				elements, parents = append(elements, element), append(parents, uint32(parent))
			}
			for i, v := range used {
				if exploded.Columns[i] = v; i == e.list {
					v.Select(list.Elements, elements)
				} else {
					v.Select(in.Columns[i], parents)
				}
			}
			exploded.Rows = len(elements)
			if err := next(&exploded, emit); err != nil {
				if fault, ok := errors.AsType[*RowError](err); ok {
					fault.Row = int(parents[fault.Row])
				}
				return err
			}
		}
		return nil
	}
}

func addInputs(used map[int]*column.Vector, nodes []*node) {
	for _, n := range nodes {
		if n != nil && n.newKernel == nil {
			used[n.input] = new(column.Vector)
		} else if n != nil {
			addInputs(used, n.args)
		}
	}
}
