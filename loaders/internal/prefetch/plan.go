package prefetch

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
)

const (
	minBlockBits = 16
	maxBlockBits = 21
	// maxGap is the most unwanted bytes that are fetched to save a request.
	maxGap = 32 << 10
)

// Plan is the fetching ahead for one scan.
type Plan struct {
	pool  *Pool
	file  *File
	order int

	blocks []*block // by offset
	queue  []*block // not yet started, by need
	held   int64
	begun  bool
}

// block is what one request fetches.
type block struct {
	column.Extent
	need   float64 // how far the scan has come when it first reads here, from 0 to 1
	unread int64   // of the bytes that were forecast
	users  int     // the fetch, and the reads under way

	done   chan struct{} // nil until the fetch starts
	buffer *[]byte       // nil again once it is dropped
	err    error
}

// Plan starts to fetch extents of a file. Plans of lower order are served first.
func (p *Pool) Plan(f *File, order int, extents []column.Extent) *Plan {
	plan := &Plan{pool: p, file: f, order: order, blocks: cut(f.beforeTail(extents), p.share)}
	plan.queue = slices.Clone(plan.blocks)
	slices.SortStableFunc(plan.queue, func(a, b *block) int { return cmp.Compare(a.need, b.need) })
	f.mu.Lock()
	f.plans = append(slices.Clip(f.plans), plan)
	f.mu.Unlock()

	p.mu.Lock()
	defer p.mu.Unlock()
	at, _ := slices.BinarySearchFunc(p.plans, order, func(other *Plan, order int) int { return cmp.Compare(other.order, order) })
	p.plans = slices.Insert(p.plans, at, plan)
	p.fill()
	return plan
}

// cut covers extents with blocks. If they are too large to be held together, the
// blocks are small enough for each extent to have a few in memory.
func cut(extents []column.Extent, memory int64) (blocks []*block) {
	slices.SortFunc(extents, func(a, b column.Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	var total int64
	for _, e := range extents {
		total += e.Length
	}
	if total > memory/2 {
		memory /= int64(len(extents))
	}
	size := int64(1) << min(max(bits.Len64(uint64(memory/4))-1, minBlockBits), maxBlockBits)
	last := &block{Extent: column.Extent{Offset: -size}}
	for _, e := range extents {
		for at := max(e.Offset, last.End()); at < e.End(); at = last.End() {
			if at-last.End() > maxGap || at >= last.Offset+size {
				last = &block{Extent: column.Extent{Offset: at}, need: 1}
				blocks = append(blocks, last)
			}
			last.Length = min(e.End()-last.Offset, size)
		}
		// Extents may overlap, as when two columns each read their struct's NULLs.
		for _, b := range blocks[blockAt(blocks, e.Offset):] {
			if from := max(b.Offset, e.Offset); from < e.End() {
				b.unread += min(b.End(), e.End()) - from
				b.need = min(b.need, float64(from-e.Offset)/float64(e.Length))
			}
		}
	}
	return blocks
}

// blockAt returns the index of the first block that ends after offset.
func blockAt(blocks []*block, offset int64) int {
	return sort.Search(len(blocks), func(i int) bool { return blocks[i].End() > offset })
}

// Begin says that the scan has begun, and so no longer waits for spare memory.
func (p *Plan) Begin() {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	p.begun = true
	p.pool.fill()
}

// Close starts no more fetches, and frees the memory.
func (p *Plan) Close() {
	isThis := func(other *Plan) bool { return other == p }
	p.file.mu.Lock()
	p.file.plans = slices.DeleteFunc(slices.Clone(p.file.plans), isThis)
	p.file.mu.Unlock()

	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	for _, b := range p.blocks {
		b.unread = 0
		p.dropIfSpent(b)
	}
	p.pool.plans = slices.DeleteFunc(p.pool.plans, isThis)
	p.pool.fill()
}

// start is called with the pool locked.
func (p *Plan) start(b *block) {
	buffer := takeBuffer(b.Length)
	b.done, b.buffer = make(chan struct{}), buffer
	b.users++
	p.hold(len(*buffer))
	p.pool.fetches.Go(func() {
		b.err = parallel.Guard(p.pool.ctx, func() error { return colfile.ReadAt(p.file.remote, (*buffer)[:b.Length], b.Offset) })
		close(b.done)
		p.leave(b, 0)
	})
}

func (p *Plan) hold(bytes int) {
	p.held += int64(bytes)
	p.pool.budget.Charge(int64(bytes))
}

// read copies to dst what one block has from offset on. It returns 0 if no block
// has that byte.
func (p *Plan) read(dst []byte, offset int64) (int, error) {
	i := blockAt(p.blocks, offset)
	if i == len(p.blocks) || offset < p.blocks[i].Offset || !p.enter(p.blocks[i]) {
		return 0, nil
	}
	b, n := p.blocks[i], 0
	defer func() { p.leave(b, n) }()
	if <-b.done; b.err == nil {
		n = copy(dst, (*b.buffer)[offset-b.Offset:b.Length])
	}
	return n, b.err
}

// enter keeps a block in memory until leave, unless it is gone already. It starts
// the fetch even if there is no room, so that a scan never waits for memory.
func (p *Plan) enter(b *block) bool {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	if b.unread <= 0 {
		return false
	}
	if b.users++; b.done == nil {
		p.start(b)
	}
	return true
}

func (p *Plan) leave(b *block, read int) {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	b.users--
	b.unread -= int64(read)
	if p.dropIfSpent(b) {
		p.pool.fill()
	}
}

func (p *Plan) dropIfSpent(b *block) bool {
	if b.unread > 0 || b.users > 0 || b.buffer == nil {
		return false
	}
	p.hold(-len(*b.buffer))
	giveBuffer(b.buffer)
	b.buffer = nil
	return true
}
