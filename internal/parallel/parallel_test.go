package parallel

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestEachTaskRunsOnce(t *testing.T) {
	for _, tasks := range []int{0, 1, 1000} {
		runs := make([]int, tasks)
		err := Each(t.Context(), tasks, 8, func(task int) error { runs[task]++; return nil })
		if err != nil || !slices.Equal(runs, slices.Repeat([]int{1}, tasks)) {
			t.Errorf("got error %v and the runs %v", err, runs)
		}
	}
}

func TestTheFirstErrorStopsTheRest(t *testing.T) {
	failure := errors.New("failure")
	work := func(ctx context.Context, task int) error {
		if task == 1 {
			return failure
		}
		if <-ctx.Done(); task > 1 {
			t.Errorf("task %d started after the failure", task)
		}
		return nil
	}
	if err := Run(t.Context(), 10, []Worker{work, work}); !errors.Is(err, failure) {
		t.Errorf("got error %v", err)
	}
}
