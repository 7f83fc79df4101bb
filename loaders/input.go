package loaders

import (
	"context"

	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// openInput finds the files and reads their footers.
func (r *run) openInput(ctx context.Context) error {
	zone, err := r.job.Zone()
	if err != nil {
		return err
	}
	if r.listing, err = source.Find(r.job.Source.Paths); err != nil {
		return err
	}
	r.dataset, err = source.Survey(ctx, r.listing.Files, zone, r.workers)
	return err
}
