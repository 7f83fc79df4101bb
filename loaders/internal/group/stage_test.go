package group

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

func TestAStageLogsEachRowOnceAndInOrder(t *testing.T) {
	t.Run("strings", func(t *testing.T) {
		testStage(t, text, func(i, size int) any { return strings.Repeat(string(rune('a'+i%26)), size) })
	})
	t.Run("words alone", func(t *testing.T) { testStage(t, bigint, func(i, size int) any { return int64(i * size) }) })
}

func testStage(t *testing.T, second column.Type, value func(i, size int) any) {
	config := &Config{Keys: []column.Type{bigint, second}, Aggregates: []expr.Aggregate{models[0].Aggregate}}
	logs := &logs{budget: memory.NewBudget(1 << 30)}
	defer func() { _ = logs.reset() }()
	stage, random := newStage(config, logs, 1), rand.New(rand.NewPCG(1, 2))
	var want [Partitions][]row
	for range 60 {
		// A batch may have NULLs, long strings, or one key that fills its partition again and again.
		nulls, longest, hot := random.IntN(4) == 0, []int{9, 9, 900}[random.IntN(3)], random.Float64()
		rows := make([]row, random.IntN(column.BatchRows+1))
		for i := range rows {
			switch rows[i] = (row{random.Int64(), value(i, random.IntN(longest))}); {
			case random.Float64() < hot*hot:
				rows[i] = row{int64(7), value(7, 3)}
			case nulls && i%3 < 2:
				rows[i][i%3] = nil
			}
		}
		keys := []*column.Vector{vectorOf(bigint, rows, 0), vectorOf(second, rows, 1)}
		for i, hash := range new(keyset.Hasher).Hash(keys, len(rows)) {
			p := uint8(hash >> 48)
			want[p] = append(want[p], rows[i])
		}
		stage.add(append(keys, nil), len(rows))
	}
	stage.flush()

	var framer framer
	frames := [2]column.Batch{rowFrame: {Columns: rowVectors(config)}}
	for p := range Partitions {
		var got []row
		log := logs.open(p)
		_, err := framer.decode(log, &frames)
		for b := &frames[rowFrame]; err == nil; _, err = framer.decode(log, &frames) {
			for i := range b.Rows {
				got = append(got, row{valueAt(b.Columns[0], i), valueAt(b.Columns[1], i)})
			}
		}
		if !errors.Is(err, io.EOF) || !slices.EqualFunc(got, want[p], slices.Equal) {
			t.Fatalf("partition %d has %d rows, want %d others (error: %v)", p, len(got), len(want[p]), err)
		}
	}
}
