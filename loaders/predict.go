package loaders

import (
	"context"
	"time"

	"github.com/doris-etl/doris-etl/loaders/internal/estimate"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// What [Plan] predicts. docs/planning.md explains each figure.
type (
	// Prediction says what a target would give and take.
	Prediction = estimate.Prediction
	// SketchPrediction is that for one bitmap or HLL aggregate.
	SketchPrediction = estimate.Sketch
	// Range is a likely figure, with a low and a high one.
	Range = estimate.Range
	// Sample says how much was read for a prediction.
	Sample = estimate.Sample
	// HashLoss is what bitmap_hash is expected to take from a count.
	HashLoss = estimate.HashLoss
	// Advice is a change that the job would gain from.
	Advice = estimate.Advice
)

// Sampling says how much [Plan] reads.
type Sampling struct {
	// Rows is the most for each target. With zero, nothing is predicted.
	Rows int64
	// Patience, unless it is zero, is how long all targets together go on to further row groups.
	Patience time.Duration
}

// DefaultSampling takes a second or two.
var DefaultSampling = Sampling{Rows: 4_000_000, Patience: 2 * time.Second}

// predict samples some of the dataset's files, or all of them for nil.
func (r *run) predict(ctx context.Context, t *target, files map[*source.File]bool, sampling Sampling) (*Prediction, error) {
	known := map[string]uint64{}
	for _, call := range t.plan.IDCalls {
		local, err := r.dictionary(call.Dictionary)
		if err != nil {
			return nil, err
		}
		snapshot, err := local.Open()
		if err != nil {
			return nil, err
		}
		known[call.Dictionary] = snapshot.Head().NextID
		snapshot.Close()
	}
	p, err := estimate.Predict(ctx, estimate.Job{
		Plan: t.plan, Dataset: r.dataset, KnownIDs: known, Wants: func(f *source.File) bool { return files == nil || files[f] },
		Workers: r.workers, Memory: r.budget.Limit(), TempDir: r.job.TempDir,
		SampleRows: sampling.Rows, Patience: sampling.Patience / time.Duration(len(r.targets)),
	})
	if err != nil || p.Sample.Of == 0 {
		return nil, err
	}
	return p, nil
}
