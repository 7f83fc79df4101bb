package group

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/doris-etl/doris-etl/internal/memory"
)

// lists is a list of values for each group, in chunks from an arena. Each chunk of
// a list is twice as long as the one before, up to a limit, so that short lists
// waste little and long ones seldom leave the fast path.
type lists[T byte | uint32 | uint64] struct {
	arena  *memory.Arena
	tails  [][]T   // the chunk being filled: all that a short list has
	chains []chain // the full chunks before it
	links  []link[T]
	free   [chunkSizes]uint32 // chains of unused chunks, by size
}

// chain, link and free refer to links by their index plus one.
type chain struct {
	first, last uint32
	values      int
}

type link[T any] struct {
	chunk []T
	next  uint32
}

const (
	shortestChunk = 64 // bytes
	chunkSizes    = 6
)

func (l *lists[T]) size() int64 { return sizeOf(l.tails) + sizeOf(l.chains) + sizeOf(l.links) }

func (l *lists[T]) reset() {
	*l = lists[T]{arena: l.arena, tails: l.tails[:0], chains: l.chains[:0], links: l.links[:0]}
}

func (l *lists[T]) shortest() int { return shortestChunk / int(unsafe.Sizeof(T(0))) }

// grow adds empty lists until there are so many. It is called before values are
// added, not with every new group, since many tables use only some of their lists.
func (l *lists[T]) grow(groups int) {
	had := len(l.tails)
	l.tails = extend(l.tails, groups)
	for i := had; i < groups; i++ {
		l.tails[i] = memory.Alloc[T](l.arena, l.shortest())
	}
}

// chain returns a list's full chunks.
func (l *lists[T]) chain(group uint32) chain {
	if cap(l.tails[group]) == l.shortest() {
		return chain{}
	}
	return l.chains[group]
}

// bytes returns the size of a list's values.
func (l *lists[T]) bytes(group uint32) int {
	if int(group) >= len(l.tails) {
		return 0
	}
	return (l.chain(group).values + len(l.tails[group])) * int(unsafe.Sizeof(T(0)))
}

// append adds values to one list.
func (l *lists[T]) append(group uint32, values []T) {
	for tail := &l.tails[group]; len(values) > 0; {
		if len(*tail) == cap(*tail) {
			l.advance(group)
		}
		n := copy((*tail)[len(*tail):cap(*tail)], values)
		*tail, values = (*tail)[:len(*tail)+n], values[n:]
	}
}

// advance replaces a list's full tail by an empty one.
func (l *lists[T]) advance(group uint32) {
	full := l.tails[group]
	size := min(l.sizeOf(full)+1, chunkSizes-1)
	at := l.free[size]
	if at == 0 {
		l.links = extend(l.links, len(l.links)+1)
		at, l.tails[group] = uint32(len(l.links)), memory.Alloc[T](l.arena, l.shortest()<<size)
	} else {
		l.free[size], l.tails[group] = l.links[at-1].next, l.links[at-1].chunk[:0]
	}
	l.links[at-1] = link[T]{chunk: full}
	l.chains = extend(l.chains, len(l.tails))
	c := &l.chains[group]
	if c.first == 0 {
		c.first = at
	} else {
		l.links[c.last-1].next = at
	}
	c.last, c.values = at, c.values+len(full)
}

func (l *lists[T]) sizeOf(chunk []T) int { return bits.TrailingZeros(uint(cap(chunk) / l.shortest())) }

// clear empties a list, and leaves its full chunks to others.
func (l *lists[T]) clear(group uint32) {
	if l.bytes(group) == 0 {
		return
	}
	for at := l.chain(group).first; at != 0; l.chains[group] = (chain{}) {
		link := &l.links[at-1]
		free := &l.free[l.sizeOf(link.chunk)]
		at, link.next, *free = link.next, *free, at
	}
	l.tails[group] = l.tails[group][:0]
}

// touch reads the start of a list's tail.
func (l *lists[T]) touch(group uint32) byte {
	if int(group) >= len(l.tails) {
		return 0
	}
	return byte(l.tails[group][:1][0])
}

// of yields a list's values in order, a chunk at a time.
func (l *lists[T]) of(group uint32) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if int(group) >= len(l.tails) {
			return
		}
		for at := l.chain(group).first; at != 0; at = l.links[at-1].next {
			if !yield(l.links[at-1].chunk) {
				return
			}
		}
		if tail := l.tails[group]; len(tail) > 0 {
			yield(tail)
		}
	}
}
