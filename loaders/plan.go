package loaders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// Forecast says what a run would do.
type Forecast struct {
	InputSummary
	// Input is the files that some target would read, and Rows the number of theirs.
	Input   []InputFile      `json:"input"`
	Rows    int64            `json:"rows"`
	Targets []TargetForecast `json:"targets"`
}

// InputFile is a file that a run would read.
type InputFile struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// TargetForecast says what one target would get.
type TargetForecast struct {
	Output  string         `json:"output,omitempty"`
	Table   string         `json:"table,omitempty"`
	Grouped bool           `json:"grouped"`
	Columns []ResultColumn `json:"columns"`
	// Prediction is nil if the target has no rows to sample, or none were to be read.
	Prediction *Prediction `json:"prediction,omitempty"`
	// Checked says that Doris was asked about the table, and Exists what it said.
	Checked bool `json:"checked"`
	Exists  bool `json:"exists"`
	// Via is "stream" or "mysql".
	Via string `json:"via,omitempty"`
	// KnownFiles counts the files that the table already has.
	KnownFiles int `json:"already_loaded_files,omitempty"`
	// Replaced are the partitions that an overwrite would replace, unless it replaces all.
	Replaced []string `json:"replaced_partitions,omitempty"`
	// DDL creates the table, unless that is known to exist.
	DDL string `json:"ddl,omitempty"`
	// Problem is why a run would fail.
	Problem string `json:"problem,omitempty"`
}

// ResultColumn is a column of a target's rows.
type ResultColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Key  bool   `json:"key,omitempty"`
}

// Plan makes the checks that come before a run, predicts each target's sizes from a
// sample, and changes nothing. A job without an address for Doris is planned without
// asking it. If only targets have problems, the forecast comes with an error that joins them.
func Plan(ctx context.Context, job *configs.Job, sampling Sampling, options ...Option) (*Forecast, error) {
	checked, offline := *job, len(job.Doris.HTTP)+len(job.Doris.MySQL) == 0
	if offline { // only to validate the rest
		checked.Doris = configs.Doris{MySQL: []string{"doris.invalid:9030"}}
	}
	r, err := newRun(&checked, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.job = job
	if err := r.findInput(ctx); err != nil {
		return nil, err
	}
	f := &Forecast{Targets: make([]TargetForecast, len(job.Targets))}
	for i, t := range job.Targets {
		f.Targets[i] = TargetForecast{Output: t.Output, Table: t.Table, Checked: t.Table != "" && !offline}
	}
	files, lacking, refusals := r.planFiles(ctx, f.Targets)
	opened := files
	if len(files) == 0 { // the columns and the table can be checked all the same
		opened = r.listing.Files
	}
	if err := r.openTargets(ctx, opened); err != nil {
		return nil, err
	}
	if f.InputSummary = r.inputSummary(); len(files) > 0 {
		f.Rows = r.dataset.Rows()
	}
	f.Files, f.InputBytes = len(files), 0
	for _, file := range files {
		f.Input, f.InputBytes = append(f.Input, InputFile{file.Path, file.Size}), f.InputBytes+file.Size
	}

	var problems []error
	for i, t := range r.targets {
		target := &f.Targets[i]
		target.Grouped = t.plan.Grouped()
		for _, output := range t.plan.Outputs {
			target.Columns = append(target.Columns, ResultColumn{output.Name, output.Type.String(), target.Grouped && !output.Aggregated})
		}
		var unreadable error
		if len(files) > 0 && sampling.Rows > 0 {
			target.Prediction, unreadable = r.predict(ctx, t, lacking[i], sampling)
		}
		if err := cmp.Or(r.checkNotInput(ctx, target.Output), r.planTable(ctx, t, target), refusals[i], r.foreseeIDs(ctx, t, i), unreadable); err != nil {
			target.Problem, problems = err.Error(), append(problems, err)
		}
	}
	return f, errors.Join(problems...)
}

// planFiles returns the files that some target lacks and, by target, those that it lacks,
// or nil for all, and what its ledger has against a run.
func (r *run) planFiles(ctx context.Context, targets []TargetForecast) (files []*source.File, lacks []map[*source.File]bool, refusals []error) {
	wanted, wantsAll := map[*source.File]bool{}, false
	for i := range targets {
		var lacking map[*source.File]bool
		var err error
		if targets[i].Checked {
			lacking, err = r.preview(ctx, i)
		}
		if refusals = append(refusals, err); !targets[i].Checked || err != nil {
			wantsAll, lacks = true, append(lacks, nil)
			continue
		}
		lacks = append(lacks, lacking)
		maps.Copy(wanted, lacking)
		targets[i].KnownFiles = len(r.listing.Files) - len(lacking)
	}
	return slices.DeleteFunc(slices.Clone(r.listing.Files), func(f *source.File) bool { return !wantsAll && !wanted[f] }), lacks, refusals
}

func (r *run) planTable(ctx context.Context, t *target, f *TargetForecast) error {
	if f.Table == "" {
		return nil
	}
	shape, err := t.shape()
	if err != nil {
		return configs.Invalid(err)
	}
	definition, undefinable := doris.Define(shape)
	if !f.Checked {
		if undefinable == nil {
			f.DDL = definition.String()
		}
		return undefinable
	}
	client, err := r.job.Doris.Connect()
	if err != nil {
		return err
	}
	defer client.Close()
	f.Via = string(client.Transport())
	table, err := client.Describe(ctx, shape.Table)
	switch {
	case err == nil:
		f.Exists = true
		f.Replaced, err = doris.Check(ctx, client, table, shape)
		return err
	case !errors.Is(err, connector.ErrNoTable):
		return err
	case undefinable != nil:
		return fmt.Errorf("table %s does not exist, and cannot be created: %w", shape.Table, undefinable)
	}
	if f.DDL = client.CreateStatement(ctx, definition); !t.config.CreateTable {
		return fmt.Errorf("table %s does not exist; --create-table makes it", shape.Table)
	}
	return nil
}
