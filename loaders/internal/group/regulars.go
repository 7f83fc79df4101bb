package group

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
	"github.com/doris-etl/doris-etl/simd"
)

// regulars are the keys of a sample of rows, with their groups in a table. They are
// likely to be its commonest, and unlike the table they fit the nearest caches.
type regulars struct {
	keys    *keyset.Set
	groups  []uint32 // by number
	scratch []uint32
}

// add takes flat keys and their groups.
func (r *regulars) add(keys []*column.Vector, groups []uint32) {
	r.scratch = column.Resize(r.scratch, len(groups))
	r.keys.Add(keys, r.scratch)
	r.groups = extend(r.groups, r.keys.Len())
	for row, number := range r.scratch {
		r.groups[number] = groups[row]
	}
}

// split divides rows into those of regulars, with their groups, and the rest.
func (r *regulars) split(keys []*column.Vector, rows int) (found, groups, rest []uint32) {
	found, numbers, rest := r.keys.Split(keys, rows)
	r.scratch = column.Resize(r.scratch, len(numbers))
	simd.Gather(r.scratch, r.groups, numbers)
	return found, r.scratch, rest
}

func (r *regulars) reset() {
	r.keys.Reset()
	r.groups = r.groups[:0]
}
