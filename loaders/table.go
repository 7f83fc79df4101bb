package loaders

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
)

var merges = map[expr.Func]doris.Merge{
	expr.Count: doris.Sum, expr.Sum: doris.Sum, expr.Min: doris.Min, expr.Max: doris.Max,
	expr.BitmapUnion: doris.BitmapUnion, expr.HLLUnion: doris.HLLUnion,
}

func (r *run) openTable(ctx context.Context, t *target) (*doris.Sink, error) {
	config, err := r.job.Doris.Connection()
	if err != nil {
		return nil, err
	}
	target := doris.Target{Grouped: t.plan.Grouped(), Reload: t.config.Reload, TempDir: r.job.TempDir}
	if target.Table, err = connector.ParseTableName(t.config.Table); err != nil {
		return nil, err
	}
	for _, output := range t.plan.Outputs {
		merge, mergeable := merges[output.Func]
		if output.Aggregated && !mergeable {
			merge = doris.Finished
		}
		target.Columns = append(target.Columns, doris.Column{Name: output.Name, Type: output.Type, Merge: merge})
	}
	if target.Identity, err = r.identity(ctx, t); err != nil {
		return nil, err
	}
	return doris.Open(ctx, config, target)
}

// identity digests all that decides a target's rows and their order. It leaves
// out what does not: spacing, the order of the paths, workers and memory.
func (r *run) identity(ctx context.Context, t *target) ([]byte, error) {
	files := r.listing.Files
	fingerprints := make([]uint64, len(files))
	err := parallel.Each(ctx, len(files), r.workers, func(i int) (err error) {
		fingerprints[i], err = files[i].Fingerprint()
		return err
	})
	if err != nil {
		return nil, err
	}
	zone, err := r.job.Zone()
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q\n", t.plan.Canonical, zone)
	for i, file := range files {
		fmt.Fprintf(digest, "%q %d %x\n", file.Resolved, file.Size, fingerprints[i])
	}
	return digest.Sum(nil), nil
}

// LoadSummary is what only a table's summary has.
type LoadSummary struct {
	// Via is "stream" or "mysql".
	Via string `json:"via,omitempty"`
	// AlreadyLoaded counts the rows that were not sent, because the same job had
	// loaded them before.
	AlreadyLoaded int64 `json:"already_loaded_rows,omitempty"`
}

func (t *target) summarizeLoad(s *TargetSummary) {
	report := t.sink.(*doris.Sink).Report()
	s.Via, s.Rows, s.Bytes, s.AlreadyLoaded = string(report.Transport), report.Sent.Rows, report.Sent.Bytes, report.Skipped.Rows
}
