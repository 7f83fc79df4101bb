package expr

import (
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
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

// each passes the elements of some ascending rows to use, in batches, with the row that each is from.
func (e *exploder) each(in *column.Batch, rows []uint32, use func(elements *column.Batch, parents []uint32) error) error {
	list := in.Columns[e.list]
	for next := uint32(0); len(rows) > 0; {
		if rows, next = e.take(list.Ends, rows, next); len(e.elements) == 0 {
			break
		}
		batch := e.rows.of(in, e.parents)
		batch.Columns[e.list].Select(list.Elements, e.elements)
		if err := use(batch, e.parents); err != nil {
			return traceRow(err, e.parents)
		}
	}
	return nil
}

// take sets out up to a batch of the elements of some rows, none before next, and says where to go on.
// It notes only the steps at the start of each list and then sums them, so nothing branches on a list's length.
func (e *exploder) take(ends, rows []uint32, next uint32) ([]uint32, uint32) {
	elements, parents := column.Resize(e.elements, column.BatchRows), column.Resize(e.parents, column.BatchRows)
	simd.Fill(elements, 1)
	clear(parents)
	var n, lastRow uint32
	before := next - 1
	for len(rows) > 0 && n < column.BatchRows {
		row, start := rows[0], next
		if row > 0 {
			start = max(start, ends[row-1])
		}
		end := min(ends[row], start+column.BatchRows-n)
		elements[n] += start - next
		parents[n] += row - lastRow
		if n, next, lastRow = n+end-start, end, row; end == ends[row] {
			rows = rows[1:]
		}
	}
	e.elements, e.parents = elements[:n], parents[:n]
	simd.PrefixSum(e.elements, before)
	simd.PrefixSum(e.parents, 0)
	return rows, next
}
