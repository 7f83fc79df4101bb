package loaders

import (
	"context"

	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// findInput lists the files.
func (r *run) findInput(context.Context) (err error) {
	r.listing, err = source.Find(r.job.Source.Paths)
	return err
}

// openInput reads the footers of some of the listed files.
func (r *run) openInput(ctx context.Context, files []*source.File) error {
	zone, err := r.job.Zone()
	if err != nil {
		return err
	}
	r.dataset, err = source.Survey(ctx, files, zone, r.workers)
	return err
}

// InputSummary says which files a run read.
type InputSummary struct {
	Files int `json:"files"`
	// SkippedFiles counts the empty files and the hidden names in the input folders.
	SkippedFiles int   `json:"skipped_files"`
	InputBytes   int64 `json:"input_bytes"`
}

func (r *run) inputSummary() InputSummary {
	s := InputSummary{Files: len(r.listing.Files), SkippedFiles: r.listing.Skipped}
	for _, file := range r.listing.Files {
		s.InputBytes += file.Size
	}
	return s
}
