package dictionary

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// noID stands for the id of a key that has none. One more than it is zero.
const noID = ^uint64(0)

// finder is a goroutine's space for looking up the keys of a partition.
type finder struct {
	reader blockReader
	// entries has every key, with its stored id or noID. Its rows are those with noID.
	entries entries
}

// find looks up a table's keys. It reads the blocks that can hold them, and
// looks each stored key up in the table, which is in the cache.
func (f *finder) find(s *Snapshot, partition int, t *table) error {
	e := &f.entries
	e.keys, e.hashes, e.ids = &t.keys, hashKeys(e.hashes, &t.keys), column.Resize(e.ids, t.len())
	simd.Fill(e.ids, noID)
	e.selectAll()
	match := func(int) error {
		for row, number := range t.find(&f.reader.keys) {
			if number != absent {
				e.ids[number] = f.reader.ids[row]
			}
		}
		return nil
	}
	for _, segment := range s.segments {
		if len(e.rows) == 0 {
			break
		}
		if err := f.reader.open(segment, partition); err != nil {
			return err
		}
		if len(e.rows) > 4*len(f.reader.blocks) { // hardly a block would be spared
			f.reader.want(0, ^uint64(0))
		} else {
			for _, row := range e.rows {
				f.reader.want(e.hashes[row], e.hashes[row])
			}
		}
		if err := f.reader.each(match); err != nil {
			return err
		}
		missing := e.rows[:0]
		for _, row := range e.rows {
			if e.ids[row] == noID {
				missing = append(missing, row)
			}
		}
		e.rows = missing
	}
	return nil
}
