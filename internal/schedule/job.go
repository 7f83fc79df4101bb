// Package schedule runs job files period by period: once for [Job.Run], or for as long
// as a [Daemon] lives.
//
// The ledger decides what a table gets, so running a period again is always safe.
// This package keeps a small record of each period beside it, to know which are
// owed, and to do for output files what the ledger does for tables.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders"
)

// Job is a job file that this process alone may run, until [Job.Unlock].
type Job struct {
	*configs.File
	Unlock func()

	store  store
	header header
}

// Lock fails with [loaders.ErrLocked] while a process with the same state folder runs the job.
func Lock(ctx context.Context, file *configs.File) (*Job, error) {
	stateDir, err := file.State()
	if err = cmp.Or(err, CheckScopes(file)); err != nil {
		return nil, err
	}
	j := &Job{File: file, store: storeOf(stateDir, file.Name)}
	if j.Unlock, err = j.store.lock(ctx, file.Name); err != nil {
		return nil, err
	}
	if j.header, err = j.store.header(); err == nil && (j.header.Name == "" || j.header.Unit != file.Calendar.Unit) {
		err = j.setHeader(ctx, "", "")
	}
	if err != nil {
		j.Unlock()
		return nil, err
	}
	return j, nil
}

func (j *Job) setHeader(ctx context.Context, schedule, first string) error {
	h := header{format, j.Name, j.Calendar.Unit, j.Calendar.Zone.String(), schedule, first}
	if h == j.header {
		return nil
	}
	j.header = h
	return j.store.keep(ctx, headerName, h)
}

// Outcome says what a period's run did.
type Outcome struct {
	Period string `json:"period,omitempty"`
	// Summary is of the other targets than those below. It is nil if there were none.
	*loaders.Summary
	// Unchanged are the outputs that were already made from the same input.
	Unchanged []string `json:"unchanged_outputs,omitempty"`
	// Superseded are the outputs and tables in which a later period has replaced the same rows.
	Superseded []string `json:"superseded,omitempty"`
}

// Run gives each target what it lacks of a period or, to reload, all of it again. The
// outcome is valid beside an error, too.
func (j *Job) Run(ctx context.Context, period configs.Period, reload bool, options ...loaders.Option) (Outcome, error) {
	a := attempt{Job: j, period: period, reload: reload, options: options}
	err := a.run(ctx)
	return a.outcome, err
}

// Options returns what makes [loaders.Run] record a job as that of a period.
func Options(file *configs.File, period configs.Period) []loaders.Option {
	return optionsFor(period, file.Pattern())
}

func optionsFor(period configs.Period, pattern *configs.Job) []loaders.Option {
	if period.Unit == configs.NoUnit {
		return nil
	}
	return []loaders.Option{loaders.WithPeriod(period.String(), pattern)}
}

// attempt is one try at a period.
type attempt struct {
	*Job
	period  configs.Period
	reload  bool
	options []loaders.Option
	// lookingBack takes a period that is done for still so, unless its files have changed.
	lookingBack bool
	// byDaemon makes a failure of a panic, and of input that is still missing after the job's timeout.
	byDaemon bool

	record, stored record
	outcome        Outcome
}

func (a *attempt) run(ctx context.Context) (err error) {
	a.outcome.Period = a.period.String()
	if a.stored, err = a.store.record(a.period.String()); err != nil {
		return err
	}
	a.record = a.stored
	a.record.Written = maps.Clone(a.stored.Written)
	started := time.Now().UTC()
	if a.byDaemon {
		err = parallel.Contain(ctx, a.deliver)
	} else {
		err = a.deliver(ctx)
	}
	a.conclude(ctx, started, err)
	return cmp.Or(err, a.save())
}

func (a *attempt) save() error {
	if reflect.DeepEqual(a.record, a.stored) {
		return nil
	}
	a.stored = a.record
	a.stored.Written = maps.Clone(a.record.Written)
	return a.store.setRecord(a.period.String(), a.record)
}

func isMissing(err error) bool {
	return errors.Is(err, ErrNoMarker) || errors.Is(err, loaders.ErrNoInput)
}

func (a *attempt) enter(state State, at time.Time) {
	if r := &a.record; r.State == "" || (r.State == Done) != (state == Done) {
		r.Since = at
	}
	a.record.State = state
}

func (a *attempt) conclude(ctx context.Context, started time.Time, err error) {
	r, state := &a.record, Failed
	newest, lastLook := a.Calendar.LastWhole(started), a.period.Add(a.LookBack)
	switch {
	case err == nil:
		state, r.Checked, r.Final = Done, started, !newest.Before(lastLook)
		if a.period.Unit == configs.NoUnit {
			r.Since = started
		}
	case r.State == Done && ctx.Err() != nil:
		return
	case r.State == Done && a.period.Unit != configs.NoUnit && isMissing(err):
		// Its files have expired, or are being rewritten: that earns it one more look.
		r.Checked, r.Final = started, lastLook.Before(newest)
		return
	case errors.Is(err, loaders.ErrInDoubt):
		state = InDoubt
	case ctx.Err() != nil, errors.Is(err, loaders.ErrLocked):
		state = Waiting
	case isMissing(err):
		if a.enter(Waiting, started); !a.byDaemon || started.Sub(r.Since) < a.WaitTimeout {
			state = Waiting
		}
	}
	a.enter(state, started)
	r.Error = ledger.Brief(err)
}

func (a *attempt) deliver(ctx context.Context) error {
	job, pattern := a.For(a.period), a.Pattern()
	if err := CheckMarkers(ctx, job); err != nil {
		return err
	}
	changed, err := a.survey(ctx, job)
	if errors.Is(err, loaders.ErrNoInput) && job.Source.RemovedOnceLoaded && a.period.Unit == configs.NoUnit && a.record.State == Done {
		return nil // an inbox that has been emptied
	}
	if err != nil || !changed && a.lookingBack {
		return err
	}
	if err := a.choose(ctx, job, pattern); err != nil || len(job.Targets) == 0 {
		return err
	}
	// Hashing may have taken long enough for a rewrite to begin.
	if err := CheckMarkers(ctx, job); err != nil {
		a.record.Stamp = ""
		return err
	}
	a.enter(Running, time.Now().UTC())
	if err := a.save(); err != nil {
		return err
	}
	summary, err := loaders.Run(ctx, job, append(optionsFor(a.period, pattern), a.options...)...)
	if a.outcome.Summary = summary; summary != nil {
		for i, t := range job.Targets {
			if t.Output != "" && summary.Targets[i].Error == "" {
				a.record.Written[destination(t)] = a.makings(job, t)
			}
		}
	}
	return err
}

// survey lists the input, and reports whether it may have changed since the last attempt.
// The run lists it afterwards, so a file that comes in between is a change next time.
func (a *attempt) survey(ctx context.Context, job *configs.Job) (changed bool, err error) {
	listing, err := loaders.List(ctx, job)
	if err != nil {
		return false, err
	}
	stamp, places, writesFiles := "", []any{job.Doris.HTTP, job.Doris.MySQL}, false
	for _, t := range job.Targets {
		places, writesFiles = append(places, t.Table, t.Name, t.Output), writesFiles || t.Output != ""
	}
	if input := listing.Stamp(); input != 0 {
		if stamp = digest(input, places); stamp == a.record.Stamp {
			return false, nil
		}
	}
	var content uint64
	if writesFiles {
		if content, err = listing.Fingerprint(ctx); err != nil {
			return false, err
		}
	}
	a.record.Stamp, a.record.Content = stamp, content
	return true, nil
}

// destination names what a target replaces. An append replaces nothing.
func destination(t configs.Target) string {
	if t.Overwrite != "" {
		return fmt.Sprintf("%s (%s)", t.Table, t.Overwrite)
	}
	return t.Output
}

// makings stands for all that decides what an output file holds.
func (a *attempt) makings(job *configs.Job, t configs.Target) string {
	return digest(a.record.Content, t, job.Where, job.Timezone, job.SkipBadIDs, job.Source.ColumnNames, job.Source.MissingAsNull)
}

// choose leaves a job and its pattern with the targets that have to run.
func (a *attempt) choose(ctx context.Context, job, pattern *configs.Job) error {
	all, patterns, store := job.Targets, pattern.Targets, storage.New(job.S3, job.TempDir)
	job.Targets, pattern.Targets = nil, nil
	for i, t := range all {
		place := destination(t)
		if place != "" && !a.reload {
			if superseded, err := a.isSuperseded(place); err != nil {
				return err
			} else if superseded {
				a.outcome.Superseded = append(a.outcome.Superseded, place)
				continue
			}
		}
		if t.Output != "" && !a.reload && a.record.Written[place] == a.makings(job, t) {
			if _, err := store.Stat(ctx, t.Output); err == nil {
				a.outcome.Unchanged = append(a.outcome.Unchanged, place)
				continue
			}
		}
		if a.record.Written == nil {
			a.record.Written = map[string]string{}
		}
		if place != "" {
			a.record.Written[place] = ""
		}
		t.Reload = a.reload && t.Table != ""
		job.Targets, pattern.Targets = append(job.Targets, t), append(pattern.Targets, patterns[i])
	}
	return nil
}

// isSuperseded reports whether a later period has set out to replace the same place,
// as each does with "overwrite: all". Older rows must not then take the place of newer.
func (a *attempt) isSuperseded(place string) (bool, error) {
	if a.period.Unit == configs.NoUnit || !recurs(a.File, a.period, place) {
		return false, nil
	}
	names, err := a.store.periods()
	for _, name := range names {
		if name <= a.outcome.Period {
			continue
		}
		later, unreadable := a.store.record(name)
		if _, claimed := later.Written[place]; claimed || unreadable != nil {
			return claimed, unreadable
		}
	}
	return false, err
}
