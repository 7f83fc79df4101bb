package dictionary

import (
	"context"
	"slices"

	"github.com/doris-etl/doris-etl/internal/parallel"
)

// growth is how many times larger than its oldest segment a merge must be, which
// keeps the segments few. It must also be twice its largest, so that an entry is
// rewritten only when its segment at least doubles.
const growth = 4

// mergeFrom returns the first of the newest segments that are worth merging, or
// their number if none is.
func mergeFrom(segments []*segment) int {
	first := len(segments)
	var total, largest uint64
	for i, segment := range slices.Backward(segments) {
		keys := segment.keys()
		if total, largest = total+keys, max(largest, keys); total/growth >= keys && total/2 >= largest {
			first = i
		}
	}
	return first
}

// compact merges segments, if some are worth it.
func (t *transaction) compact(ctx context.Context) error {
	kept := mergeFrom(t.state.segments)
	segments := t.state.segments[kept:]
	if len(segments) == 0 {
		return nil
	}
	steps, err := stepsOf(segments)
	if err != nil {
		return err
	}
	before := segments[0].before
	w := &segmentWriter{disk: t.disk, name: segmentName(before.Number+1, t.state.Head().Number)}
	defer w.close()
	scan := newScan(&t.state.dictionary.resources, segments, nil)
	err = scan.run(ctx, func(e *entries) parallel.Worker {
		var c encoder
		return func(ctx context.Context, slice int) error {
			c.encode(e)
			return scan.turns.take(ctx, slice, func() error { return w.write(&c, scan.endsPartition(slice)) })
		}
	})
	if err != nil {
		return err
	}
	listing, err := w.finish(before, steps)
	if err != nil {
		return err
	}
	return t.replace(ctx, kept, listing, nil)
}
