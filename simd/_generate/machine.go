package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Both backends work on avo's virtual registers and assign real ones at the end.
type (
	scalar = reg.GPVirtual
	vector = reg.VecVirtual
	memory = operand.Mem

	// An amount is a scalar, an int, or the name of a constant in go_asm.h.
	amount any
)

// A machine emits one kernel for one instruction set and lane size. A method
// that returns a register returns a new one and leaves its operands alone.
type machine interface {
	Bits() int  // in a lane
	Bytes() int // in a vector

	Arg(name string) scalar  // an integer or a pointer
	Base(name string) scalar // of a slice
	Len(name string) scalar  // of a slice
	Return(name string, s scalar)

	Int(v int) scalar
	LoadInt(from memory) scalar
	LoadByte(from memory) scalar
	Copy(s scalar) scalar
	Assign(dst, src scalar)
	Halve(s scalar) scalar // unsigned
	Mask(s scalar, by amount) scalar
	Times(s scalar, by amount) scalar
	Plus(a, b scalar) scalar
	Minus(a, b scalar) scalar
	Advance(s scalar, by amount) // s += by

	NewLabel(hint string) string
	Label(name string)
	Jump(label string)
	JumpIf(c atLeast, holds bool, label string)

	// Remainder runs body on the left lanes, fewer than a vector, and zeroes
	// left. Only AVX-512 can mask Load and Store so; elsewhere it emits nothing.
	// It leaves left alone if a vector at one of the pointers would reach into
	// the next page: masked lanes cost 200 ns where that page is not resident.
	Remainder(left scalar, body func(), pointers ...scalar)

	Load(from memory) vector
	LoadTable(from memory) vector   // whole, even inside Remainder
	LoadWidened(from memory) vector // 32-bit values, zero-extended to 64
	Store(v vector, to memory)
	Move(dst, src vector) // for values that a loop carries
	Zero() vector
	Broadcast(s scalar) vector
	First(v vector) scalar

	Add(a, b vector) vector
	Sub(a, b vector) vector
	And(a, b vector) vector
	Or(a, b vector) vector
	Xor(a, b vector) vector
	Min(a, b vector) vector // signed
	Max(a, b vector) vector // signed
	ShiftLeft(v vector, n int) vector
	ShiftRight(v vector, n int) vector
	// ShiftEach prepares to shift each lane left or right by its own count.
	ShiftEach(counts vector, d direction) func(vector) vector

	// Slide moves v up by n lanes, at most half of them, and fills the gap
	// with the top lanes of below.
	Slide(v, below vector, n int) vector
	// Zip alternates the bytes of a and b.
	Zip(a, b vector) (first, second vector)

	// ChunkBytes is how far a shuffle reaches: all 64 bytes on AVX-512, else 16.
	ChunkBytes() int
	// Shuffle picks bytes within each chunk. Index 0xff gives zero, except on
	// AVX-512, where that takes the slower ShuffleOrZero.
	Shuffle(v, indexes vector) vector
	ShuffleOrZero(v, indexes vector) vector
	// LoadChunks loads each chunk of a vector from base plus its own offset.
	LoadChunks(base scalar, offsets []scalar) vector
}

type direction bool

const leftward, rightward direction = false, true

// atLeast is the condition a >= b, signed.
type atLeast struct {
	a scalar
	b amount
}

// function is the part of a machine that no instruction set changes.
type function struct {
	variant
	args   *gotypes.Signature
	labels int
}

func newFunction(v variant) function { return function{variant: v, args: v.frame()} }

func (f *function) Bits() int { return f.bits }

func (f *function) NewLabel(hint string) string {
	f.labels++
	return fmt.Sprint(hint, f.labels)
}

func (f *function) param(name string) gotypes.Component  { return f.args.Params().Lookup(name) }
func (f *function) result(name string) gotypes.Component { return f.args.Results().Lookup(name) }

// at is the address base+offset.
func at(base scalar, offset int) memory { return memory{Base: base, Disp: offset} }

// field is the address of a field of one of package simd's structs, which the
// assembler knows from go_asm.h as type_field.
func field(base scalar, name string) memory {
	return memory{Base: base, Symbol: operand.Symbol{Name: name}}
}

// while repeats body as long as all the conditions hold.
func while(m machine, conditions []atLeast, body func()) {
	loop, end := m.NewLabel("loop"), m.NewLabel("end")
	for _, c := range conditions {
		m.JumpIf(c, false, end)
	}
	m.Label(loop)
	body()
	for _, c := range conditions[1:] {
		m.JumpIf(c, false, end)
	}
	m.JumpIf(conditions[0], true, loop)
	m.Label(end)
}

// switchOn emits body for each of the values below n, and runs the one for s. The
// search for it is all in one place, so that it stays in the instruction cache.
func switchOn(m machine, s scalar, n int, body func(value int)) {
	cases, end := make([]string, n), m.NewLabel("end")
	for i := range cases {
		cases[i] = m.NewLabel("case")
	}
	var search func(from, to int)
	search = func(from, to int) {
		switch middle := (from + to) / 2; to - from {
		case 2:
			m.JumpIf(atLeast{s, middle}, true, cases[middle])
			fallthrough
		case 1:
			m.Jump(cases[from])
		default:
			upper := m.NewLabel("upper")
			m.JumpIf(atLeast{s, middle}, true, upper)
			search(from, middle)
			m.Label(upper)
			search(middle, to)
		}
	}
	search(0, n)
	for value, label := range cases {
		m.Label(label)
		body(value)
		m.Jump(end)
	}
	m.Label(end)
}

// stepBytes is how many bytes of values a loop takes at a time, at every level.
const stepBytes = 64

func stepLanes(m machine) int { return 8 * stepBytes / m.Bits() }

// A cursor is a pointer that moves on with each step.
type cursor struct {
	pointer scalar
	stride  int
}

// steps repeats body while left, a count of values, has a whole step in it and
// the further conditions hold. It counts left down.
func steps(m machine, left scalar, cursors []cursor, body func(), further ...atLeast) {
	while(m, append([]atLeast{{left, stepLanes(m)}}, further...), func() {
		body()
		for _, c := range cursors {
			m.Advance(c.pointer, c.stride)
		}
		m.Advance(left, -stepLanes(m))
	})
}

// sweep runs body on each vector of the slice named over, given its offset in
// bytes from the cursors, and returns the number of values covered as done.
func sweep(m machine, over string, cursors []cursor, body func(offset int)) {
	sweepRest(m, over, m.Len(over), cursors, body)
}

// sweepRest is sweep for the last left values of the slice.
func sweepRest(m machine, over string, left scalar, cursors []cursor, body func(offset int)) {
	step := func() {
		for offset := 0; offset < stepBytes; offset += m.Bytes() {
			body(offset)
		}
	}
	steps(m, left, cursors, step)
	var pointers []scalar
	for _, c := range cursors {
		pointers = append(pointers, c.pointer)
	}
	m.Remainder(left, step, pointers...)
	m.Return("done", m.Minus(m.Len(over), left))
}
