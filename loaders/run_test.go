package loaders

import (
	"strconv"
	"testing"

	"github.com/doris-etl/doris-etl/configs"
)

func TestWorkersAreNoMoreThanTheBudgetFeeds(t *testing.T) {
	for _, c := range []struct{ asked, mib, targets, want int }{
		{asked: 64, mib: 16, targets: 1, want: 2},
		{asked: 64, mib: 256, targets: 1, want: 6},
		{asked: 64, mib: 1024, targets: 4, want: 6},
		{asked: 3, mib: 1024, targets: 1, want: 3},
	} {
		job := &configs.Job{Source: configs.Source{Paths: []string{"events"}}, Workers: c.asked, Memory: configs.Size(c.mib) << 20}
		for i := range c.targets {
			job.Targets = append(job.Targets, configs.Target{Output: strconv.Itoa(i) + ".csv"})
		}
		r, err := newRun(job, nil)
		if err != nil {
			t.Fatal(err)
		}
		if r.workers != c.want {
			t.Errorf("%+v: got %d workers", c, r.workers)
		}
	}
}
