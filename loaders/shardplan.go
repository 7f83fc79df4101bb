package loaders

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/shard"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// rowsPerShard keeps a core busy for long enough that starting a task costs little.
const rowsPerShard = 250_000_000

// Sharding says how a job is divided between processes.
type Sharding struct {
	// Folder is the work folder, on a disk or in a store that all of them reach.
	Folder string `json:"work"`
	// Shards each read some of the input. The default is one for every 250 million rows.
	Shards int `json:"shards"`
	// Merges each finish some of the keys. The default is as many as shards, up to 256.
	Merges int `json:"merges"`
}

// ShardPlan says what [PlanShards] has settled.
type ShardPlan struct {
	Sharding
	ID string `json:"id"`
	InputSummary
	// Rows are to be read, and LargestShard of them by one shard.
	Rows         int64 `json:"rows"`
	LargestShard int64 `json:"largest_shard_rows"`
	// Dictionaries have given ids to all the keys.
	Dictionaries []DictionarySummary `json:"dictionaries,omitempty"`
	// Kept says that the folder had this plan, and that its load is unfinished.
	Kept bool `json:"kept,omitempty"`
}

// PlanShards freezes the files that a job's targets lack, divides them, and stores that
// plan in the work folder for [OpenShards]. It makes the checks that come before a run, and
// reads and numbers the keys of every call of dict_id.
//
// The plan replaces any other, unless that is the same job's and a table is in the
// middle of loading it. An equal plan has the same id, and so keeps the work done for it.
func PlanShards(ctx context.Context, job *configs.Job, s Sharding, options ...Option) (*ShardPlan, error) {
	r, err := newRun(job, options)
	if err == nil {
		err = configs.Invalid(s.check())
	}
	if err != nil {
		return nil, err
	}
	defer r.close()
	p := &shard.Plan{Job: *shard.JobOf(job), Period: r.period}
	if r.pattern != nil {
		p.Pattern = shard.JobOf(r.pattern)
	}
	paths := []*string{&s.Folder}
	for i := range p.Job.Targets {
		paths = append(paths, &p.Job.Targets[i].Output)
	}
	for _, path := range paths {
		if *path != "" && !strings.Contains(*path, "://") {
			if *path, err = filepath.Abs(*path); err != nil {
				return nil, err
			}
		}
	}
	folder := shard.Folder{Store: storage.New(job.S3, job.TempDir), Path: s.Folder}
	if old, err := folder.ReadPlan(ctx); err == nil && old.Period == p.Period && reflect.DeepEqual(old.Job, p.Job) {
		shards := &Shards{folder, old, *job, options}
		if kept, err := shards.areLoading(ctx); kept || err != nil {
			return shards.describe(true), err
		}
	}
	if err := r.freeze(ctx, p, s); err != nil {
		return nil, err
	}
	dictionaries, err := r.shipDictionaries(ctx, folder, p)
	if err == nil {
		err = folder.WritePlan(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	described := (&Shards{folder: folder, plan: p}).describe(false)
	described.Dictionaries = dictionaries
	return described, nil
}

func (s Sharding) check() error {
	switch {
	case s.Folder == "":
		return errors.New("shards need a work folder")
	case s.Shards < 0 || s.Shards > shard.MaxShards:
		return fmt.Errorf("there can be from 1 to %d shards, not %d", shard.MaxShards, s.Shards)
	case s.Merges < 0 || s.Merges > shard.MaxMerges:
		return fmt.Errorf("there can be from 1 to %d merges, not %d", shard.MaxMerges, s.Merges)
	}
	return nil
}

func (s *Shards) describe(kept bool) *ShardPlan {
	var p ShardPlan
	_ = json.Unmarshal(s.plan.Summary, &p) // freeze wrote it
	p.Sharding, p.ID, p.Kept = Sharding{s.folder.Path, len(s.plan.Shards), s.plan.Merges}, s.plan.ID, kept
	return &p
}

// freeze fills in a plan's input, targets and shards.
func (r *run) freeze(ctx context.Context, p *shard.Plan, s Sharding) error {
	if err := r.findInput(ctx); err != nil {
		return err
	}
	var tasks []*task
	for i := range r.job.Targets {
		k, planned := r.newTask(i), shard.Target{}
		if err := r.settle(ctx, k, &planned); err != nil {
			return err
		}
		tasks, p.Targets = append(tasks, k), append(p.Targets, planned)
	}
	in := r.ledgerInput()
	if _, err := in.Missing(ctx, nil); err != nil { // which takes the fingerprints that no ledger has
		return err
	}
	var files []*source.File
	for i, f := range r.listing.Files {
		if !slices.ContainsFunc(tasks, func(k *task) bool { return k.wants(f) }) {
			continue
		}
		for _, k := range tasks {
			if planned := &p.Targets[k.index]; k.wants(f) {
				planned.Files = append(planned.Files, len(files))
			}
		}
		files, p.Contents = append(files, f), append(p.Contents, shard.Content{Size: f.Size, Stamp: in.Files[i].Stamp, Fingerprint: in.Files[i].Fingerprint})
	}
	if err := r.openInput(ctx, files); err != nil {
		return err
	}
	if err := r.settleTargets(ctx, tasks, p); err != nil {
		return err
	}
	var groups []source.Group
	p.Input, groups = r.dataset.Freeze(files)
	p.Shards = shard.Divide(groups, cmp.Or(s.Shards, int(min(r.dataset.Rows()/rowsPerShard+1, shard.MaxShards))))
	p.Merges = cmp.Or(s.Merges, min(len(p.Shards), shard.MaxMerges))
	return r.summarizePlan(p)
}

// settle finds the files that a target lacks, as a load does.
func (r *run) settle(ctx context.Context, k *task, planned *shard.Target) error {
	if k.config.Table == "" {
		return nil
	}
	defer k.unlock()
	if k.err = r.planLoad(ctx, k); k.err == nil {
		planned.KnownFiles, planned.LastRun = k.summary.KnownFiles, k.table.LastRun()
	}
	r.note(k)
	return k.err
}

// settleTargets plans the targets on the dataset, sees whether their rows can go where
// they should, and gives ids to all their keys.
func (r *run) settleTargets(ctx context.Context, tasks []*task, p *shard.Plan) error {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(k *task) bool { return k.config.Table != "" && k.load == nil })
	for _, k := range tasks {
		k.ctx, k.cancel = context.WithCancelCause(ctx)
		defer k.cancel(nil)
	}
	failure := func() (err error) {
		for _, k := range tasks {
			err = cmp.Or(err, context.Cause(k.ctx))
		}
		return err
	}
	r.openSinks(tasks, func(ctx context.Context, t *target) error {
		if t.config.Table == "" {
			return r.openSink(ctx, t)
		}
		return r.planTable(ctx, t, &TargetForecast{Table: t.config.Table, Checked: true})
	})
	if err := failure(); err != nil {
		return err
	}
	if err := r.number(ctx); err != nil || failure() != nil {
		return cmp.Or(failure(), err)
	}
	for _, k := range tasks {
		planned := &p.Targets[k.index]
		planned.Grouped, planned.Marks = k.target.plan.Grouped(), map[string]string{}
		for _, u := range k.target.uses {
			planned.Marks[u.summary.Name] = u.latest.String()
		}
		for file, rows := range r.dataset.Pruned().ByFile {
			if k.wants(file) {
				planned.RuledOut += rows
			}
		}
	}
	return nil
}

// shipDictionaries copies those that the targets call into the work folder.
func (r *run) shipDictionaries(ctx context.Context, folder shard.Folder, p *shard.Plan) (shipped []DictionarySummary, err error) {
	for _, t := range r.targets {
		for _, u := range t.uses {
			if u.calls && !slices.ContainsFunc(shipped, func(s DictionarySummary) bool { return s.Name == u.summary.Name }) {
				if err := r.ship(ctx, u.summary.Name, folder, p); err != nil {
					return nil, err
				}
				shipped = append(shipped, u.summary)
			}
		}
	}
	return shipped, nil
}

func (r *run) ship(ctx context.Context, name string, folder shard.Folder, p *shard.Plan) error {
	d, err := r.dictionary(name)
	if err != nil {
		return err
	}
	snapshot, err := d.Open()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	for file, content := range snapshot.Files() {
		if err := folder.PutState(ctx, file, content); err != nil {
			return err
		}
		p.State = append(p.State, file)
	}
	return nil
}

func (r *run) summarizePlan(p *shard.Plan) (err error) {
	s := ShardPlan{InputSummary: r.inputSummary(), Rows: r.dataset.Rows()}
	s.Files, s.InputBytes = len(p.Contents), 0
	for _, content := range p.Contents {
		s.InputBytes += content.Size
	}
	for _, groups := range p.Shards {
		var rows int64
		for _, g := range groups {
			rows += g.Rows
		}
		s.LargestShard = max(s.LargestShard, rows)
	}
	p.Summary, err = json.Marshal(s)
	return err
}
