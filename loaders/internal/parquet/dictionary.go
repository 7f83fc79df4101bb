package parquet

import (
	"sync"

	"github.com/parquet-go/parquet-go/format"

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

// dictionaryDecoders grow as large as a dictionary, so columns share them.
var dictionaryDecoders = sync.Pool{New: func() any { return new(flatDecoder) }}

// decode takes the n entries of a dictionary page.
func (d *dictionary) decode(l *leaf, page []byte, n int) error {
	decoder := dictionaryDecoders.Get().(*flatDecoder)
	if len(page) <= maxPooledBytes {
		defer dictionaryDecoders.Put(decoder)
	}
	if err := decoder.values.reset(l.storage, format.Plain, page); err != nil {
		return err
	}
	entries, err := decoder.readFlat(l, n)
	if err == nil {
		d.set(entries)
	}
	return err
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
