package expr

import (
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

const explodeName = "explode"

func (b *binder) explode(s *syntax) term {
	if b.checkArity(s, 1, 1); len(s.args) != 1 || s.args[0].function != "" || b.lenient {
		return b.fail(s, "explode takes a column that is a list")
	}
	list := b.input(s.args[0], true)
	if b.plan.list != nil && b.plan.list != list.node {
		return b.fail(s, "only one list can be exploded")
	}
	b.plan.list = list.node
	return term{list.node, s}
}

// exploder makes a row of each element of a list column.
type exploder struct {
	list              int
	rows              selection
	elements, parents []uint32
}

func newExploder(list int, inputs []int) *exploder {
	e := &exploder{list: list, rows: newSelection(append(inputs, list))}
	slices.Sort(e.rows.indexes)
	e.rows.indexes = slices.DeleteFunc(slices.Compact(e.rows.indexes), func(i int) bool { return i == list })
	return e
}

// each passes the elements of some rows to use, in batches, with the row that each is from.
func (e *exploder) each(in *column.Batch, rows []uint32, use func(elements *column.Batch, parents []uint32) error) error {
	list := in.Columns[e.list]
	elements, parents := e.elements[:0], e.parents[:0]
	flush := func() error {
		e.elements, e.parents, elements, parents = elements, parents, elements[:0], parents[:0]
		if len(e.elements) == 0 {
			return nil
		}
		batch := e.rows.of(in, e.parents)
		batch.Columns[e.list].Select(list.Elements, e.elements)
		return traceRow(use(batch, e.parents), e.parents)
	}
	for _, row := range rows {
		element := uint32(0)
		if row > 0 {
			element = list.Ends[row-1]
		}
		for ; element < list.Ends[row]; element++ {
			if elements, parents = append(elements, element), append(parents, row); len(elements) == column.BatchRows {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}
