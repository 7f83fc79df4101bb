// Package loaders runs jobs. It reads Parquet and ORC files, evaluates and groups
// their rows on all cores, and writes the result to a file or loads it into Doris.
package loaders

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// memoryPerWorker is about what a worker needs for its buffers, before any group.
const memoryPerWorker = 8 << 20

// Option changes how [Run] works, not what it produces.
type Option func(*run)

// WithStdout sends the rows of a target that has neither an output nor a table
// to w, in place of standard output.
func WithStdout(w io.Writer) Option { return func(r *run) { r.stdout = w } }

// WithProgress keeps p up to date for as long as the job runs.
func WithProgress(p *Progress) Option { return func(r *run) { r.progress = p } }

// Budget is an amount of memory that jobs can share.
type Budget struct{ budget *memory.Budget }

// NewBudget returns a budget of the given size.
func NewBudget(size configs.Size) Budget { return Budget{memory.NewBudget(int64(size))} }

// WithBudget has the job take its memory from b, whatever its own setting.
func WithBudget(b Budget) Option { return func(r *run) { r.budget = b.budget } }

// Run runs a job. No target gets any row before all rows have been computed, so
// bad input leaves every target as it was. An error in the job itself wraps
// [configs.ErrInvalid].
func Run(ctx context.Context, job *configs.Job, options ...Option) (*Summary, error) {
	start := time.Now()
	if err := job.Validate(); err != nil {
		return nil, err
	}
	r := &run{job: job, stdout: os.Stdout, progress: new(Progress)}
	r.budget = memory.NewBudget(int64(job.Budget()))
	for _, option := range options {
		option(r)
	}
	r.workers = max(min(cmp.Or(job.Workers, runtime.GOMAXPROCS(0)), int(r.budget.Limit()/memoryPerWorker)), 1)
	defer r.close()
	for _, step := range []func(context.Context) error{r.open, r.scan, r.merge, r.commit} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return r.summary(time.Since(start)), nil
}

type run struct {
	job      *configs.Job
	stdout   io.Writer
	progress *Progress
	budget   *memory.Budget
	workers  int

	listing *source.Listing
	dataset *source.Dataset
	targets []*target
	read    atomic.Int64 // rows
}

func (r *run) open(ctx context.Context) error {
	r.progress.begin(Opening, 0)
	if err := r.findInput(ctx); err != nil {
		return err
	}
	if err := r.openInput(ctx, r.listing.Files); err != nil {
		return err
	}
	for _, config := range r.job.Targets {
		t, err := r.newTarget(config)
		if err != nil {
			return err
		}
		r.targets = append(r.targets, t)
	}
	for _, t := range r.targets {
		if err := r.openSink(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// scan reads the input once, and hands each batch to every target.
func (r *run) scan(ctx context.Context) error {
	r.progress.begin(Reading, r.dataset.Rows())
	workers := make([]parallel.Worker, max(min(r.workers, r.dataset.Parts()), 1))
	for w := range workers {
		reader, feeds := r.dataset.Reader(), make([]*feed, len(r.targets))
		for i, t := range r.targets {
			feeds[i] = t.newFeed()
		}
		workers[w] = func(ctx context.Context, part int) error { return r.scanPart(ctx, reader, feeds, part) }
	}
	return parallel.Run(ctx, r.dataset.Parts(), workers)
}

func (r *run) scanPart(ctx context.Context, reader *source.Reader, feeds []*feed, part int) error {
	err := reader.Read(ctx, part, func(b *column.Batch) error {
		for _, f := range feeds {
			if err := f.add(ctx, part, b); err != nil {
				return err
			}
		}
		r.read.Add(int64(b.Rows))
		r.progress.done.Add(int64(b.Rows))
		return nil
	})
	for _, f := range feeds {
		if err == nil {
			err = f.endPart(part)
		}
	}
	return err
}

func (r *run) merge(ctx context.Context) error {
	for _, t := range r.targets {
		if t.aggregation != nil {
			if err := t.merge(ctx, r.workers, r.progress); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) commit(ctx context.Context) error {
	r.progress.begin(Writing, 0)
	for _, t := range r.targets {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := t.sink.Commit(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) close() {
	for _, t := range r.targets {
		t.close()
	}
	if r.dataset != nil {
		r.dataset.Close()
	}
}
