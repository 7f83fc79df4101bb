// Package prefetch hides the latency of remote files from readers that ask for
// one small window at a time.
//
// A reader's forecast of the extents it will read becomes a plan: near extents
// are joined, long ones are cut into blocks, and the blocks are put in the order
// in which a scan needs them. A pool fetches the blocks of its plans in parallel,
// as far ahead as its memory allows, and drops each as soon as it has been read.
// A forecast affects speed alone: any read at any time gives the right bytes.
package prefetch

import (
	"context"
	"math/bits"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
)

// Pool is the memory in which the plans of any number of files fetch ahead.
type Pool struct {
	ctx    context.Context // only to contain a panic: reads end with their file's own
	budget *memory.Budget
	size   int64
	share  int64 // what a plan may count on

	fetches sync.WaitGroup

	mu    sync.Mutex // guards the plans and their blocks too
	plans []*Plan    // in their order
}

// NewPool returns a pool for so many scans at one time, which takes up to about
// size bytes from a budget.
func NewPool(ctx context.Context, budget *memory.Budget, size int64, scans int) *Pool {
	return &Pool{ctx: ctx, budget: budget, size: size, share: size / 2 / int64(scans)}
}

// Wait returns once no fetch is under way. If all plans were closed before, the
// budget then has its memory back.
func (p *Pool) Wait() { p.fetches.Wait() }

// fill starts the blocks that there is room for, of the earliest plans first. Plans
// that have begun get half the pool between them, even while others hold too much.
func (p *Pool) fill() {
	var begun, held int64
	for _, plan := range p.plans {
		begun += column.BoolWord(plan.begun)
		held += plan.held
	}
	for _, plan := range p.plans {
		if plan.begun {
			held += plan.startWithin(p.size/2/begun - plan.held)
		}
	}
	for _, plan := range p.plans {
		held += plan.startWithin(min(p.share-plan.held, p.size-held))
	}
}

// startWithin starts the next blocks that fit in room, and returns their size.
func (p *Plan) startWithin(room int64) (used int64) {
	for ; len(p.queue) > 0; p.queue = p.queue[1:] {
		b := p.queue[0]
		if b.done != nil {
			continue // a read could not wait for its turn
		}
		size := int64(1) << sizeClass(b.Length)
		if used+size > room {
			break
		}
		p.start(b)
		used += size
	}
	return used
}

// buffers holds, at index i, buffers of 1<<i bytes.
var buffers [maxBlockBits + 1]sync.Pool

func sizeClass(length int64) int { return bits.Len64(uint64(length - 1)) }

func takeBuffer(length int64) *[]byte {
	class := sizeClass(length)
	if buffer, ok := buffers[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 1<<class))
}

func giveBuffer(buffer *[]byte) { buffers[sizeClass(int64(len(*buffer)))].Put(buffer) }
