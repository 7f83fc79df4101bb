package dorisformat

import "github.com/doris-etl/doris-etl/simd"

// A pile is ids as they came, waiting to be sorted or to move into the window.
type pile[T id] struct {
	ids      []T
	spare    []T // for sorting
	distinct int // ids[:distinct] ascend strictly
	kept     int // how many the window last declined
}

// drainStep is the least number of ids offered to the window at once: few
// enough to be still in the cache.
const drainStep = 4096

func (p *pile[T]) reset() { p.ids, p.distinct, p.kept = p.ids[:0], 0, 0 }

// room is how many more ids the pile takes before it is due to be drained.
func (p *pile[T]) room() int { return p.kept + max(drainStep, p.kept/2) - len(p.ids) }

// drain moves the ids into the window if they are dense enough.
func (p *pile[T]) drain(w *window) {
	if len(p.ids) == 0 || len(p.ids) < idsPerKey && w.keys() == 0 {
		return
	}
	lo, hi := simd.MinMax(p.ids)
	if w.cover(uint64(lo>>16), uint64(hi>>16), len(p.ids)) {
		setBits(w, p.ids)
		p.reset()
	}
	p.kept = len(p.ids)
}

// tend keeps a growing pile in bounds. Past limit ids it also drops repeats,
// each time the pile has doubled.
func (p *pile[T]) tend(w *window, limit int) {
	if p.room() > 0 {
		return
	}
	p.drain(w)
	if len(p.ids) > max(limit, 2*p.distinct) {
		p.sort()
		p.kept = len(p.ids)
	}
}

// sort leaves the ids distinct and ascending.
func (p *pile[T]) sort() {
	if p.distinct < len(p.ids) {
		p.spare = resize(p.spare, len(p.ids))
		p.ids = simd.SortDistinct(p.ids, p.spare)
		p.distinct = len(p.ids)
	}
}
