package loaders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// The ways in which a load can end besides success and plain failure.
var (
	// ErrRefused means that the load would make the table wrong. Trying again does not help.
	ErrRefused = ledger.ErrRefused
	// ErrLocked means that another run is loading the table.
	ErrLocked = ledger.ErrLocked
	// ErrInDoubt means that some rows may or may not be in the table. The next run
	// finds out if Doris can still tell, and otherwise [Settle] takes the operator's word.
	ErrInDoubt = connector.ErrInDoubt
)

var merges = map[expr.Func]doris.Merge{
	expr.Count: doris.Sum, expr.Sum: doris.Sum, expr.Min: doris.Min, expr.Max: doris.Max,
	expr.BitmapUnion: doris.BitmapUnion, expr.HLLUnion: doris.HLLUnion,
}

// shape describes a target's rows for its table.
func (t *target) shape() (shape doris.Target, err error) {
	shape = doris.Target{Grouped: t.plan.Grouped(), Overwrite: t.config.Overwrite != "", Scope: strings.TrimSpace(t.config.Overwrite)}
	for _, output := range t.plan.Outputs {
		merge, mergeable := merges[output.Func]
		if output.Aggregated && !mergeable {
			merge = doris.Finished
		}
		shape.Columns = append(shape.Columns, doris.Column{Name: output.Name, Type: output.Type, Merge: merge})
		shape.Sources = append(shape.Sources, output.Source)
	}
	shape.Table, err = connector.ParseTableName(t.config.Table)
	return shape, err
}

func lockTable(ctx context.Context, job *configs.Job, config configs.Target, options doris.Options) (*doris.Table, error) {
	options.StateLasts, options.Create, options.Reload, options.TempDir = job.StateDir != "", config.CreateTable, config.Reload, job.TempDir
	name, err := connector.ParseTableName(config.Table)
	if err != nil {
		return nil, configs.Invalid(err)
	}
	if options.Connection, err = job.Doris.Connection(); err != nil {
		return nil, err
	}
	if options.StateDir, err = job.State(); err != nil {
		return nil, err
	}
	return doris.Lock(ctx, name, options)
}

func (r *run) keyOf(k *task) ledger.Key {
	return ledger.Key{Job: r.job.Name, Target: k.config.Name, Period: r.period}
}

func definitionOf(job *configs.Job, target int) ledger.Definition {
	config := job.Targets[target]
	d := ledger.Definition{Columns: config.AllColumns(), Timezone: cmp.Or(job.Timezone, "UTC"), ColumnNames: job.Source.ColumnNames, MissingAsNull: job.Source.MissingAsNull}
	if job.Where+config.Where != "" {
		d.Where = []string{job.Where, config.Where}
	}
	return d
}

// planLoad locks a task's table, finishes the run that is open there, and finds the
// files that the table lacks.
func (r *run) planLoad(ctx context.Context, k *task) (err error) {
	waiting := func() { r.progress.begin(Waiting, 0) }
	if k.table, err = lockTable(ctx, r.job, k.config, doris.Options{Budget: r.budget, Waiting: waiting}); err != nil {
		return err
	}
	if err := k.table.Attach(ctx); err != nil {
		return err
	}
	open, err := k.table.Recover(ctx)
	finished := k.table.Settled
	if err == nil && open != nil {
		finished, err = open.Run, r.finish(ctx, k, open)
	}
	if err != nil {
		return err
	}
	run := r.intent(k)
	if finished != nil {
		k.summary.FinishedRun = finished.Number
		if run.Reload {
			// The command that was broken off, given again, must not reload twice.
			repeated, err := k.table.Repeats(ctx, run, finished, r.ledgerInput())
			if run.Reload = !repeated; err != nil {
				return err
			}
		}
	}
	return r.chooseFiles(ctx, k, run)
}

// preview returns the files that a run would read for a target with a table, or why
// it would not run. It takes no lock and changes nothing.
func (r *run) preview(ctx context.Context, target int) (wanted map[*source.File]bool, err error) {
	k := r.newTask(target)
	if k.table, err = lockTable(ctx, r.job, k.config, doris.Options{Preview: true}); err != nil {
		return nil, err
	}
	defer k.table.Close()
	if err := k.table.Attach(ctx); err != nil {
		return nil, err
	}
	err = r.chooseFiles(ctx, k, r.intent(k))
	r.previewed[target] = k
	return k.files, err
}

// intent is the run that a task wants to make.
func (r *run) intent(k *task) ledger.Run {
	run := ledger.Run{Key: r.keyOf(k), Definition: definitionOf(r.job, k.index), Overwrite: strings.TrimSpace(k.config.Overwrite), Reload: k.config.Reload}
	if r.pattern != nil {
		if pattern := definitionOf(r.pattern, k.index); !pattern.Same(run.Definition) {
			run.Pattern = &pattern
		}
	}
	return run
}

func (r *run) chooseFiles(ctx context.Context, k *task, run ledger.Run) (err error) {
	if k.load, err = k.table.Plan(ctx, run, r.ledgerInput()); err != nil {
		return err
	}
	k.files = map[*source.File]bool{}
	if k.load != nil {
		for _, i := range k.load.Indexes {
			k.files[r.listing.Files[i]] = true
		}
	}
	k.summary.LoadedFiles, k.summary.KnownFiles = len(k.files), len(r.listing.Files)-len(k.files)
	return nil
}

func (r *run) ledgerInput() *ledger.Input {
	if r.input == nil {
		files := r.listing.Files
		r.input = &ledger.Input{
			Files: make([]ledger.File, len(files)), Roots: r.listing.Roots, RemovedOnceLoaded: r.job.Source.RemovedOnceLoaded,
			Fingerprint: func(i int) (uint64, error) { return files[i].Fingerprint() }, Exists: r.listing.Exists, Workers: r.workers,
			Covers: r.listing.Covers, Missed: r.listing.Missed,
		}
		for i, f := range files {
			r.input.Files[i] = ledger.File{Path: f.Resolved, Size: f.Size, Stamp: f.Stamp()}
		}
	}
	return r.input
}

// finish loads the rest of a half-loaded run, in a scan of its own: from exactly its
// files, and by its definition, whatever the job has become since.
func (r *run) finish(ctx context.Context, k *task, open *doris.Load) error {
	if !open.Run.SameTarget(r.keyOf(k)) {
		return k.table.Unfinishable(open.Run, fmt.Sprintf("is that of job %q, target %q; run that again first", open.Run.Job, open.Run.Target))
	}
	job, d := *r.job, open.Run.Definition
	where := append(slices.Clone(d.Where), "", "")
	job.Where, job.Timezone, job.Source.ColumnNames, job.Source.MissingAsNull = where[0], d.Timezone, d.ColumnNames, d.MissingAsNull
	job.Targets = []configs.Target{{Table: k.config.Table, Columns: d.Columns, Where: where[1]}}
	again, err := newRun(&job, []Option{WithProgress(r.progress), WithBudget(Budget{r.budget})})
	if err != nil {
		return err
	}
	missing, err := again.findRecorded(ctx, open.Files)
	if missing != "" {
		return k.table.Unfinishable(open.Run, "its file "+missing+" has changed or is gone")
	} else if err != nil {
		return err
	}
	rest := again.newTask(0)
	rest.table, rest.load = k.table, open
	again.deliver(ctx, []*task{rest})
	r.read.Add(again.read.Load())
	for _, f := range again.listing.Files {
		r.opened[f.Resolved] = f.Size
	}
	k.summary = rest.summary
	return rest.err
}

// findRecorded lists just some files, as they were, or else returns the path of one that
// is not. It goes by the job's paths if it can, whose links may give the files columns.
func (r *run) findRecorded(ctx context.Context, files []ledger.File) (missing string, err error) {
	var paths []string
	recorded := map[string]bool{}
	for _, f := range files {
		paths, recorded[f.Path] = append(paths, f.Path), true
	}
	for _, r.job.Source.Paths = range [][]string{r.job.Source.Paths, paths} {
		if err = r.findInput(ctx); err != nil {
			continue
		}
		r.listing.Files = slices.DeleteFunc(r.listing.Files, func(f *source.File) bool { return !recorded[f.Resolved] })
		if len(r.listing.Files) == len(files) {
			break
		}
	}
	if errors.Is(err, ErrNoInput) {
		for _, path := range paths {
			if _, err := storage.New(r.job.S3, r.job.TempDir).Stat(ctx, path); err != nil {
				return path, nil
			}
		}
	}
	if err != nil {
		return "", err
	}
	return r.ledgerInput().Missing(ctx, files)
}

func (r *run) openTable(ctx context.Context, t *target) (*doris.Sink, error) {
	shape, err := t.shape()
	if err != nil {
		return nil, err
	}
	k := r.tasks[t]
	return k.table.Open(ctx, k.load, shape)
}

// note leaves a task's outcome with its table, if it has one.
func (r *run) note(k *task) {
	if k.table != nil {
		k.table.Conclude(r.keyOf(k), k.err)
	}
}

func (k *task) unlock() {
	if k.table != nil {
		k.table.Close()
	}
}

// Settle takes the operator's word on the open run of a table, in the job's cluster
// and state folder, and returns the run's state afterwards. The word is "loaded" or
// "absent", of the rows that are in doubt, or "abandon". Where Doris can still tell
// what became of them, that counts instead.
func Settle(ctx context.Context, job *configs.Job, table, word string) (state string, err error) {
	if !slices.Contains([]doris.Word{doris.Loaded, doris.Absent, doris.Abandon}, doris.Word(word)) {
		return "", configs.Invalid(fmt.Errorf("a run is settled as loaded, absent or abandon, not %q", word))
	}
	t, err := lockTable(ctx, job, configs.Target{Table: table}, doris.Options{})
	if err != nil {
		return "", err
	}
	defer t.Close()
	if err := t.Attach(ctx); err != nil {
		return "", err
	}
	run, err := t.Settle(ctx, doris.Word(word))
	if err != nil {
		return "", err
	}
	t.Conclude(run.Key, nil)
	return string(run.State), nil
}

// LoadSummary is what only a table's summary has.
type LoadSummary struct {
	// Error is why the target failed, if it did. A file's summary can have one too.
	Error string `json:"error,omitempty"`
	// Via is "stream" or "mysql", if there was anything to load.
	Via string `json:"via,omitempty"`
	// LoadedFiles counts the files that were to be loaded, and KnownFiles those that
	// were skipped because the table had them.
	LoadedFiles int `json:"loaded_files,omitempty"`
	KnownFiles  int `json:"already_loaded_files,omitempty"`
	// FinishedRun is the number of the run that was found open and was finished first.
	FinishedRun int64 `json:"finished_run,omitempty"`
	// AlreadyLoaded counts the rows that were made but not sent, because Doris had
	// them from an earlier process.
	AlreadyLoaded int64 `json:"already_loaded_rows,omitempty"`
	// Overwrite is the scope that was replaced, and Replaced its partitions, unless it is "all".
	Overwrite string   `json:"overwrite,omitempty"`
	Replaced  []string `json:"replaced_partitions,omitempty"`
	Created   bool     `json:"created,omitempty"`
}

func (t *target) summarizeLoad(s *TargetSummary) {
	report := t.sink.(*doris.Sink).Report()
	s.Via, s.Rows, s.Bytes, s.AlreadyLoaded = string(report.Transport), report.Rows, report.Bytes, report.AlreadyLoaded
	s.Overwrite, s.Replaced, s.Created = t.config.Overwrite, report.Replaced, report.Created
}
