package loaders

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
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

// Plan makes the checks that come before a run, reads no rows and changes nothing. A
// job without an address for Doris is planned without asking it. If only targets have
// problems, the forecast comes with an error that joins them.
func Plan(ctx context.Context, job *configs.Job, options ...Option) (*Forecast, error) {
	planned, offline := *job, len(job.Doris.HTTP)+len(job.Doris.MySQL) == 0
	if planned.Targets = slices.Clone(job.Targets); offline {
		for i, t := range job.Targets {
			planned.Targets[i] = configs.Target{Columns: t.Columns, Where: t.Where, Output: t.Output}
		}
	}
	r, err := newRun(&planned, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	planned.Targets = job.Targets
	if err := r.openAll(ctx); err != nil {
		return nil, err
	}

	f := &Forecast{InputSummary: r.inputSummary(), Rows: r.dataset.Rows()}
	for _, file := range r.listing.Files {
		f.Input = append(f.Input, InputFile{file.Path, file.Size})
	}
	var problems []error
	for _, t := range r.targets {
		target := TargetForecast{Output: t.config.Output, Table: t.config.Table, Grouped: t.plan.Grouped(), Checked: t.config.Table != "" && !offline}
		for _, output := range t.plan.Outputs {
			target.Columns = append(target.Columns, ResultColumn{output.Name, output.Type.String(), target.Grouped && !output.Aggregated})
		}
		if err := r.planTable(ctx, t, &target); err != nil {
			target.Problem, problems = err.Error(), append(problems, err)
		}
		f.Targets = append(f.Targets, target)
	}
	return f, errors.Join(problems...)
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
		f.Replaced, err = doris.Check(ctx, client, table, shape, t.config.Overwrite)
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
