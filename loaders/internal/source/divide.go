package source

import (
	"cmp"
	"slices"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	// sliceValues is enough to be worth a turn, and few enough to stay in cache.
	sliceValues = 256 << 10
	// maxSlices bounds the list of parts, whatever rows the files claim.
	maxSlices = 1 << 20
	// longValues is where a group's output would outgrow what may wait for an earlier one's.
	longValues = 16 << 20
	// wideColumns is where the pages of one scan take too much memory for each worker to have its own.
	wideColumns = 256
)

// A scan holds about this much for each column: its buffers, and a dictionary that
// writers give up at about 1 MiB. All scans may take a share of the budget, and a little more.
const (
	columnBuffers    = 256 << 10
	columnDictionary = 1 << 20
	scanShare        = 4
	scanAllowance    = 48 << 20
)

// part is a group, or one slice of a shared one.
type part struct {
	*group
	slice int
}

// Divide cuts the groups that would leave workers idle into slices. It is called
// once all columns have been asked for. If ordered is false, parts need not be in
// the order of their rows.
func (d *Dataset) Divide(ordered bool) {
	workers := int64(d.options.Workers)
	var last []*group // they come after all others, and run side by side
	groups, left, scans := d.groups, d.rows, d.scansThatFit()
	d.groups, d.parts = nil, nil
	for _, g := range groups {
		columns := int64(len(g.member.schema.scanned))
		sliceRows := max(sliceValues/max(columns, 1), d.rows/maxSlices) / column.BatchRows * column.BatchRows
		sliceRows = max(sliceRows, column.BatchRows)
		// The other workers would run out of rows, and wait for a while that matters.
		holdsUp := g.rows*workers > left && 4*g.rows*workers > d.rows
		left -= g.rows
		wide := columns >= wideColumns || scans < workers || d.isTooWide(g)
		helps := workers > 1 && (holdsUp || wide || ordered && g.rows*columns > longValues)
		if columns > 0 && g.rows > 2*sliceRows && (helps || d.isTooWide(g)) {
			g.shared = d.newSharedScan(g, sliceRows)
		}
		if g.shared != nil && !ordered && !wide {
			last = append(last, g)
		} else {
			d.schedule(g)
		}
	}
	if scans < workers {
		d.takeTurns(int(scans))
	}
	first := len(d.parts)
	for _, g := range last {
		d.schedule(g)
	}
	progress := func(p part) float64 { return float64(p.slice) / float64(p.shared.slices) }
	slices.SortStableFunc(d.parts[first:], func(a, b part) int { return cmp.Compare(progress(a), progress(b)) })
}

// scansThatFit returns how many groups may be read at one time.
func (d *Dataset) scansThatFit() int64 {
	scans := int64(d.options.Workers)
	for _, g := range d.groups {
		scans = min(scans, max((d.options.Budget.Limit()/scanShare+scanAllowance)/max(g.scanBytes(), 1), 1))
	}
	return scans
}

func (g *group) scanBytes() int64 {
	return int64(len(g.member.schema.scanned)) * (min(32*g.rows, columnBuffers) + min(8*g.rows, columnDictionary))
}

// isTooWide reports whether even one scan of a group would take too much of the budget.
func (d *Dataset) isTooWide(g *group) bool {
	return g.scanBytes() > d.options.Budget.Limit()/2+scanAllowance
}

// takeTurns lets only so many groups be read at one time. Parts start in order, so
// the group that one waits for is always under way.
func (d *Dataset) takeTurns(scans int) {
	for i := scans; i < len(d.groups); i++ {
		turn := make(chan struct{})
		d.groups[i].turn, d.groups[i-scans].ended = turn, sync.OnceFunc(func() { close(turn) })
	}
}

func (d *Dataset) schedule(g *group) {
	g.order, d.groups = len(d.groups), append(d.groups, g)
	d.parts = append(d.parts, part{g, 0})
	for slice := 1; g.shared != nil && slice < g.shared.slices; slice++ {
		d.parts = append(d.parts, part{g, slice})
	}
}
