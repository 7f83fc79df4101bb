package source

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/prefetch"
)

// Fetching ahead takes this much for each worker, which at a core's speed covers
// about 100 ms, but no more than a share of the budget.
const (
	aheadPerWorker = 48 << 20
	aheadShare     = 8
)

// group is a row group or a stripe.
type group struct {
	member         *member
	index          int // in its file
	order          int // in the dataset's groups
	firstRow, rows int64
	shared         *sharedScan // nil if it is one part

	// Where memory is short, a group is read only once an earlier one has ended.
	turn  <-chan struct{}
	ended func()

	opening  sync.Once
	file     *Opened
	fields   []int                  // of the file, to scan
	standIns map[int]*column.Vector // by column, for those that are spared
	plan     *prefetch.Plan
	err      error
}

// open waits until a group may be read.
func (d *Dataset) open(g *group) error {
	if g.turn != nil {
		<-g.turn
	}
	err := d.prepare(g)
	if err != nil && g.ended != nil {
		g.ended()
	}
	return err
}

// prepare may be called by many, and early.
func (d *Dataset) prepare(g *group) error {
	g.opening.Do(func() {
		if g.file, g.err = d.acquire(g.member); g.err == nil {
			g.err = d.chooseFields(g)
		}
		if g.err != nil {
			return
		}
		if g.shared != nil {
			d.makeLanes(g)
		}
		if g.file.remote != nil {
			g.plan = d.ahead.pool.Plan(g.file.remote, g.order, g.file.Forecast(g.index, g.fields))
		}
	})
	return g.err
}

// free lets go of what the group holds, if anything.
func (g *group) free() {
	if g.shared != nil {
		g.shared.close()
	}
	if g.plan != nil {
		g.plan.Close()
	}
	if g.file, g.plan, g.fields, g.standIns = nil, nil, nil, nil; g.ended != nil {
		g.ended()
	}
}

// lookahead opens the groups of remote files before their turn, so that their
// bytes are there when it comes.
type lookahead struct {
	memory  int64
	pool    *prefetch.Pool
	next    atomic.Int64 // group
	opening sync.WaitGroup
}

func newLookahead(ctx context.Context, options Options) *lookahead {
	memory := min(int64(options.Workers)*aheadPerWorker, options.Budget.Limit()/aheadShare)
	return &lookahead{memory: memory, pool: prefetch.NewPool(ctx, options.Budget, memory, options.Workers)}
}

// lookBeyond opens the groups that follow one whose turn has come.
func (d *Dataset) lookBeyond(current *group) {
	end := int64(min(current.order+storage.MaxRequests, len(d.groups)))
	for next := d.ahead.next.Load(); next < end; next = d.ahead.next.Load() {
		if g := d.groups[next]; d.ahead.next.CompareAndSwap(next, next+1) && storage.IsRemote(g.member.Resolved) {
			d.ahead.opening.Go(func() { _ = parallel.Guard(d.ctx, func() error { return d.prepare(g) }) }) // its reader gets the error
		}
	}
}
