package parquet

import (
	"github.com/doris-etl/doris-etl/internal/column"
)

// dictionary holds the dictionary of a chunk.
type dictionary struct {
	// vector is what batches point to. It is a new pointer whenever the entries
	// change, because consumers cache by it; only the memory behind it is reused.
	vector  *column.Vector
	entries joiner
	size    int // entries in the file; the code of NULL
	longest int // bytes in an entry
}

func (d *dictionary) set(values *column.Vector) {
	d.entries.Reset(values.Type)
	d.entries.add(values)
	d.size, d.longest = values.Len(), 1
	for _, s := range values.Spans {
		d.longest = max(d.longest, int(s.End-s.Start))
	}
	d.vector = new(d.entries.Vector)
}

// admitNull adds the NULL entry, the first time that a row needs it.
func (d *dictionary) admitNull() {
	if d.entries.Len() == d.size {
		d.entries.AppendNull()
		d.vector = new(d.entries.Vector)
	}
}
