package group

import (
	"iter"
	"unsafe"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/simd"
)

// lists is a list of values for each group, in chunks from an arena. Each chunk of
// a list is twice as long as the one before, up to a limit, so that short lists
// waste little and long ones seldom leave the fast path. Chunks of that length may be packed.
type lists[T byte | uint32 | uint64] struct {
	arena  *memory.Arena
	tails  [][]T   // the chunk being filled: all that a short list has
	chains []chain // the full chunks before it
	links  []link[T]
	free   [longestChunk/shortestChunk + 1]uint32 // chains of unused chunks, by size
}

// chain, link and free refer to links by their index plus one.
type chain struct {
	first, last uint32
	values      int
}

type link[T any] struct {
	chunk  []T
	next   uint32
	packed bool
}

// The size of a chunk, in bytes, is a multiple of the shortest.
const (
	shortestChunk = 64
	longestChunk  = 2048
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
	at, empty := l.take(min(2*l.unitsOf(full), longestChunk/shortestChunk))
	l.attach(group, at, link[T]{chunk: full})
	l.tails[group] = empty
}

// advancePacked empties a list's full tail, and keeps its packed form.
func (l *lists[T]) advancePacked(group uint32, packed []byte) {
	at, chunk := l.take((len(packed) + shortestChunk - 1) / shortestChunk)
	chunk = chunk[:cap(chunk)]
	copy(column.AsBytes(chunk), packed)
	l.attach(group, at, link[T]{chunk: chunk, packed: true})
	l.tails[group] = l.tails[group][:0]
}

// take returns an unused link and an empty chunk, of so many times the shortest size.
func (l *lists[T]) take(size int) (at uint32, chunk []T) {
	if at = l.free[size]; at != 0 {
		l.free[size] = l.links[at-1].next
		return at, l.links[at-1].chunk[:0]
	}
	l.links = extend(l.links, len(l.links)+1)
	return uint32(len(l.links)), memory.Alloc[T](l.arena, size*l.shortest())
}

// attach adds to a list's chain a link that has the values of its tail.
func (l *lists[T]) attach(group, at uint32, full link[T]) {
	l.links[at-1] = full
	l.chains = extend(l.chains, len(l.tails))
	c := &l.chains[group]
	if c.first == 0 {
		c.first = at
	} else {
		l.links[c.last-1].next = at
	}
	c.last, c.values = at, c.values+len(l.tails[group])
}

// unitsOf returns a chunk's size as a multiple of the shortest.
func (l *lists[T]) unitsOf(chunk []T) int { return cap(chunk) / l.shortest() }

// clear empties a list, and leaves its full chunks to others.
func (l *lists[T]) clear(group uint32) {
	if l.bytes(group) == 0 {
		return
	}
	for at := l.chain(group).first; at != 0; l.chains[group] = (chain{}) {
		link := &l.links[at-1]
		free := &l.free[l.unitsOf(link.chunk)]
		at, link.next, *free = link.next, *free, at
	}
	l.tails[group] = l.tails[group][:0]
}

// warm brings the start of some lists into the cache. Each loop's misses overlap, and
// tell the next where to read. It returns a sum, so that the reads are not dropped.
func (l *lists[T]) warm(groups []uint32) (sum int) {
	tails, chains := l.tails, l.chains
	if len(tails) == 0 {
		return 0
	}
	known := func(group uint32, n int) int { return min(int(group), n-1) }
	for _, group := range groups {
		sum += len(tails[known(group, len(tails))])
	}
	for _, group := range groups {
		sum += int(tails[known(group, len(tails))][:1][0])
	}
	if len(l.links) <= len(tails)/8 { // few have a chain
		return sum
	}
	first := func(group uint32) *link[T] { return &l.links[max(chains[known(group, len(chains))].first, 1)-1] }
	for _, group := range groups {
		sum += chains[known(group, len(chains))].values
	}
	for _, group := range groups {
		sum += int(first(group).next)
	}
	for _, group := range groups {
		sum += int(first(group).chunk[0])
	}
	return sum
}

// prefetchAfter asks for the next chunk, and the link after that: they lie anywhere.
func (l *lists[T]) prefetchAfter(current *link[T]) {
	if current.next == 0 {
		return
	}
	next := &l.links[current.next-1]
	if simd.Prefetch(column.AsBytes(next.chunk)); next.next != 0 {
		simd.Prefetch(column.AsBytes(l.links[next.next-1 : next.next]))
	}
}

// of yields a list's chunks in order, and whether each is packed.
func (l *lists[T]) of(group uint32) iter.Seq2[[]T, bool] {
	return func(yield func([]T, bool) bool) {
		if int(group) >= len(l.tails) {
			return
		}
		for at := l.chain(group).first; at != 0; at = l.links[at-1].next {
			link := &l.links[at-1]
			if l.prefetchAfter(link); !yield(link.chunk, link.packed) {
				return
			}
		}
		if tail := l.tails[group]; len(tail) > 0 {
			yield(tail, false)
		}
	}
}
