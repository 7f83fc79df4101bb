package memory

import "unsafe"

// Arena cuts blocks into small slices that are all freed at once.
type Arena struct {
	budget *Budget
	blocks [][]byte
	rest   []byte
}

// NewArena returns an arena for the use of one goroutine.
func NewArena(budget *Budget) *Arena { return &Arena{budget: budget} }

// Alloc returns an empty slice with room for n values, which must fit a block.
func Alloc[T byte | uint32 | uint64](a *Arena, n int) []T {
	const align = 8
	size := (n*int(unsafe.Sizeof(T(0))) + align - 1) &^ (align - 1)
	if len(a.rest) < size {
		block := a.budget.Take()
		a.blocks, a.rest = append(a.blocks, block), block[:BlockSize]
	}
	start := unsafe.Pointer(unsafe.SliceData(a.rest[:size]))
	a.rest = a.rest[size:]
	return unsafe.Slice((*T)(start), n)[:0]
}

// Size returns the bytes that the arena has from its budget.
func (a *Arena) Size() int64 { return BlockSize * int64(len(a.blocks)) }

// Free gives everything back. The arena can be used again.
func (a *Arena) Free() {
	a.budget.Give(a.blocks)
	a.blocks, a.rest = a.blocks[:0], nil
}
