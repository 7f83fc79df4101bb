package parquet

import (
	"errors"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
	"github.com/doris-etl/doris-etl/simd"
)

// columnReader makes whole rows from the pieces of a chunk. It keeps those that
// a batch has no room for, because another column ended it early.
type columnReader struct {
	chunkReader
	joined joiner
	bytes  int // in the byte strings that were joined

	lists  column.Vector // its Elements are joined
	starts []uint32      // repetition levels that were read ahead
	firsts []uint32      // the entries that start a list
	marks  []bool

	ready   *column.Vector
	pending int // rows at the end of ready that no batch has had

	part colfile.View // of ready
}

// fill makes 1 to n rows pending.
func (c *columnReader) fill(n int) (err error) {
	c.joined.Reset(c.leaf.Type)
	c.bytes = 0
	if c.leaf.List {
		c.ready, err = c.joinLists(n)
	} else {
		c.ready, err = c.joinRows(n)
	}
	if err == nil {
		c.pending = c.ready.Len()
	}
	return err
}

// joinRows copies only if the rows are in more than one piece.
func (c *columnReader) joinRows(n int) (*column.Vector, error) {
	piece, err := c.readRows(n)
	if err != nil || piece.Len() == n || len(piece.Data) > column.BatchBytes {
		return piece, err
	}
	for c.join(piece); c.joined.Len() < n && c.bytes <= column.BatchBytes; c.join(piece) {
		if piece, err = c.readRows(n - c.joined.Len()); err != nil {
			return nil, err
		}
	}
	return &c.joined.Vector, nil
}

func (c *columnReader) join(piece *column.Vector) {
	c.joined.add(piece)
	c.bytes += len(piece.Data)
	// Codes count as their values, unless a whole batch of those is small anyway.
	if piece.Dict != nil && piece.Type.IsBytes() && (c.leaf.List || c.dictionary.longest > column.BatchBytes/column.BatchRows) {
		spans, bytes := piece.Dict.Spans, 0
		for _, code := range piece.Codes {
			bytes += int(spans[code].End - spans[code].Start)
		}
		c.bytes += bytes
	}
}

// joinLists reads until the start of a row that it has no room for. Only that
// shows where the row before ends, which may be pages after its start.
func (c *columnReader) joinLists(n int) (*column.Vector, error) {
	elements, lists := &c.joined, &c.lists
	*lists = column.Vector{Type: c.leaf.Type, Elements: &elements.Vector, Ends: lists.Ends[:0], Nulls: lists.Nulls[:0]}
	for !c.exhausted() {
		if c.bytes+8*elements.Len() > column.BatchBytes {
			n = len(lists.Ends)
		}
		entries, err := c.peekLists(n - len(lists.Ends))
		if err != nil {
			return nil, err
		}
		if entries == 0 {
			break
		}
		if err := c.addLists(entries); err != nil {
			return nil, err
		}
		switch {
		case elements.Len() > maxListElements:
			return nil, overLimit("elements or more in a list", int64(elements.Len()), maxListElements)
		case c.bytes > maxListBytes:
			return nil, overLimit("bytes or more in a list", int64(c.bytes), maxListBytes)
		}
	}
	if len(lists.Ends) == 0 {
		return nil, errors.New("it has fewer rows than its row group")
	}
	if !slices.Contains(lists.Nulls, true) {
		lists.Nulls = lists.Nulls[:0]
	}
	return lists, nil
}

// peekLists returns how many entries can be read as one piece that starts at most n rows.
func (c *columnReader) peekLists(n int) (entries int, err error) {
	if len(c.starts) == 0 {
		if err := c.advance(); err != nil {
			return 0, err
		}
		if c.starts, err = c.repetitions.read(min(c.left, column.BatchRows)); err != nil {
			return 0, err
		}
	}
	if c.marks = column.Resize(c.marks, len(c.starts)); simd.MarkLess(c.marks, c.starts, 1) <= n {
		return c.fit(len(c.starts))
	}
	for _, continues := range c.starts {
		if n -= 1 - int(continues); n < 0 {
			break
		}
		entries++
	}
	return c.fit(entries)
}

var errHollowList = errors.New("its levels continue a list without an element")

// addLists adds the next entries to the lists and their elements.
func (c *columnReader) addLists(entries int) error {
	levels, err := c.definitions.read(entries)
	if err != nil {
		return err
	}
	repetitions := c.starts[:entries]
	c.starts, c.left = c.starts[entries:], c.left-entries

	switch ends := c.lists.Ends; {
	case repetitions[0] == 0:
	case len(ends) == 0:
		return errors.New("its first value continues a list that never started")
	case ends[len(ends)-1] == 0 || len(ends) > 1 && ends[len(ends)-1] == ends[len(ends)-2]:
		return errHollowList
	}
	// A NULL or empty list has an entry, but no element.
	hollow := c.startLists(repetitions, levels)
	if c.marks = column.Resize(c.marks, entries); simd.MarkLess(c.marks, levels, c.leaf.elementLevel) != hollow {
		return errHollowList
	}
	piece, err := c.readNullable(simd.Squeeze(levels, levels, c.marks))
	if err == nil {
		c.join(piece)
	}
	return err
}

// startLists extends the last list over the entries that continue it, and adds a list for each
// entry that starts one. It returns how many of those are one entry without an element.
func (c *columnReader) startLists(repetitions, levels []uint32) (hollow int) {
	c.firsts = column.Resize(c.firsts, len(levels)+1)
	firsts, n := c.firsts, 0
	for entry, continues := range repetitions {
		firsts[n] = uint32(entry)
		n += 1 - int(continues)
	}
	firsts[n] = uint32(len(levels))

	rows, before, elementLevel := len(c.lists.Ends), c.joined.Len(), c.leaf.elementLevel
	if firsts[0] > 0 {
		c.lists.Ends[rows-1] += firsts[0]
	}
	c.lists.Ends, c.lists.Nulls = slices.Grow(c.lists.Ends, n)[:rows+n], slices.Grow(c.lists.Nulls, n)[:rows+n]
	ends, nulls := c.lists.Ends[rows:], c.lists.Nulls[rows:]
	for i := range ends {
		level := levels[firsts[i]]
		hollow += int(column.BoolWord(level < elementLevel) & column.BoolWord(firsts[i+1] == firsts[i]+1))
		ends[i], nulls[i] = uint32(before-hollow)+firsts[i+1], level+1 < elementLevel
	}
	return hollow
}

// take returns the next n pending rows.
func (c *columnReader) take(n int) *column.Vector {
	from := c.ready.Len() - c.pending
	c.pending -= n
	return c.part.Of(c.ready, from, from+n)
}
