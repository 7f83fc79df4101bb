package loaders

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// Listing is the files that a job would read. It tells whether they have changed.
type Listing struct{ run *run }

// List finds a job's files, and opens none.
func List(ctx context.Context, job *configs.Job) (Listing, error) {
	r, err := newRun(job, nil)
	if err == nil {
		err = r.findInput(ctx)
	}
	return Listing{r}, err
}

// Stamp costs no reading. Two listings with the same stamp have the same files with
// the same content. A stamp of zero says nothing.
func (l Listing) Stamp() uint64 {
	stamps := make([]uint64, len(l.run.listing.Files))
	for i, f := range l.run.listing.Files {
		if stamps[i] = f.Stamp(); stamps[i] == 0 {
			return 0
		}
	}
	return l.digest(stamps)
}

// Fingerprint changes with the files' paths and content, and not with their times.
// It reads all of a local file.
func (l Listing) Fingerprint(ctx context.Context) (uint64, error) {
	files := l.run.listing.Files
	fingerprints := make([]uint64, len(files))
	err := parallel.Each(ctx, len(files), l.run.workers, func(i int) (err error) {
		fingerprints[i], err = files[i].Fingerprint()
		return err
	})
	return l.digest(fingerprints), err
}

func (l Listing) digest(marks []uint64) uint64 {
	digest := xxh3.New()
	for i, f := range l.run.listing.Files {
		fmt.Fprintf(digest, "%s\x00%d %d\n", f.Resolved, f.Size, marks[i])
	}
	return digest.Sum64()
}
