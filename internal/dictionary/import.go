package dictionary

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

const idBytes = 8

// Import takes keys that already have ids, in any order and of any number, and
// makes them one step. It is for one goroutine.
type Import struct {
	dictionary *Dictionary
	// pairs has each key followed by its id, in the partition of the key.
	pairs *lane
	ids   *distinctIDs
	taken bool

	texts         keyTexts
	flat, records column.Vector
	hashes        []uint64
}

// NewImport starts an import, which the caller must close.
func (d *Dictionary) NewImport() *Import {
	pairs := newPool(&d.resources, func(pair []byte) error { return repeatedKey(pair[:len(pair)-idBytes]) })
	return &Import{dictionary: d, pairs: pairs.newLane(unordered), ids: newDistinctIDs(&d.resources)}
}

func repeatedKey(key []byte) error { return fmt.Errorf("the key %.100q comes twice", key) }

// Close gives back the import's memory and temporary files.
func (m *Import) Close() {
	m.pairs.pool.free()
	m.ids.free()
}

// Add takes keys as [Recorder.Add] does, and an id for each, in a flat or coded
// vector of integers. Neither may be NULL. After an error, only Close may follow.
func (m *Import) Add(keys, ids *column.Vector) (err error) {
	defer m.dictionary.explain(&err)
	if keys, err = m.texts.of(keys); err != nil {
		return err
	}
	if ids = ids.Flat(&m.flat); !ids.Type.IsInteger() {
		return fmt.Errorf("ids are integers, not %s", ids.Type)
	}
	m.records.Reset(keyType)
	for row, id := range ids.Bits() {
		switch key := keys.Bytes(row); {
		case keys.IsNull(row):
			return errors.New("a key is NULL")
		case ids.IsNull(row):
			return fmt.Errorf("the id of %.100q is NULL", key)
		case id >= idLimit:
			return fmt.Errorf("the id of %.100q is %s, but ids go from 0 to 2^63-1", key, ids.AppendText(nil, row))
		default:
			m.records.EndBytes(binary.LittleEndian.AppendUint64(append(m.records.Data, key...), id))
		}
	}
	m.hashes = hashKeys(m.hashes, keys)
	if err := m.pairs.add(&m.records, m.hashes); err != nil {
		return err
	}
	return m.ids.add(ids.Bits())
}

// Commit adds the pairs as the next step. Those that the dictionary already has
// are skipped, and the others need ids above all of its own. If a key or an id comes
// twice, or a key has another id in the dictionary, nothing is added.
func (m *Import) Commit(ctx context.Context, publish Publish) (_ Change, err error) {
	defer m.dictionary.explain(&err)
	return m.commit(ctx, publish, nil)
}

// CommitAs adds the pairs as a step of another copy of the dictionary, if they
// give exactly that mark. It does nothing if the dictionary has the step already.
// The error wraps [ErrBehind] if the step before is missing, and [ErrDiverged] if
// the pairs or the earlier steps are not those that the mark stands for.
func (m *Import) CommitAs(ctx context.Context, mark Mark) (_ Change, err error) {
	defer m.dictionary.explain(&err)
	return m.commit(ctx, func(context.Context, *Snapshot) error { return nil }, &mark) // the other copy has decided
}

func (m *Import) commit(ctx context.Context, publish Publish, mark *Mark) (Change, error) {
	if m.taken {
		return Change{}, errors.New("an import is committed only once")
	}
	m.taken = true
	if err := m.ids.check(ctx); err != nil {
		return Change{}, err
	}
	return m.dictionary.extend(ctx, publish, func(base *Snapshot, w *stepWriter) error {
		head := base.Head()
		if mark != nil && mark.Number != head.Number+1 {
			return base.contains(*mark)
		}
		err := m.pairs.pool.each(ctx, func(merger *merger) parallel.Worker {
			return (&importer{base: base, pairs: &merger.table.keys, out: w}).write
		})
		if mark == nil {
			return err
		} else if _, ok := errors.AsType[conflict](err); ok {
			return fmt.Errorf("%w: %w", ErrDiverged, err)
		} else if made := head.then(w.tally).Mark; err == nil && (made != *mark || w.tally.keys == 0) {
			return diverged(made, *mark)
		}
		return err
	})
}

// conflict is an error about a pair that does not go with the dictionary's.
type conflict struct{ error }

// importer is a goroutine's space for writing the pairs of a partition.
type importer struct {
	base  *Snapshot
	pairs *column.Vector
	out   *stepWriter

	keys    column.Vector
	table   table
	finder  finder
	encoder encoder
}

func (m *importer) write(ctx context.Context, partition int) error {
	m.keys.Data, m.keys.Spans = m.pairs.Data, m.keys.Spans[:0]
	for _, span := range m.pairs.Spans {
		m.keys.Spans = append(m.keys.Spans, column.Span{Start: span.Start, End: span.End - idBytes})
	}
	m.table.load(nil)
	if err := m.table.addOnce(&m.keys, repeatedKey); err != nil {
		return err
	}
	if err := m.finder.find(m.base, partition, &m.table); err != nil {
		return err
	}
	e, next := &m.finder.entries, m.base.Head().NextID
	for row, number := range m.table.find(&m.keys) {
		key, id := m.keys.Bytes(row), binary.LittleEndian.Uint64(m.keys.Data[m.keys.Spans[row].End:])
		if stored := e.ids[number]; stored != noID && stored != id {
			return conflict{fmt.Errorf("the key %.100q has the id %d, not %d", key, stored, id)}
		} else if stored == noID && id < next {
			return conflict{fmt.Errorf("the new key %.100q cannot have the id %d: those below %d are used up", key, id, next)}
		}
		e.ids[number] = id
	}
	e.sort()
	return m.out.write(ctx, partition, e, &m.encoder)
}

// distinctIDs finds an id that comes twice among any number.
type distinctIDs struct {
	lane   *lane
	keys   column.Vector
	hashes []uint64
}

type repeatedID uint64

func (id repeatedID) Error() string { return fmt.Sprintf("the id %d comes twice", uint64(id)) }

func newDistinctIDs(resources *Resources) *distinctIDs {
	pool := newPool(resources, func(id []byte) error { return repeatedID(binary.LittleEndian.Uint64(id)) })
	return &distinctIDs{lane: pool.newLane(unordered)}
}

func (d *distinctIDs) add(ids []uint64) error {
	d.keys.Reset(keyType)
	for _, id := range ids {
		d.keys.EndBytes(binary.LittleEndian.AppendUint64(d.keys.Data, id))
	}
	d.hashes = hashKeys(d.hashes, &d.keys)
	return d.lane.add(&d.keys, d.hashes)
}

// check looks at what add has not yet found, and frees the memory.
func (d *distinctIDs) check(ctx context.Context) error {
	defer d.free()
	return d.lane.pool.each(ctx, func(*merger) parallel.Worker {
		return func(context.Context, int) error { return nil }
	})
}

func (d *distinctIDs) free() { d.lane.pool.free() }
