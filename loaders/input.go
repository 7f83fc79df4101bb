package loaders

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// ErrNoInput is wrapped by the error for an input path that does not exist or
// leads to no file. Input that a filter rules out is not missing.
var ErrNoInput = source.ErrNoInput

// findInput lists the files that some target may need.
func (r *run) findInput(ctx context.Context) (err error) {
	options := source.Options{Source: r.job.Source, Store: storage.New(r.job.S3, r.job.TempDir), Workers: r.workers, Budget: r.budget, TempDir: r.job.TempDir}
	if options.Zone, err = r.job.Zone(); err != nil {
		return err
	}
	for _, target := range r.job.Targets {
		filter, err := expr.ParseFilter(r.job.Where, target.Where)
		if err != nil {
			return configs.Invalid(err)
		}
		options.Filters = append(options.Filters, filter)
	}
	if r.listing, err = source.Find(ctx, options); err != nil {
		return err
	}
	for i, target := range r.job.Targets {
		if err := cmp.Or(r.checkSpelling(options.Filters[i], target.Columns), r.checkOutput(ctx, target.Output)); err != nil {
			return configs.Invalid(err)
		}
	}
	return nil
}

func (r *run) checkSpelling(filter *expr.Filter, columns string) error {
	if err := filter.CheckSpelling(r.listing.FolderValues); err != nil || columns == "" {
		return err
	}
	parsed, err := expr.Parse(columns)
	if err != nil {
		return err
	}
	return parsed.CheckSpelling(r.listing.FolderValues)
}

// checkOutput keeps a result from becoming part of its own input. Only Parquet
// could do so unnoticed: any other file there fails the next job.
func (r *run) checkOutput(ctx context.Context, output string) error {
	if strings.EqualFold(filepath.Ext(output), ".parquet") && r.listing.WouldFind(ctx, output) && !r.listing.Contains(ctx, output) {
		return fmt.Errorf("the output %s would lie among the input's files, so the next job on them would count its rows again; "+
			`write it somewhere else, or start its name with "_"`, output)
	}
	return nil
}

// openInput reads the footers of some of the listed files.
func (r *run) openInput(ctx context.Context, files []*source.File) (err error) {
	r.dataset, err = r.listing.Survey(ctx, files)
	return err
}

// divideInput shares the rows between the workers, once all targets are planned.
// Those that statistics ruled out count as read, and no target will use them.
func (r *run) divideInput() {
	var plans []*expr.Plan
	for _, t := range r.targets {
		plans = append(plans, t.plan)
	}
	r.dataset.Spare(plans...)
	r.dataset.Divide(slices.ContainsFunc(plans, func(p *expr.Plan) bool { return !p.Grouped() }))
	for file, rows := range r.dataset.Pruned().ByFile {
		r.read.Add(rows)
		for _, t := range r.targets {
			if r.tasks[t].wants(file) {
				t.ruledOut(rows)
			}
		}
	}
}

// InputSummary says which files a run read.
type InputSummary struct {
	Files int `json:"files"`
	// SkippedFiles counts the empty files and the hidden names in the input folders.
	SkippedFiles int   `json:"skipped_files"`
	InputBytes   int64 `json:"input_bytes"`
	// PrunedPaths counts the folders, and the files outside those, that the filter
	// ruled out by their key=value names. They are in no other count.
	PrunedPaths int `json:"pruned_paths,omitempty"`
	// PrunedGroups counts the row groups and stripes that the filter ruled out by
	// their statistics. Their PrunedRows count as read and filtered.
	PrunedGroups int   `json:"pruned_row_groups,omitempty"`
	PrunedRows   int64 `json:"pruned_rows,omitempty"`
	// ShadowedColumns were taken from folder names, although files have them too.
	ShadowedColumns []string `json:"shadowed_columns,omitempty"`
}

func (r *run) inputSummary() InputSummary {
	s := InputSummary{Files: len(r.listing.Files), SkippedFiles: r.listing.Skipped, PrunedPaths: r.listing.PrunedCount()}
	for _, file := range r.listing.Files {
		s.InputBytes += file.Size
	}
	if r.dataset != nil {
		s.PrunedGroups, s.PrunedRows, s.ShadowedColumns = r.dataset.Pruned().Groups, r.dataset.Pruned().Rows, r.dataset.Shadowed()
	}
	return s
}
