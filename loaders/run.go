// Package loaders runs jobs. It reads Parquet and ORC files, evaluates and groups
// their rows on all cores, and writes the result to a file or loads it into Doris.
package loaders

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// Beyond the first workers, each needs this much for each target. With less, its buffers
// leave no room for groups, and it spills them a few at a time.
const (
	firstWorkers    = 2
	memoryPerWorker = 64 << 20
)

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

// WithPeriod says that the job was made for one period, such as "2026-03-01", of a
// job that runs again and again. The ledger records the period with each run.
//
// The pattern is that job made for a period that is always the same and never runs.
// Columns and filters that differ only by the period then do not count as edited, and
// where they hold the period, a file is loaded once for each. An overwrite is done again
// only if its period's files or definition have changed, or its rows have vanished.
func WithPeriod(name string, pattern *configs.Job) Option {
	return func(r *run) { r.period, r.pattern = name, pattern }
}

// Run runs a job. One scan feeds all its targets, each with the files that it
// lacks, and each succeeds or fails on its own. No target shows any row before all
// its rows have been computed, so bad input leaves it as it was.
//
// If only targets fail, the summary tells of all of them, and the error joins
// theirs. It wraps [configs.ErrInvalid] for a fault in the job itself, and may
// wrap [ErrRefused], [ErrLocked] and [ErrInDoubt].
func Run(ctx context.Context, job *configs.Job, options ...Option) (*Summary, error) {
	start := time.Now()
	r, err := newRun(job, options)
	if err != nil {
		return nil, err
	}
	r.progress.begin(Opening, 0)
	if err := r.findInput(ctx); err != nil {
		return nil, err
	}
	tasks := make([]*task, len(job.Targets))
	for i := range tasks {
		tasks[i] = r.newTask(i)
	}
	for _, round := range rounds(tasks) {
		r.runRound(ctx, round)
	}
	return r.conclude(tasks, time.Since(start))
}

type run struct {
	job      *configs.Job
	period   string
	pattern  *configs.Job // nil without a period
	stdout   io.Writer
	progress *Progress
	budget   *memory.Budget
	workers  int
	// With readOnly, dict_id stores nothing, and gives a new key the id that it would get.
	// With settled, it takes the ids of each dictionary as of a mark, which has them all.
	readOnly bool
	settled  map[string]dictionary.Mark

	listing   *source.Listing
	input     *ledger.Input    // the listing, for the ledgers
	opened    map[string]int64 // the sizes of the files that were read, by resolved path
	previewed map[int]*task    // by target
	read      atomic.Int64     // rows

	// These are of one scan.
	dataset    *source.Dataset
	targets    []*target
	tasks      map[*target]*task // a target without one takes every file, and its failure is the scan's
	numberings []*dictionary.Numbering
}

func newRun(job *configs.Job, options []Option) (*run, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	r := &run{
		job: job, stdout: os.Stdout, progress: new(Progress),
		opened: map[string]int64{}, previewed: map[int]*task{}, tasks: map[*target]*task{},
	}
	r.budget = memory.NewBudget(int64(job.Budget()))
	for _, option := range options {
		option(r)
	}
	affordable := firstWorkers + int(r.budget.Limit()/memoryPerWorker)/max(len(job.Targets), 1)
	r.workers = min(cmp.Or(job.Workers, runtime.GOMAXPROCS(0)), affordable)
	return r, nil
}

// runRound takes some tasks, no two of which have the same table, through one scan.
func (r *run) runRound(ctx context.Context, tasks []*task) {
	var busy []*task
	for _, k := range tasks {
		defer k.unlock()
		if k.config.Table != "" {
			k.err = r.planLoad(ctx, k)
		}
		if k.err == nil && (k.config.Table == "" || k.load != nil) {
			busy = append(busy, k)
		}
	}
	if len(busy) > 0 {
		r.deliver(ctx, busy)
	}
	for _, k := range tasks {
		r.note(k)
	}
}

// deliver reads the files that the tasks want, and takes their rows where they belong.
func (r *run) deliver(ctx context.Context, tasks []*task) {
	open := func(ctx context.Context) error { return r.open(ctx, tasks) }
	r.perform(ctx, tasks, open, r.scan, r.merge)
}

// perform takes the steps while any task is alive, and then commits each task.
func (r *run) perform(ctx context.Context, tasks []*task, steps ...func(context.Context) error) {
	r.targets = nil
	defer r.close()
	for _, k := range tasks {
		k.ctx, k.cancel = context.WithCancelCause(ctx)
	}
	var err error
	for _, step := range steps {
		if err == nil && slices.ContainsFunc(tasks, (*task).isAlive) {
			err = step(ctx)
		}
	}
	r.progress.begin(Writing, 0)
	for _, k := range tasks {
		k.commit(err)
	}
}

func (r *run) open(ctx context.Context, tasks []*task) error {
	files := slices.DeleteFunc(slices.Clone(r.listing.Files), func(f *source.File) bool {
		return !slices.ContainsFunc(tasks, func(k *task) bool { return k.wants(f) })
	})
	if err := r.openInput(ctx, files); err != nil {
		return err
	}
	for _, f := range files {
		r.opened[f.Resolved] = f.Size
	}
	r.openSinks(tasks, r.openSink)
	return nil
}

// openSinks plans each task's target on the dataset, and has open give it a sink.
func (r *run) openSinks(tasks []*task, open func(context.Context, *target) error) {
	for _, k := range tasks {
		t, err := r.newTarget(k.config)
		if err != nil {
			k.cancel(err)
			continue
		}
		r.tasks[t] = k
		if err = r.reconcile(k.ctx, t, k); err == nil {
			err = open(k.ctx, t)
		}
		if err == nil && !r.awaitsIDs(t) {
			err = r.publish(k.ctx, t, k)
		}
		if err != nil {
			k.cancel(err)
			t.close()
			continue
		}
		k.target, r.targets = t, append(r.targets, t)
	}
}

// scan takes the input to the targets.
func (r *run) scan(ctx context.Context) error {
	r.divideInput()
	defer r.dropIDs()
	if err := r.number(ctx); err != nil {
		return err
	}
	rows := r.dataset
	if len(r.numberings) > 0 { // their keys need not be read again
		var inputs []int
		for _, t := range r.targets {
			inputs = append(inputs, t.plan.Inputs()...)
		}
		rows = r.dataset.Narrow(ctx, inputs)
		defer rows.Close()
	}
	return r.readAll(ctx, rows, &r.read, func(t *target) feeder { return t.newFeed() })
}

// readAll reads a dataset once, counts its rows, and hands each batch to every target
// that wants its file.
func (r *run) readAll(ctx context.Context, d *source.Dataset, count *atomic.Int64, newFeeder func(*target) feeder) error {
	r.progress.begin(Reading, d.Rows())
	workers := make([]parallel.Worker, max(min(r.workers, d.Parts()), 1))
	for w := range workers {
		s := &scanner{run: r, reader: d.Reader(), count: count}
		for _, t := range r.targets {
			s.feeds = append(s.feeds, newFeeder(t))
		}
		workers[w] = s.scanPart
	}
	return parallel.Run(ctx, d.Parts(), workers)
}

func (r *run) merge(ctx context.Context) error {
	for _, t := range r.targets {
		if k := r.tasks[t]; t.aggregation != nil && k.isAlive() {
			if err := k.absorb(t.merge(k.context(ctx), r.workers, r.progress)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) close() {
	r.dropIDs()
	for _, t := range r.targets {
		t.close()
	}
	if r.dataset != nil {
		r.dataset.Close()
	}
}
