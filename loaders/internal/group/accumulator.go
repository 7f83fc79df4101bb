package group

import (
	"errors"
	"unsafe"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/slab"
	"github.com/doris-etl/doris-etl/simd"
)

// accumulator keeps one aggregate's state for every group of a table. Its
// result must not depend on the order of the rows, nor on how they were shared
// between states that were later merged.
type accumulator interface {
	// grow adds empty states until there are so many.
	grow(groups int)
	// add takes in row i of the flat vector arg, for groups[i].
	add(groups []uint32, arg *column.Vector)
	// absorb merges state theirs[i] of from into groups[i]. It leaves from as it
	// is, since other goroutines read it too.
	absorb(groups []uint32, from accumulator, theirs []uint32)
	// save appends a group's state to dst, and restore merges such a state in.
	save(dst []byte, group uint32) []byte
	restore(group uint32, state []byte) error
	// finish appends a group's result to out.
	finish(group uint32, out *column.Vector) error
	// size returns the bytes held outside the arena.
	size() int64
	reset()
}

func newAccumulator(aggregate expr.Aggregate, shop *workshop, arena *memory.Arena) accumulator {
	switch arg := aggregate.Arg; aggregate.Func {
	case expr.Count:
		return new(counts)
	case expr.Sum:
		if arg.IsFloat() {
			return new(floatSums)
		}
		return new(exactSums)
	case expr.Min, expr.Max:
		if arg.IsBytes() {
			return newByteExtremes(arg, aggregate.Func == expr.Max)
		}
		return newWordExtremes(arg, aggregate.Func == expr.Max)
	case expr.BitmapUnion:
		return newUnions(shop, &shop.bitmap, bitmapPolicy, arena)
	case expr.BitmapIntersect:
		return newIntersections()
	case expr.HLLUnion:
		return newUnions(shop, &shop.hll, hllPolicy, arena)
	}
	panic("unknown aggregate")
}

// extend adds zero values to s until it has n.
func extend[T any](s []T, n int) []T {
	s = slab.Grow(s, n-len(s))
	clear(s[len(s):n])
	return s[:n]
}

func sizeOf[T any](s []T) int64 { return int64(cap(s)) * int64(unsafe.Sizeof(*new(T))) }

// plain is the common part of the accumulators whose state S has a fixed size,
// holds no pointers and is empty when zero.
type plain[S interface{ Plus(S) S }] struct{ states []S }

func (p *plain[S]) grow(groups int) { p.states = extend(p.states, groups) }
func (p *plain[S]) size() int64     { return sizeOf(p.states) }
func (p *plain[S]) reset()          { p.states = p.states[:0] }
func (p *plain[S]) States() []S     { return p.states }

func (p *plain[S]) absorb(groups []uint32, from accumulator, theirs []uint32) {
	states := from.(interface{ States() []S }).States()
	for i, group := range groups {
		p.states[group] = p.states[group].Plus(states[theirs[i]])
	}
}

func (p *plain[S]) save(dst []byte, group uint32) []byte {
	return append(dst, column.AsBytes(p.states[group:group+1])...)
}

func (p *plain[S]) restore(group uint32, saved []byte) error {
	var state [1]S
	if copy(column.AsBytes(state[:]), saved) != len(saved) {
		return errors.New("a spilled state has the wrong length")
	}
	p.states[group] = p.states[group].Plus(state[0])
	return nil
}

// counts is count(*), and count(x) over ones and zeros that say where x is not NULL.
type counts struct{ plain[count] }

type count int64

func (c count) Plus(other count) count { return c + other }

func (c *counts) add(groups []uint32, arg *column.Vector) {
	states := c.states
	if arg == nil {
		for _, group := range groups {
			states[group]++
		}
		return
	}
	for i, present := range arg.Words {
		states[groups[i]] += count(present)
	}
}

func (c *counts) finish(group uint32, out *column.Vector) error {
	out.AppendWord(int64(c.states[group]))
	return nil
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
	p.groups, p.values = column.Resize(p.groups, len(nulls)), column.Resize(p.values, len(nulls))
	return simd.Squeeze(p.groups, groups, nulls), simd.Squeeze(p.values, values, nulls)
}
