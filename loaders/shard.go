package loaders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/shard"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// ErrIncomplete means that a shard or a merge has yet to run.
var ErrIncomplete = errors.New("the work is incomplete")

// Shards is a planned job, as one process sees it. Its steps are [Shards.Run] for every
// shard, then [Shards.Merge] for every merge, then [Shards.Finish]. Any process may take
// any step, any number of times, and shards or merges may run at the same time.
type Shards struct {
	folder  shard.Folder
	plan    *shard.Plan
	local   configs.Job
	options []Option
}

// OpenShards reads the plan in a work folder, which must have the given id unless that
// is empty. Of local, only what the plan leaves open is used: memory, workers and folders,
// and the ways to S3 and to Doris.
func OpenShards(ctx context.Context, folder, id string, local *configs.Job, options ...Option) (s *Shards, err error) {
	s = &Shards{folder: shard.Folder{Store: storage.New(local.S3, local.TempDir), Path: folder}, local: *local, options: options}
	if s.plan, err = s.folder.ReadPlan(ctx); err != nil {
		return nil, err
	}
	if id != "" && id != s.plan.ID {
		return nil, fmt.Errorf("%s holds plan %s, not %s; jobs that run at the same time need a work folder each", folder, s.plan.ID, id)
	}
	return s, nil
}

// StepSummary says what a shard or a merge did.
type StepSummary struct {
	// Repeated says that all its work had been done before.
	Repeated bool
	// RowsRead are of the input. Rows and Bytes went to the work folder.
	RowsRead, Rows, Bytes int64
}

// newRun returns a run that has the plan's files and columns, and has opened nothing. Unless
// it delivers, its targets lead nowhere.
func (s *Shards) newRun(delivers bool) (*run, error) {
	job := s.plan.Job.With(s.local)
	for i := 0; i < len(job.Targets) && !delivers; i++ {
		t := &job.Targets[i]
		t.Output, t.Table, t.Overwrite, t.CreateTable, t.Reload = "", "", "", false, false
	}
	r, err := newRun(job, s.options)
	if err != nil {
		return nil, err
	}
	if r.period = s.plan.Period; s.plan.Pattern != nil {
		r.pattern = s.plan.Pattern.With(s.local)
	}
	options := source.Options{Source: job.Source, Store: s.folder.Store, Workers: r.workers, Budget: r.budget, TempDir: job.TempDir}
	options.Zone, err = job.Zone()
	r.listing, r.dataset = s.plan.Input.Listing(options), s.plan.Input.Declared()
	return r, err
}

// isIdle reports whether a target is a table that already had every file.
func (s *Shards) isIdle(target int) bool {
	return s.plan.Job.Targets[target].Table != "" && len(s.plan.Targets[target].Files) == 0
}

// frozen returns some of the plan's files as they were.
func (s *Shards) frozen(indexes []int) (files []ledger.File) {
	for _, i := range indexes {
		c := s.plan.Contents[i]
		files = append(files, ledger.File{Path: s.plan.Input.Files[i].Path, Size: c.Size, Stamp: c.Stamp, Fingerprint: c.Fingerprint})
	}
	return files
}

func (s *Shards) name(target int, stage shard.Stage, number int) shard.Name {
	return shard.Name{Plan: s.plan.ID, Target: target, Stage: stage, Number: number}
}

func (s *Shards) count(stage shard.Stage) int {
	if stage == shard.Merge {
		return s.plan.Merges
	}
	return len(s.plan.Shards)
}

// settled returns the latest of some targets' marks in each dictionary.
func settled(targets ...shard.Target) (map[string]dictionary.Mark, error) {
	marks := map[string]dictionary.Mark{}
	for _, t := range targets {
		for name, text := range t.Marks {
			mark, err := dictionary.ParseMark(text)
			if err != nil {
				return nil, err
			}
			if mark.Number >= marks[name].Number {
				marks[name] = mark
			}
		}
	}
	return marks, nil
}

// lacking returns a run, and a task for each target that has no piece from a step.
func (s *Shards) lacking(ctx context.Context, stage shard.Stage, number int) (r *run, tasks []*task, err error) {
	if number < 0 || number >= s.count(stage) {
		return nil, nil, configs.Invalid(fmt.Errorf("there is no %s %d: the plan has those from 0 to %d", stage, number, s.count(stage)-1))
	}
	if r, err = s.newRun(false); err != nil {
		return nil, nil, err
	}
	if r.settled, err = settled(s.plan.Targets...); err != nil {
		return nil, nil, err
	}
	for i := range s.plan.Targets {
		piece, err := s.folder.Find(ctx, s.name(i, stage, number))
		if err != nil && !errors.Is(err, group.ErrDamaged) {
			return nil, nil, err
		}
		if piece == nil && !s.isIdle(i) {
			tasks = append(tasks, r.newTask(i))
		}
	}
	return r, tasks, nil
}

// Run reads one shard's rows, and leaves each target's groups or rows in the work folder.
func (s *Shards) Run(ctx context.Context, number int) (StepSummary, error) {
	r, tasks, err := s.lacking(ctx, shard.Shard, number)
	if len(tasks) == 0 {
		return StepSummary{Repeated: err == nil}, err
	}
	state, release, err := s.folder.State(ctx, s.plan.State, r.job.TempDir)
	if err != nil {
		return StepSummary{}, err
	}
	defer release()
	r.job.StateDir = state
	for _, k := range tasks {
		k.files = map[*source.File]bool{}
		for _, i := range s.plan.Targets[k.index].Files {
			k.files[r.listing.Files[i]] = true
		}
	}
	openPiece := func(ctx context.Context, t *target) error {
		index := r.tasks[t].index
		if number == 0 {
			t.ruledOut(s.plan.Targets[index].RuledOut)
		}
		w, err := s.folder.Create(ctx, s.name(index, shard.Shard, number))
		if err != nil {
			return err
		}
		if w.Counts = t.counts; t.plan.Grouped() {
			s.handOn(t, w)
		}
		t.attach(w, r.budget)
		return nil
	}
	open := func(ctx context.Context) error {
		err := s.reopen(ctx, r, s.plan.Shards[number])
		if err == nil {
			r.openSinks(tasks, openPiece)
		}
		return err
	}
	r.perform(ctx, tasks, open, r.scan, r.merge)
	return r.concludeStep(tasks)
}

// reopen makes a run's dataset of some groups, if their files have not changed.
func (s *Shards) reopen(ctx context.Context, r *run, groups []source.Group) error {
	var indexes []int
	for _, g := range groups {
		indexes = append(indexes, g.File)
	}
	indexes = slices.Compact(indexes)
	all, own := r.listing, *r.listing
	own.Files = nil
	for _, i := range indexes {
		own.Files = append(own.Files, all.Files[i])
	}
	if err := own.Thaw(ctx); err != nil {
		return err
	}
	r.listing = &own
	changed, err := r.ledgerInput().Missing(ctx, s.frozen(indexes))
	if err != nil {
		return err
	} else if changed != "" {
		return fmt.Errorf("%s has changed since the shards were planned; plan them again", changed)
	}
	r.dataset, err = s.plan.Input.Reopen(ctx, all, groups)
	return err
}

func (t *target) counts() shard.Counts {
	s := t.summary()
	return shard.Counts{Used: s.RowsUsed, Filtered: s.RowsFiltered, SkippedIDs: s.SkippedIDs}
}

// handOn has a target's groups reach its piece unfinished, each in the section of its merge.
func (s *Shards) handOn(t *target, w *shard.Writer) {
	t.aggregation.LeaveUnfinished()
	t.plan.PassGroups(t.aggregation.StateTypes())
	w.Section = func(b *column.Batch) int { return s.plan.MergeOf(t.aggregation.PartitionOf(b)) }
}

// Merge gathers some of the keys from every shard, and leaves their finished groups in
// the work folder. The error wraps [ErrIncomplete] if a shard is missing.
func (s *Shards) Merge(ctx context.Context, number int) (StepSummary, error) {
	r, tasks, err := s.lacking(ctx, shard.Merge, number)
	tasks = slices.DeleteFunc(tasks, func(k *task) bool { return !s.plan.Targets[k.index].Grouped })
	if len(tasks) == 0 {
		return StepSummary{Repeated: err == nil}, err
	}
	gather := func(ctx context.Context, t *target) error {
		index := r.tasks[t].index
		pieces, counts, err := s.collect(ctx, index, shard.Shard)
		if err != nil {
			return err
		}
		w, err := s.folder.Create(ctx, s.name(index, shard.Merge, number))
		if err != nil {
			return err
		}
		w.Counts = func() shard.Counts { return counts }
		t.attach(w, r.budget)
		return t.restore(ctx, slices.DeleteFunc(pieces, func(p *shard.Piece) bool { return !p.Has(number) }), number, r.workers)
	}
	r.perform(ctx, tasks, func(context.Context) error { r.openSinks(tasks, gather); return nil }, r.merge)
	return r.concludeStep(tasks)
}

// restore collects the unfinished groups in one section of some pieces.
func (t *target) restore(ctx context.Context, pieces []*shard.Piece, section, most int) error {
	workers := make([]parallel.Worker, min(most, len(pieces)))
	for w := range workers {
		collector, codec, block := t.aggregation.Collector(), group.NewCodec(t.aggregation.StateTypes()), new(shard.Block)
		workers[w] = func(ctx context.Context, i int) (err error) {
			reader := shard.NewReader(ctx, section, pieces[i])
			defer reader.Close()
			for err == nil && ctx.Err() == nil {
				if err = reader.Next(block); err == nil {
					err = block.Decode(codec, collector.Restore)
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			return cmp.Or(err, context.Cause(ctx))
		}
	}
	return parallel.Run(ctx, len(pieces), workers)
}

// collect returns all of a target's pieces from a stage, and the counts of the rows behind them.
func (s *Shards) collect(ctx context.Context, target int, stage shard.Stage) (pieces []*shard.Piece, counts shard.Counts, err error) {
	pieces = make([]*shard.Piece, s.count(stage))
	err = parallel.Each(ctx, len(pieces), storage.MaxRequests, func(i int) (err error) {
		pieces[i], err = s.folder.Find(ctx, s.name(target, stage, i))
		return err
	})
	if err != nil {
		return nil, counts, err
	}
	var missing []string
	for i, piece := range pieces {
		if piece == nil {
			missing = append(missing, strconv.Itoa(i))
		} else if stage == shard.Shard || i == 0 { // each merge has counted every shard
			counts.Add(piece.Counts)
		}
	}
	if len(missing) == 0 {
		return pieces, counts, nil
	}
	if stage == shard.Merge {
		if _, _, err := s.collect(ctx, target, shard.Shard); err != nil {
			return nil, counts, err
		}
	}
	const shown = 20
	count := len(missing)
	if count > shown {
		missing = append(missing[:shown], "...")
	}
	return nil, counts, fmt.Errorf("%w: %s lacks %d of %d %ss: %s", ErrIncomplete, s.folder.Path, count, len(pieces), stage, strings.Join(missing, ", "))
}

func (r *run) concludeStep(tasks []*task) (StepSummary, error) {
	all, err := r.conclude(tasks, 0)
	s := StepSummary{RowsRead: all.RowsRead}
	for _, t := range all.Targets {
		s.Rows, s.Bytes = s.Rows+t.Rows, s.Bytes+t.Bytes
	}
	return s, err
}
