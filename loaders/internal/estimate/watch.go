package estimate

import (
	"cmp"
	"encoding/base64"
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/simd"
)

// What is counted of the numbers that go into a sketch.
const (
	members    = iota // distinct in each group
	containers        // likewise, without their last 16 bits
	buckets           // and 32 bits
	ids               // distinct in all groups together
	spread            // likewise, without their last 16 bits
	tallies
)

var talliedBy = [tallies]struct {
	shift   int
	grouped bool
	hlls    bool
}{
	members: {0, true, true}, containers: {16, true, false}, buckets: {32, true, false},
	ids: {0, false, true}, spread: {16, false, false},
}

// watcher looks at the rows that one worker takes to the grouping.
type watcher struct {
	plan     *expr.Plan
	groups   counter
	sketches []sketchWatch // by aggregate

	keys           group.KeyHasher
	flat           column.Vector
	hashes, words  []uint64
	owners, values []uint64
}

type sketchWatch struct {
	counters    [tallies]counter
	least, most uint64
}

func newWatcher(plan *expr.Plan) *watcher {
	w := &watcher{plan: plan, sketches: make([]sketchWatch, len(plan.Aggregates))}
	for i := range w.sketches {
		w.sketches[i].least = math.MaxUint64
	}
	return w
}

// add takes a batch of keys and the aggregates' arguments.
func (w *watcher) add(b *column.Batch, part, stretch int) {
	keys := w.keys.Hash(b.Columns[:len(w.plan.Keys)], b.Rows)
	w.groups.add(keys, part, stretch)
	for i, a := range w.plan.Aggregates {
		if !a.Result.IsSketch() || a.Arg.IsSketch() {
			continue
		}
		owners, values := w.present(keys, b.Columns[len(w.plan.Keys)+i].Flat(&w.flat))
		if len(values) == 0 {
			continue
		}
		s := &w.sketches[i]
		least, most := simd.MinMax(values)
		s.least, s.most = min(s.least, least), max(s.most, most)
		for tally, by := range talliedBy {
			if by.hlls || a.Result.Kind == column.Bitmap {
				s.counters[tally].add(w.hash(owners, values, by.shift, by.grouped), part, stretch)
			}
		}
	}
}

// present leaves out the rows in which v is NULL.
func (w *watcher) present(keys []uint64, v *column.Vector) (owners, values []uint64) {
	if len(v.Nulls) == 0 {
		return keys, v.Bits()
	}
	w.owners, w.values = w.owners[:0], w.values[:0]
	for row, value := range v.Bits() {
		if !v.Nulls[row] {
			w.owners, w.values = append(w.owners, keys[row]), append(w.values, value)
		}
	}
	return w.owners, w.values
}

func (w *watcher) hash(owners, values []uint64, shift int, grouped bool) []uint64 {
	w.hashes, w.words = append(w.hashes[:0], owners...), column.Resize(w.words, len(values))
	if !grouped {
		clear(w.hashes)
	}
	for i, value := range values {
		w.words[i] = value >> shift
	}
	simd.Mix(w.hashes, w.words)
	return w.hashes
}

func (w *watcher) absorb(other *watcher) {
	w.groups.absorb(&other.groups)
	for i := range w.sketches {
		s, theirs := &w.sketches[i], &other.sketches[i]
		s.least, s.most = min(s.least, theirs.least), max(s.most, theirs.most)
		for tally := range s.counters {
			s.counters[tally].absorb(&theirs.counters[tally])
		}
	}
}

// width finds the mean size of a column's values as text, from a few rows of each batch.
type width struct {
	bytes, values float64
	flat          column.Vector
	rows          []uint32
	text          []byte
}

const measuredRows = 16

// add counts a list's elements as its values, and a sketch in base64.
func (w *width) add(v *column.Vector) {
	if v.Elements != nil {
		v = v.Elements
	}
	w.rows = w.rows[:0]
	for row := 0; row < v.Len(); row += v.Len()/measuredRows + 1 {
		w.rows = append(w.rows, uint32(row))
	}
	if v.Dict != nil {
		for i, row := range w.rows {
			w.rows[i] = v.Codes[row]
		}
	}
	w.flat.Select(cmp.Or(v.Dict, v), w.rows)
	weight := float64(v.Len()) / float64(len(w.rows))
	for row := range w.rows {
		size := len(`\N`)
		switch kind := v.Type.Kind; {
		case w.flat.IsNull(row):
		case kind > column.String:
			size = base64.StdEncoding.EncodedLen(len(w.flat.Bytes(row)))
		default:
			w.text = w.flat.AppendText(w.text[:0], row)
			size = len(w.text)
		}
		w.bytes, w.values = w.bytes+weight*float64(size), w.values+weight
	}
}

func (w *width) absorb(other *width) { w.bytes, w.values = w.bytes+other.bytes, w.values+other.values }

func (w *width) mean() float64 { return ratio(w.bytes, w.values) }

// ratio is zero for nothing over nothing.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
