package group

import (
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
)

// warmGroups is how many groups' states are brought into the cache together.
const warmGroups = 256

// results turns a table's groups into batches of bounded size.
type results struct {
	values []*column.Vector
	keys   views
	batch  column.Batch
}

func newResults(aggregates int, typeOf func(int) column.Type) *results {
	r := new(results)
	for i := range aggregates {
		r.values = append(r.values, &column.Vector{Type: typeOf(i)})
	}
	return r
}

// shrink lets go of memory that a large value took.
func (r *results) shrink() {
	for _, v := range r.values {
		*v = column.Vector{Type: v.Type}
	}
}

// produce has write append each aggregate's value for the groups, in their
// order, and passes the batches of keys and values to emit.
func (r *results) produce(t *table, groups []uint32,
	write func(aggregate int, group uint32, out *column.Vector) error, emit func(*column.Batch) error,
) error {
	for len(groups) > 0 {
		for _, v := range r.values {
			v.Reset(v.Type)
		}
		// A value can be of any size, so the size is looked at after every group.
		rows, bytes := 0, 0
		for ; rows < min(len(groups), column.BatchRows) && bytes < column.BatchBytes/4; rows++ {
			if bytes = 0; rows%warmGroups == 0 {
				t.warm(groups[rows:min(rows+warmGroups, len(groups))])
			}
			for i, v := range r.values {
				before := len(v.Data)
				if err := write(i, groups[rows], v); err != nil {
					return err
				}
				if size := len(v.Data) - before; size > column.MaxValueBytes {
					return t.explain(groups[rows], fmt.Errorf("a value takes %d bytes, which is past the limit of 1 GiB: split it with --id-range", size))
				}
				bytes += len(v.Data)
			}
		}
		r.batch.Rows = rows
		r.batch.Columns = append(append(r.batch.Columns[:0], r.keys.selected(t.keys.Columns, groups[:rows])...), r.values...)
		if err := emit(&r.batch); err != nil {
			return err
		}
		groups = groups[rows:]
	}
	return nil
}
