package group

import (
	"fmt"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

// table holds keys and, for each, the state of every aggregate.
type table struct {
	keys         *keyset.Set
	cache        codeCache
	byCodes      bool // the cache served the last batch
	accumulators []accumulator
	arena        *memory.Arena

	groups, found []uint32
	keyViews      views
	missedViews   views
	argViews      views
}

func newTable(config *Config, shop *workshop) *table {
	t := &table{keys: keyset.New(config.Keys), arena: memory.NewArena(config.Budget)}
	for _, aggregate := range config.Aggregates {
		t.accumulators = append(t.accumulators, newAccumulator(aggregate, shop, t.arena))
	}
	return t
}

func (t *table) len() int { return t.keys.Len() }

// heapSize returns the bytes that the table holds outside its arena.
func (t *table) heapSize() int64 {
	size := t.keys.Size()
	for _, a := range t.accumulators {
		size += a.size()
	}
	return size
}

// reset empties the table and keeps its slices for reuse.
func (t *table) reset() {
	t.keys.Reset()
	t.cache.reset()
	for _, a := range t.accumulators {
		a.reset()
	}
	t.arena.Free()
}

// groupsOf returns the group of each row, making those that are new.
func (t *table) groupsOf(keys []*column.Vector, rows int) []uint32 {
	t.groups = column.Resize(t.groups, rows)
	var missed []uint32
	switch missed, t.byCodes = t.cache.lookup(keys, t.groups); {
	case !t.byCodes:
		t.keys.Add(t.keyViews.flat(keys), t.groups)
	case len(missed) > 0:
		t.found = column.Resize(t.found, len(missed))
		t.keys.Add(t.keyViews.flat(t.missedViews.selected(keys, missed)), t.found)
		t.cache.fill(t.found, t.groups)
	}
	for _, a := range t.accumulators {
		a.grow(t.len())
	}
	return t.groups
}

// add aggregates rows into their groups.
func (t *table) add(groups []uint32, args []*column.Vector) {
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
			u.touched = u.warm(groups) + u.loans.warm(groups)
		}
	}
}

// explain adds a group's key to an error about that group.
func (t *table) explain(group uint32, err error) error {
	var key []string
	for _, c := range t.keys.Columns {
		switch row := int(group); {
		case c.IsNull(row):
			key = append(key, "NULL")
		case c.Type.IsText():
			key = append(key, fmt.Sprintf("%.60q", c.Bytes(row)))
		default:
			key = append(key, string(c.AppendText(nil, row)))
		}
	}
	if len(key) == 0 {
		return err
	}
	return fmt.Errorf("for the key (%s), %w", strings.Join(key, ", "), err)
}
