package group

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
)

// table holds keys and, for each, the state of every aggregate.
type table struct {
	keys         *keySet
	cache        codeCache
	accumulators []accumulator
	arena        *memory.Arena

	groups, found []uint32
	keyViews      views
	missedViews   views
	argViews      views
}

func newTable(config *Config, shop *workshop) *table {
	t := &table{keys: newKeySet(config.Keys), arena: memory.NewArena(config.Budget)}
	for _, aggregate := range config.Aggregates {
		t.accumulators = append(t.accumulators, newAccumulator(aggregate, shop, t.arena))
	}
	return t
}

func (t *table) len() int { return t.keys.len() }

// heapSize returns the bytes that the table holds outside its arena.
func (t *table) heapSize() int64 {
	size := t.keys.size()
	for _, a := range t.accumulators {
		size += a.size()
	}
	return size
}

// reset empties the table and keeps its slices for reuse.
func (t *table) reset() {
	t.keys.reset()
	t.cache.reset()
	for _, a := range t.accumulators {
		a.reset()
	}
	t.arena.Free()
}

// groupsOf returns the group of each row, making those that are new.
func (t *table) groupsOf(keys []*column.Vector, rows int) []uint32 {
	t.groups = column.Resize(t.groups, rows)
	missed, cached := t.cache.lookup(keys, t.groups)
	switch {
	case !cached:
		t.keys.find(t.keyViews.flat(keys), t.groups)
	case len(missed) > 0:
		t.found = column.Resize(t.found, len(missed))
		t.keys.find(t.keyViews.flat(t.missedViews.selected(keys, missed)), t.found)
		t.cache.fill(t.found, t.groups)
	}
	for _, a := range t.accumulators {
		a.grow(t.len())
	}
	return t.groups
}

// add aggregates rows.
func (t *table) add(keys, args []*column.Vector, rows int) {
	groups := t.groupsOf(keys, rows)
	for i, arg := range t.argViews.flat(args) {
		t.accumulators[i].add(groups, arg)
	}
}

// restore merges in states that were saved.
func (t *table) restore(keys, states []*column.Vector, rows int) error {
	groups := t.groupsOf(keys, rows)
	for i, a := range t.accumulators {
		for row, group := range groups {
			if err := a.restore(group, states[i].Bytes(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// absorb merges in some groups of another table, which must outlive their use.
func (t *table) absorb(from *table, theirs []uint32, keys []*column.Vector) {
	groups := t.groupsOf(keys, len(theirs))
	for i, a := range t.accumulators {
		a.absorb(groups, from.accumulators[i], theirs)
	}
}

// warm reads from the states of some groups, so that their cache misses overlap.
func (t *table) warm(groups []uint32) {
	for _, a := range t.accumulators {
		if u, ok := a.(*unions); ok {
			u.warm(groups)
		}
	}
}

// views is scratch space for looking at some vectors in another form. A nil
// vector, which stands for the argument of count(*), stays nil.
type views struct {
	vectors []column.Vector
	result  []*column.Vector
}

func (v *views) each(from []*column.Vector, view func(from, scratch *column.Vector) *column.Vector) []*column.Vector {
	v.vectors, v.result = column.Resize(v.vectors, len(from)), column.Resize(v.result, len(from))
	for i, f := range from {
		if v.result[i] = nil; f != nil {
			v.result[i] = view(f, &v.vectors[i])
		}
	}
	return v.result
}

func (v *views) flat(from []*column.Vector) []*column.Vector {
	return v.each(from, (*column.Vector).Flat)
}

func (v *views) selected(from []*column.Vector, rows []uint32) []*column.Vector {
	return v.each(from, func(f, scratch *column.Vector) *column.Vector {
		scratch.Select(f, rows)
		return scratch
	})
}
