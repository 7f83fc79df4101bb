package group

import (
	"context"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
)

// workshop is where one collector builds its sketches, one at a time.
//
// Building takes memory in proportion to the sketch, so each workshop has only so
// much room. A collector that scans moves a group out to its logs before that
// outgrows the room. A merger cannot, so it waits for its turn at the large room
// that all mergers share.
type workshop struct {
	bitmap bitmapSketch
	hll    hllSketch
	narrow packer[uint32, int32]
	wide   packer[uint64, int64]
	buffer []byte

	config  *Config
	room    int
	enlarge func() error // waits for the turn; nil while scanning
	large   bool
	// outgrown says that a group no longer fits the room, and err why it cannot be helped.
	outgrown bool
	err      error
}

func newWorkshop(config *Config) *workshop {
	const least = 1 << 20
	return &workshop{config: config, room: max(int(config.Budget.Limit()/4)/config.Tables, least)}
}

// makeRoom gets the large room if a build needs it and that is possible.
func (w *workshop) makeRoom(bytes int) {
	if bytes > w.room && w.enlarge != nil && !w.large {
		w.large, w.room, w.err = true, max(int(w.config.Budget.Limit()/2), w.room), w.enlarge()
	}
}

// settled takes note of what it will take to build a group again that was just settled.
func (w *workshop) settled(bytes int) {
	switch w.makeRoom(2 * bytes); {
	case !w.large:
		w.outgrown = w.outgrown || 2*bytes > w.room
	case bytes > w.room && w.err == nil:
		w.err = fmt.Errorf("one key's bitmap is too large to build in %s of memory: split it with --id-range, "+
			"number sparse ids with dict_id, or raise --memory", humanize.IBytes(uint64(w.config.Budget.Limit())))
	}
}

// shrink gives up the large room and the buffers that grew in it.
func (w *workshop) shrink() {
	if enlarge := w.enlarge; w.large {
		*w = *newWorkshop(w.config)
		w.enlarge = enlarge
	}
}

// turns gives the large room to the merger with the lowest partition. No other
// order is safe, since that merger's rows must reach the sink before the others'.
type turns struct {
	mu     sync.Mutex
	active [Partitions]chan struct{} // closed when the partition is finished
}

func (t *turns) begin(p int) (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	done := make(chan struct{})
	t.active[p] = done
	return func() { close(done) }
}

func (t *turns) await(ctx context.Context, p int) error {
	t.mu.Lock()
	active := t.active
	t.mu.Unlock()
	for _, done := range active[:p] {
		if done != nil {
			select {
			case <-done:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}
