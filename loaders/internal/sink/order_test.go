package sink

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// sinkFunc is a sink that passes each batch to a function.
type sinkFunc func(*column.Batch) error

func (sinkFunc) Encoder() Encoder              { return Unchanged }
func (f sinkFunc) Write(b *column.Batch) error { return f(b) }
func (sinkFunc) Commit() error                 { return nil }
func (sinkFunc) Abort()                        {}

func batchOf(v *column.Vector) *column.Batch {
	return &column.Batch{Rows: v.Len(), Columns: []*column.Vector{v}}
}

func TestSequenceKeepsTheOrderOfTasks(t *testing.T) {
	const tasks = 300
	random, firstRow := rand.New(rand.NewPCG(5, 6)), make([]int, tasks+1)
	for task := range tasks {
		firstRow[task+1] = firstRow[task] + random.IntN(5)
	}
	for _, limit := range []int64{0, 1 << 10, 1 << 30} { // no backlog, a short one, and any
		var got []int64
		budget := memory.NewBudget(limit)
		sequence := NewSequence(sinkFunc(func(b *column.Batch) error {
			got = append(got, b.Columns[0].Words...)
			return nil
		}), budget)
		workers := make([]parallel.Worker, 7)
		for i := range workers {
			writer, reused := sequence.Writer(), vectorOf(intType, 0)
			workers[i] = func(ctx context.Context, task int) (err error) {
				for row := firstRow[task]; row < firstRow[task+1] && err == nil; row++ {
					runtime.Gosched()
					reused.Words[0] = int64(row)
					err = writer.Write(ctx, task, batchOf(reused))
				}
				return errors.Join(err, writer.End(task))
			}
		}
		check(t, parallel.Run(t.Context(), tasks, workers))
		if len(got) != firstRow[tasks] || len(slices.Compact(slices.Clone(got))) != len(got) || !slices.IsSorted(got) {
			t.Errorf("limit %d: got the rows %v, want 0 to %d", limit, got, firstRow[tasks]-1)
		}
		if sequence.Rows() != int64(firstRow[tasks]) || budget.Used() != 0 {
			t.Errorf("limit %d: %d rows were counted, and %d bytes are still charged", limit, sequence.Rows(), budget.Used())
		}
	}
}

func TestSequenceWaitsWithAFullBacklogUntilCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := memory.NewBudget(1 << 10)
		sequence := NewSequence(sinkFunc(func(*column.Batch) error { return errors.New("out of turn") }), budget)
		ctx, cancel := context.WithCancel(t.Context())
		var err error
		go func() {
			for writer := sequence.Writer(); err == nil && budget.Used() < budget.Limit(); {
				err = writer.Write(ctx, 1, batchOf(vectorOf(intType, 1)))
			}
		}()
		synctest.Wait()
		cancel()
		synctest.Wait()
		if sequence.Close(); !errors.Is(err, context.Canceled) || budget.Used() != 0 {
			t.Errorf("got error %v, and %d bytes are still charged", err, budget.Used())
		}
	})
}

func TestSequenceCutsRowsThatShareALargeValue(t *testing.T) {
	const rows, size = 100, 1 << 20
	largest, total := 0, 0
	writer := NewSequence(sinkFunc(func(b *column.Batch) error {
		largest, total = max(largest, b.Rows), total+b.Rows
		return nil
	}), memory.NewBudget(1<<30)).Writer()
	coded := &column.Vector{Type: textType, Dict: vectorOf(textType, strings.Repeat("x", size)), Codes: make([]uint32, rows)}
	check(t, writer.Write(t.Context(), 0, batchOf(coded)))
	if total != rows || largest*size > column.BatchBytes+size {
		t.Errorf("got %d rows, up to %d at a time", total, largest)
	}
}
