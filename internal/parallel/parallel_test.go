package parallel

import (
	"context"
	"errors"
	"slices"
	"strings"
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

func TestAWorkersPanicEndsAllOfTheContainedWork(t *testing.T) {
	err := Contain(t.Context(), func(ctx context.Context) error {
		_ = Each(ctx, 2, 2, func(task int) error {
			if task == 1 {
				panic("out of range")
			}
			<-ctx.Done() // not the workers' own
			return nil
		})
		return nil
	})
	if fault, ok := errors.AsType[*PanicError](err); !ok || fault.Value != "out of range" || !strings.Contains(fault.Stack, "parallel_test.go") {
		t.Errorf("got error %v", err)
	}
}

func TestAPanicPassesOutsideContain(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it was swallowed")
		}
	}()
	_ = Guard(t.Context(), func() error { panic("out of range") })
}
