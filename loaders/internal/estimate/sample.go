// Package estimate predicts what a target would give, from a sample of its input.
//
// The sample goes through the real readers, expressions and grouping, so the sizes of its
// sketches are measured. What is left to guess is how they grow. Counters watch the
// distinct keys, members and containers on their way to the grouping, and each foretells
// its own total. The sample's sketches are then scaled by those.
package estimate

import (
	"context"
	"slices"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// Job is a target, and the means to sample it.
type Job struct {
	Plan    *expr.Plan
	Dataset *source.Dataset
	Wants   func(*source.File) bool
	// KnownIDs is how many ids each dictionary has given.
	KnownIDs map[string]uint64

	Workers int
	Memory  int64
	TempDir string
	// SampleRows is the most rows to read. If Patience is not zero, no further part of a
	// sample is begun after so long.
	SampleRows int64
	Patience   time.Duration
}

// Predict samples the input. It fails if a run would fail on the sample's rows.
func Predict(ctx context.Context, job Job) (*Prediction, error) {
	s := &survey{Job: job, budget: memory.NewBudget(job.Memory)}
	if len(job.Plan.IDCalls) > 0 {
		s.Patience /= 2
		if err := s.sizeDictionaries(ctx); err != nil {
			return nil, err
		}
	}
	s.aggregation = group.New(group.Config{
		Keys: job.Plan.Keys, Aggregates: append(slices.Clip(job.Plan.Aggregates), countRows),
		Budget: s.budget, Tables: job.Workers, TempDir: job.TempDir,
	})
	defer s.aggregation.Close()
	for range job.Workers {
		s.findings = append(s.findings, newFindings(job.Plan))
	}
	err := s.collect(ctx)
	if err == nil && job.Plan.Grouped() {
		err = s.finish(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, other := range s.findings[1:] {
		s.findings[0].absorb(other)
	}
	return s.predict(s.findings[0]), nil
}

var countRows = expr.Aggregate{Func: expr.Count, Result: column.Type{Kind: column.Int64}}

// survey is the taking of one sample.
type survey struct {
	Job
	budget      *memory.Budget
	aggregation *group.Aggregation
	findings    []*findings // by worker

	dictionaries map[string]uint64 // how many ids each would have

	sampled  Sample
	coverage coverage
	held     float64 // by the grouping, at the end of the scan
}

// findings are what one worker has seen.
type findings struct {
	*watcher
	rows, results float64 // into the grouping, and out of it
	inputs        []int
	raw, outputs  []width
	shapes        []shapes // by aggregate
}

func newFindings(plan *expr.Plan) *findings {
	f := &findings{watcher: newWatcher(plan), inputs: plan.RawInputs(), outputs: make([]width, len(plan.Outputs))}
	f.raw = make([]width, len(f.inputs))
	for range plan.Aggregates {
		f.shapes = append(f.shapes, shapes{classes: map[int]*shape{}})
	}
	return f
}

func (f *findings) addResults(b *column.Batch) error {
	f.results += float64(b.Rows)
	for i, v := range b.Columns {
		f.outputs[i].add(v)
	}
	return nil
}

func (f *findings) absorb(other *findings) {
	f.watcher.absorb(other.watcher)
	f.rows, f.results = f.rows+other.rows, f.results+other.results
	for i := range f.raw {
		f.raw[i].absorb(&other.raw[i])
	}
	for i := range f.outputs {
		f.outputs[i].absorb(&other.outputs[i])
	}
	for i := range f.shapes {
		f.shapes[i].absorb(&other.shapes[i])
	}
}

// collect takes the sample to the grouping.
func (s *survey) collect(ctx context.Context) error {
	err := s.read(ctx, func(worker int) consumer {
		f, ids := s.findings[worker], newStandIn(s.Plan, s.dictionaries)
		evaluate, collector := s.Plan.OnRows(ids.play), s.aggregation.Collector()
		var counted column.Batch
		return func(in *column.Batch, part, stretch int) error {
			for i, index := range f.inputs {
				f.raw[i].add(in.Columns[index])
			}
			if err := ids.number(in, part, stretch); err != nil {
				return err
			}
			return evaluate(in, func(b *column.Batch) error {
				if f.rows += float64(b.Rows); !s.Plan.Grouped() {
					return f.addResults(b)
				}
				f.add(b, part, stretch)
				counted.Rows, counted.Columns = b.Rows, append(append(counted.Columns[:0], b.Columns...), nil)
				return collector.Add(&counted)
			})
		}
	})
	s.held = float64(s.budget.Used())
	return err
}

// consumer takes one worker's batches of a sample.
type consumer func(b *column.Batch, part, stretch int) error

// read reads the sample, or as much as patience allows, and notes how much that was.
func (s *survey) read(ctx context.Context, newConsumer func(worker int) consumer) error {
	sample, err := s.Dataset.Sample(s.SampleRows, s.Wants)
	if err != nil {
		return err
	}
	start, done := time.Now(), make([]bool, len(sample.Parts))
	workers := make([]parallel.Worker, s.Workers)
	for w := range workers {
		reader, use := s.Dataset.Reader(), newConsumer(w)
		workers[w] = func(ctx context.Context, part int) error {
			const leastParts = 8
			if part >= leastParts && s.Patience > 0 && time.Since(start) > s.Patience {
				return nil
			}
			done[part] = true
			return reader.ReadSample(ctx, sample.Parts[part], func(b *column.Batch, stretch int) error { return use(b, part, stretch) })
		}
	}
	if err := parallel.Run(ctx, len(sample.Parts), workers); err != nil {
		return err
	}
	var chosen int64
	s.sampled, s.coverage = Sample{Of: sample.Rows}, coverage{1, 1}
	for i, p := range sample.Parts {
		if done[i] {
			s.sampled.Parts, s.sampled.Rows, chosen = s.sampled.Parts+1, s.sampled.Rows+p.Taken, chosen+p.Rows
			s.coverage = coverage{float64(chosen) / float64(sample.Rows), float64(s.sampled.Rows) / float64(chosen)}
		}
	}
	return nil
}

// finish builds the sample's groups, and measures them.
func (s *survey) finish(ctx context.Context) error {
	if err := s.aggregation.Seal(ctx); err != nil {
		return err
	}
	mergers := make([]parallel.Worker, s.Workers)
	for w, f := range s.findings {
		merger, evaluate := s.aggregation.Merger(), s.Plan.OnGroups()
		mergers[w] = func(ctx context.Context, partition int) error {
			return merger.Finish(ctx, partition, func(b *column.Batch) error {
				rows := b.Columns[len(b.Columns)-1].Words
				for i, a := range s.Plan.Aggregates {
					if !a.Result.IsSketch() {
						continue
					}
					if err := f.shapes[i].add(b.Columns[len(s.Plan.Keys)+i], rows); err != nil {
						return err
					}
				}
				return evaluate(b, f.addResults)
			})
		}
	}
	if err := parallel.Run(ctx, group.Partitions, mergers); err != nil {
		return err
	}
	err := s.aggregation.Close()
	s.held += float64(s.aggregation.Spilled())
	return err
}
