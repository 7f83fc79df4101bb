package estimate

import (
	"context"
	"math/bits"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// standIn takes the place of the dictionaries for one worker, so that a sample adds no key
// to them. A key's id is its hash, scaled to the number of ids that there would be.
//
// Some keys then share an id. That hardly changes a bitmap's size: where it happens
// often, the containers are bitsets.
type standIn struct {
	calls    []*expr.IDCall
	keys     []expr.Evaluator // by call
	sizes    map[string]uint64
	counters map[string]*counter // of each dictionary's keys, if they are wanted

	// The ids of the batch in hand, and how far the evaluator in use has read them.
	ids    map[*expr.IDCall]*column.Vector
	played map[*expr.IDCall]int
	views  map[*expr.IDCall]*column.Vector

	flat, texts column.Vector
	hashes      []uint64
}

func newStandIn(plan *expr.Plan, sizes map[string]uint64) *standIn {
	s := &standIn{
		calls: plan.IDCalls, sizes: sizes,
		ids: map[*expr.IDCall]*column.Vector{}, played: map[*expr.IDCall]int{}, views: map[*expr.IDCall]*column.Vector{},
	}
	for _, call := range s.calls {
		s.keys = append(s.keys, call.Keys.OnRows(s.play))
		s.ids[call], s.views[call] = new(column.Vector), new(column.Vector)
	}
	return s
}

// number prepares the ids of a batch. A call's keys need only the ids of earlier calls.
func (s *standIn) number(in *column.Batch, part, stretch int) error {
	for i, call := range s.calls {
		ids := s.ids[call]
		ids.Reset(column.Type{Kind: column.Int64})
		clear(s.played)
		err := s.keys[i](in, func(b *column.Batch) error {
			keys := b.Columns[0].Flat(&s.flat)
			for row, hash := range s.hash(keys) {
				if id, _ := bits.Mul64(hash, s.sizes[call.Dictionary]); keys.IsNull(row) {
					ids.AppendNull()
				} else {
					ids.AppendWord(int64(id))
				}
			}
			if c := s.counters[call.Dictionary]; c != nil {
				c.add(s.hashes, part, stretch)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	clear(s.played)
	return nil
}

// hash goes by a key's text, as a dictionary does.
func (s *standIn) hash(keys *column.Vector) []uint64 {
	if !keys.Type.IsText() {
		s.texts.Reset(column.Type{Kind: column.String})
		for row := range keys.Len() {
			if keys.IsNull(row) {
				s.texts.AppendNull()
			} else {
				s.texts.EndBytes(keys.AppendText(s.texts.Data, row))
			}
		}
		keys = &s.texts
	}
	s.hashes = column.Resize(s.hashes, keys.Len())
	dorisformat.HLLHashStrings(s.hashes, keys.Data, keys.Spans)
	return s.hashes
}

// play implements [expr.IDs].
func (s *standIn) play(call *expr.IDCall, rows int) (*column.Vector, error) {
	s.views[call].Slice(s.ids[call], s.played[call], s.played[call]+rows)
	s.played[call] += rows
	return s.views[call], nil
}

// sizeDictionaries reads the sample for how many ids each dictionary would have: as many
// as it has now, or as the input has keys if that is more.
func (s *survey) sizeDictionaries(ctx context.Context) error {
	s.dictionaries = map[string]uint64{}
	for _, call := range s.Plan.IDCalls {
		s.dictionaries[call.Dictionary] = max(s.KnownIDs[call.Dictionary], uint64(s.Dataset.Rows()))
	}
	var standIns []*standIn
	err := s.read(ctx, func(int) consumer {
		ids := newStandIn(s.Plan, s.dictionaries)
		ids.counters, standIns = map[string]*counter{}, append(standIns, ids)
		for name := range s.dictionaries {
			ids.counters[name] = new(counter)
		}
		return ids.number
	})
	for name := range s.dictionaries {
		var all counter
		for _, ids := range standIns {
			all.absorb(ids.counters[name])
		}
		n := all.census()
		s.dictionaries[name] = max(s.KnownIDs[name], uint64(n.seen*n.growth(s.coverage, likely)))
	}
	return err
}
