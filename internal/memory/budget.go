// Package memory is the one budget from which large buffers come. It recycles
// them, because first-touch page faults cost more than the work done on a page,
// and counts them, so that their users know when to spill.
package memory

import (
	"sync"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/slab"
)

// BlockSize is the size of the buffers that a budget hands out.
const BlockSize = 32 << 10

// Blocks are cut from regions, which start small so that a small job stays so.
const (
	firstRegion   = 1 << 20
	largestRegion = 32 << 20
)

// Budget is an amount of memory that any number of goroutines and jobs share.
// It never refuses: those who can give memory back watch [Budget.Used].
type Budget struct {
	limit int64
	used  atomic.Int64

	mu     sync.Mutex
	free   [][]byte
	region []byte // not yet cut into blocks
	total  int64  // of all regions
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the budget's size in bytes.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes in blocks that are out, plus the charges.
func (b *Budget) Used() int64 { return b.used.Load() }

// Charge counts memory that the caller allocated itself. A negative amount
// takes a charge back.
func (b *Budget) Charge(bytes int64) { b.used.Add(bytes) }

// Take returns an empty block with room for BlockSize bytes.
func (b *Budget) Take() []byte {
	b.Charge(BlockSize)
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := len(b.free) - 1; last >= 0 {
		block := b.free[last]
		b.free = b.free[:last]
		return block[:0]
	}
	if len(b.region) == 0 {
		size := max(min(3*b.total, largestRegion, b.limit/16)/firstRegion, 1) * firstRegion
		b.region = slab.Make[byte](int(size))[:size]
		b.total += size
	}
	block := b.region[:0:BlockSize]
	b.region = b.region[BlockSize:]
	return block
}

// Give returns blocks to the budget.
func (b *Budget) Give(blocks [][]byte) {
	b.Charge(-BlockSize * int64(len(blocks)))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free = append(b.free, blocks...)
}
