package group

import (
	"errors"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
)

func TestEveryRowCountsOnceWhereverTheGateSendsIt(t *testing.T) {
	for _, limit := range []int64{1 << 30, 16 << 20} {
		a := New(Config{Keys: []column.Type{bigint}, Aggregates: []expr.Aggregate{models[0].Aggregate}, Budget: memory.NewBudget(limit), Tables: 1, TempDir: t.TempDir()})
		c, random := a.Collector(), rand.New(rand.NewPCG(1, 2))
		c.gate.detourRows = 1
		want, got, positions := map[int64]int64{}, map[int64]int64{}, map[position]bool{}
		keys := &column.Vector{Type: bigint, Words: make([]int64, column.BatchRows)}
		var err error
		for batch := range 200 {
			for i := range keys.Words {
				// Half of the rows have one of a few keys, which change now and then.
				keys.Words[i] = []int64{random.Int64N(1 << 20), int64(batch/55)<<30 + random.Int64N(100)}[random.IntN(2)]
				want[keys.Words[i]]++
			}
			err = errors.Join(err, c.Add(&column.Batch{Rows: column.BatchRows, Columns: []*column.Vector{keys, nil}}))
			positions[c.gate.position] = true
		}
		err = errors.Join(err, a.Seal(t.Context()))
		merger := a.Merger()
		for p := range Partitions {
			err = errors.Join(err, merger.Finish(t.Context(), p, func(b *column.Batch) error {
				for i, key := range b.Columns[0].Words {
					got[key] += b.Columns[1].Words[i]
				}
				return nil
			}))
		}
		if err = errors.Join(err, a.Close()); err != nil || !maps.Equal(got, want) || len(positions) < 4 {
			t.Errorf("in %d bytes: %d groups, want %d; positions %v; error %v", limit, len(got), len(want), positions, err)
		}
	}
}
