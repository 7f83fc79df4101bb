package loaders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// task is what a run does for one of the job's targets, which may be nothing.
type task struct {
	index  int // of the target
	config configs.Target
	files  map[*source.File]bool // nil is all of them

	// For a table:
	table *doris.Table
	load  *doris.Load // nil if it has every file

	// During a scan. The cause of the context's end is the task's failure.
	ctx    context.Context
	cancel context.CancelCauseFunc
	target *target

	summary TargetSummary
	err     error
}

func (r *run) newTask(index int) *task {
	config := r.job.Targets[index]
	return &task{index: index, config: config, summary: TargetSummary{Output: config.Output, Table: config.Table}}
}

// rounds divides tasks between as few scans as there can be, given that a table has one open run.
func rounds(tasks []*task) (rounds [][]*task) {
	uses := map[connector.TableName]int{}
	for _, k := range tasks {
		round := 0
		if name, err := connector.ParseTableName(k.config.Table); err == nil {
			round = uses[name]
			uses[name]++
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], k)
	}
	return rounds
}

func (k *task) wants(f *source.File) bool { return k == nil || k.files == nil || k.files[f] }

func (k *task) isAlive() bool { return k == nil || k.ctx.Err() == nil }

func (k *task) context(scan context.Context) context.Context {
	if k == nil {
		return scan
	}
	return k.ctx
}

// absorb makes an error the task's own failure. Without a task it returns the error.
func (k *task) absorb(err error) error {
	if k == nil || err == nil {
		return err
	}
	k.cancel(err)
	return nil
}

// commit ends a task after the scan, or after the scan's failure.
func (k *task) commit(failure error) {
	defer k.cancel(nil)
	k.err = cmp.Or(context.Cause(k.ctx), failure)
	if k.target == nil {
		return
	}
	if k.err == nil {
		k.err = k.target.sink.Commit()
	} else if table, ok := k.target.sink.(*doris.Sink); ok {
		table.AbortFor(k.err)
	}
	if k.err == nil || k.table != nil {
		// The rest of an open run may have come before.
		s, before := k.target.summary(), k.summary
		s.Rows, s.Bytes, s.AlreadyLoaded = s.Rows+before.Rows, s.Bytes+before.Bytes, s.AlreadyLoaded+before.AlreadyLoaded
		s.LoadedFiles, s.KnownFiles, s.FinishedRun = before.LoadedFiles, before.KnownFiles, before.FinishedRun
		k.summary = s
	}
}

// scanner is one worker's share of a scan.
type scanner struct {
	*run
	reader *source.Reader
	feeds  []feeder      // by target
	count  *atomic.Int64 // rows
}

// feeder takes one worker's batches for a target.
type feeder interface {
	add(ctx context.Context, part int, b *column.Batch) error
	endPart(part int) error
}

var errNoTargetLeft = errors.New("every target has failed")

func (s *scanner) scanPart(ctx context.Context, part int) error {
	file := s.dataset.FileOf(part)
	err := s.reader.Read(ctx, part, func(b *column.Batch) error {
		s.count.Add(int64(b.Rows))
		s.progress.done.Add(int64(b.Rows))
		return s.eachFeed(func(f feeder, k *task) error {
			if !k.wants(file) {
				return nil
			}
			return s.reader.Place(f.add(k.context(ctx), part, b))
		})
	})
	if err == nil {
		err = s.eachFeed(func(f feeder, _ *task) error { return f.endPart(part) })
	}
	if err != nil { // other workers may be waiting for this part's rows
		for _, t := range s.targets {
			_ = s.tasks[t].absorb(err)
		}
	}
	return err
}

// eachFeed calls do for the targets that have not failed.
func (s *scanner) eachFeed(do func(feeder, *task) error) error {
	left := errNoTargetLeft
	for i, t := range s.targets {
		if k := s.tasks[t]; k.isAlive() {
			if err := k.absorb(do(s.feeds[i], k)); err != nil {
				return err
			}
			left = nil
		}
	}
	return left
}

// conclude sums up the tasks.
func (r *run) conclude(tasks []*task, elapsed time.Duration) (*Summary, error) {
	r.targets = nil
	s := r.summary(elapsed)
	s.Files, s.InputBytes = len(r.opened), 0
	for _, size := range r.opened {
		s.InputBytes += size
	}
	var failures []error
	for _, k := range tasks {
		if k.err != nil {
			k.summary.Error = k.err.Error()
			failures = append(failures, fmt.Errorf("target %s: %w", cmp.Or(k.config.Name, k.config.Table, k.config.Output, strconv.Itoa(k.index+1)), k.err))
		}
		s.Targets = append(s.Targets, k.summary)
	}
	if !slices.ContainsFunc(s.Targets, func(t TargetSummary) bool { return t.Error != s.Targets[0].Error }) {
		return s, tasks[0].err // all have ended alike
	}
	return s, errors.Join(failures...)
}
