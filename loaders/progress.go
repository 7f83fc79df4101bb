package loaders

import "sync/atomic"

// Phase is a stage of a run.
type Phase int32

// The phases, in order. A job merges once for each target that groups.
const (
	Opening Phase = iota // listing files, reading footers, checking tables
	Waiting              // until an earlier run on another machine can no longer send a batch
	Reading              // counted in rows
	Merging              // counted in partitions
	Writing              // finishing files, sending to Doris
)

func (p Phase) String() string {
	return [...]string{"opening", "waiting for an earlier run", "reading", "merging", "writing"}[p]
}

// Progress tells how far a run is. Any goroutine may look at it.
type Progress struct {
	phase       atomic.Int32
	done, total atomic.Int64
}

// Now returns the phase and how much of it is done. The total is zero if it is not known.
func (p *Progress) Now() (phase Phase, done, total int64) {
	phase, done, total = Phase(p.phase.Load()), p.done.Load(), p.total.Load()
	return phase, min(done, total), total
}

func (p *Progress) begin(phase Phase, total int64) {
	p.done.Store(0)
	p.total.Store(total)
	p.phase.Store(int32(phase))
}
