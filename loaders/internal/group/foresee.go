package group

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

// This file tells those who predict a grouping what only the grouping knows.

// KeyHasher hashes keys as the grouping does.
type KeyHasher struct {
	hasher keyset.Hasher
	views  views
}

// Hash returns the hash of each row's keys, which lasts until the next call.
func (h *KeyHasher) Hash(keys []*column.Vector, rows int) []uint64 {
	return h.hasher.Hash(h.views.flat(keys), rows)
}

// Logged returns about how many bytes some collectors hold for so many rows, if those go
// past their tables. They do if groups are many, and the share of rows that make a new one is high.
func Logged(plan *expr.Plan, rows, groups, fresh float64, collectors int) (held float64, bypassed bool) {
	const tabledGroup, packedWord, text = 256, 6, 20 // bytes
	width := packedWord * len(plan.Aggregates)
	for _, key := range plan.Keys {
		width += [...]int{packedWord, text}[column.BoolWord(key.IsBytes())]
	}
	return float64(collectors*cachedGroups*tabledGroup) + rows*float64(width), groups > cachedGroups && fresh > 0.5
}

// Footprint returns about how many bytes some collectors hold for one group's sketch, and
// how many more it takes to build it. It is made of so many rows, and ends up with a size.
// A wide bitmap has members from 2^32 on.
func Footprint(a expr.Aggregate, rows, size float64, wide bool, collectors int) (held, building float64) {
	p := bitmapPolicy
	if a.Result.Kind == column.HLL {
		p, wide = hllPolicy, true
	}
	width, limit, weight := 4.0, p.narrow, p.narrowWeight
	if a.Arg.IsSketch() {
		width, limit, weight = size, p.stored, 1
	} else if wide {
		width, limit, weight = 8, p.wide, p.wideWeight
	}
	piled := min(rows*width, float64(collectors)*(max(float64(limit), float64(p.factor)*size)+size))
	return piled + float64(collectors*shortestChunk), float64(weight) * piled
}
