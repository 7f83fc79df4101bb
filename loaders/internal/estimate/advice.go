package estimate

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/dustin/go-humanize"
)

const (
	// Less than notableBytes, or than notableRows, is not worth changing a job for.
	notableBytes = 1 << 20
	notableRows  = 10_000
	// notableLoss is the share of a count that hashing may lose without remark.
	notableLoss = 1e-4
	// hugeValue is a bitmap that one core of a backend is slow to merge and compact.
	hugeValue = 8 << 20
	// leastRanges gives each of a new table's 8 buckets the 5 ranges that Doris asks for.
	leastRanges = 40
)

// review completes the prediction for a bitmap that is built from ids, and advises on it.
// Only one that is a column of the result can be split.
func (s *Sketch) review(function string, isColumn bool, p projectedSketch, watch *sketchWatch) (advice []Advice) {
	s.DenseBytes = whole(p.denseBytes)
	dictionary := Advice{Kind: "dictionary", Column: s.Column}
	if function == "bitmap_hash" {
		all, one := collided(p.ids, 1<<32), collided(p.largest.Members, 1<<32)
		s.HashLoss = &HashLoss{IDs: all, Share: ratio(all, all+p.ids), LargestShare: ratio(one, one+p.largest.Members)}
		if s.HashLoss.Share > notableLoss {
			dictionary.Text = fmt.Sprintf("%s would count short; to_bitmap(dict_id('NAME', id)) is exact, and would take about %s", s.Column, size(p.denseBytes))
		}
	}
	if dictionary.Text == "" && !p.numbered && p.all.bytes > max(2*p.denseBytes, notableBytes) {
		dictionary.Text = fmt.Sprintf("the ids of %s are sparse, at %.1f bytes each; to_bitmap(dict_id('NAME', id)) would take about %s in place of %s",
			s.Column, p.all.bytes/p.all.Members, size(p.denseBytes), size(p.all.bytes))
	}
	if dictionary.Text != "" {
		advice = append(advice, dictionary)
	}
	if isColumn && p.largest.bytes > hugeValue {
		// Whole containers, and enough ranges for the largest value's pieces to be small.
		ranges := uint64(max(leastRanges, 4*p.largest.bytes/hugeValue))
		idRange := uint64(1) << max(bits.Len64((watch.most-watch.least)/ranges)-1, 16)
		advice = append(advice, Advice{Kind: "id_range", Column: s.Column, IDRange: idRange, Text: fmt.Sprintf(
			"one value of %s takes about %s; --id-range %d would split it, for Doris's orthogonal_bitmap_* functions", s.Column, size(p.largest.bytes), idRange)})
	}
	return advice
}

// collided returns how many more ids than hashes it takes to fill so many of some places.
func collided(hashes, places float64) float64 {
	return -places*math.Log1p(-min(hashes/places, 0.99)) - hashes
}

// review advises on a grouping.
func (p *Prediction) review() []Advice {
	if p.RawRows < notableRows || 3*p.Rows.Likely < 2*p.RawRows {
		return nil
	}
	return []Advice{{Kind: "plain_rows", Text: fmt.Sprintf(
		"grouping leaves %.0f%% of the rows; load plain rows, or group by fewer or coarser keys", 100*float64(p.Rows.Likely)/float64(p.RawRows))}}
}

func size(bytes float64) string { return humanize.IBytes(uint64(whole(bytes))) }
