package group

import (
	"iter"
	"math/bits"

	"github.com/doris-etl/doris-etl/internal/memory"
)

// lists is a list of numbers for each group. Appending to one and building the
// sketch later costs far less than updating the sketch row by row.
//
// A list is a chain of chunks from an arena. They grow with the list, so that
// short lists waste little and long ones seldom leave the fast path.
type lists[T uint32 | uint64] struct {
	arena *memory.Arena
	// drain is called when a list has filled its chunks and holds so many values.
	// If it takes them and returns true, the list starts again in the same chunks.
	drain func(group uint32, values int) bool

	tails  [][]T // the chunk being filled: all that the fast path touches
	chains []chain
	chunks []chunk[T]
}

// chain refers to chunks by their index plus one.
type chain struct {
	first, last uint32
	full        int // values in the chunks before the last
}

type chunk[T any] struct {
	values []T
	next   uint32
}

const (
	shortestChunk = 16
	longestChunk  = 512
)

func (l *lists[T]) size() int64 { return sizeOf(l.tails) + sizeOf(l.chains) + sizeOf(l.chunks) }

func (l *lists[T]) reset() { l.tails, l.chains, l.chunks = l.tails[:0], l.chains[:0], l.chunks[:0] }

// push appends values[i], cut to the size of T, to the list of groups[i]. All
// groups are below limit.
func (l *lists[T]) push(groups []uint32, values []uint64, limit int) {
	l.grow(limit)
	for i := 0; i < len(groups); {
		if i += pushWhileRoom(l.tails, groups[i:], values[i:]); i < len(groups) {
			l.advance(groups[i])
		}
	}
}

// pushAll appends values to one list.
func (l *lists[T]) pushAll(group uint32, values []uint64, limit int) {
	l.grow(limit)
	for tail := &l.tails[group]; len(values) > 0; {
		if len(*tail) == cap(*tail) {
			l.advance(group)
		}
		n := min(len(values), cap(*tail)-len(*tail))
		*tail = (*tail)[:len(*tail)+n]
		room := (*tail)[len(*tail)-n:]
		for i, value := range values[:n] {
			room[i] = T(value)
		}
		values = values[n:]
	}
}

// grow waits for the first value, since many tables use only some of their lists.
func (l *lists[T]) grow(groups int) {
	l.tails, l.chains = extend(l.tails, groups), extend(l.chains, groups)
}

// pushWhileRoom makes no calls, so that its variables stay in registers.
func pushWhileRoom[T uint32 | uint64](tails [][]T, groups []uint32, values []uint64) int {
	values = values[:len(groups)]
	for i, group := range groups {
		tail := &tails[group]
		n := len(*tail)
		if n >= cap(*tail) {
			return i
		}
		*tail = (*tail)[:n+1]
		(*tail)[n] = T(values[i])
	}
	return len(groups)
}

// advance gives a list an empty tail.
func (l *lists[T]) advance(group uint32) {
	c := &l.chains[group]
	values := c.full + len(l.tails[group])
	switch {
	case c.first == 0:
		c.first = l.newChunk(0)
		c.last = c.first
	case values >= longestChunk && l.drain(group, values):
		c.last, values = c.first, 0
	default:
		if l.chunks[c.last-1].next == 0 {
			next := l.newChunk(values)
			l.chunks[c.last-1].next = next
		}
		c.last = l.chunks[c.last-1].next
	}
	c.full, l.tails[group] = values, l.chunks[c.last-1].values[:0]
}

func (l *lists[T]) newChunk(before int) uint32 {
	size := min(max(1<<bits.Len(uint(before))/2, shortestChunk), longestChunk)
	l.chunks = extend(l.chunks, len(l.chunks)+1)
	l.chunks[len(l.chunks)-1].values = memory.Alloc[T](l.arena, size)[:size]
	return uint32(len(l.chunks))
}

// of yields a group's values, a chunk at a time.
func (l *lists[T]) of(group uint32) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if int(group) >= len(l.chains) || l.chains[group].first == 0 {
			return
		}
		c := l.chains[group]
		for at := c.first; at != c.last; at = l.chunks[at-1].next {
			if !yield(l.chunks[at-1].values) {
				return
			}
		}
		yield(l.tails[group])
	}
}

// present drops the rows that are NULL.
type present struct {
	groups []uint32
	values []uint64
}

func (p *present) rows(groups []uint32, values []uint64, nulls []bool) ([]uint32, []uint64) {
	if len(nulls) == 0 {
		return groups, values
	}
	p.groups, p.values = append(p.groups[:0], groups...), append(p.values[:0], values...)
	n := 0
	for i, null := range nulls {
		p.groups[n], p.values[n] = groups[i], values[i]
		if !null {
			n++
		}
	}
	return p.groups[:n], p.values[:n]
}
