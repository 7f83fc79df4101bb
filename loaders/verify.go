package loaders

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// ErrDifferent means that a table is not what its source says.
var ErrDifferent = errors.New("differs from the source")

// Verification is what [Verify] found.
type Verification struct {
	InputSummary
	RowsRead int64               `json:"rows_read"`
	Tables   []TableVerification `json:"tables"`
	Seconds  float64             `json:"seconds"`
}

// TableVerification compares one table with its source.
type TableVerification struct {
	Table string `json:"table"`
	Scope string `json:"scope,omitempty"`
	// TableRows were read from the table.
	TableRows int64 `json:"table_rows"`
	// Keys are on either side. Of those, Missing are only in the source, Extra only
	// in the table, and Different in both but with other values.
	Keys      int64 `json:"keys"`
	Missing   int64 `json:"missing_keys"`
	Extra     int64 `json:"extra_keys"`
	Different int64 `json:"different_keys"`
	// Differences are some or all of those, ordered by key.
	Differences []Difference `json:"differences,omitempty"`
}

// Difference is one way in which a key differs.
type Difference struct {
	// Key is as in `dt=2026-03-01, page="/home"`.
	Key string `json:"key"`
	// Column is empty if the key's rows differ as a whole.
	Column  string `json:"column,omitempty"`
	Problem string `json:"problem"`
}

// Verify computes a job's rows from all its input, and compares them key by key with
// those of its tables, each within the scope that it overwrites. It changes nothing in
// Doris and gives no key an id. It lists up to limit differences for each table. If there
// are any, the verification comes with an error that wraps [ErrDifferent].
func Verify(ctx context.Context, job *configs.Job, limit int, options ...Option) (*Verification, error) {
	start, tables := time.Now(), *job
	tables.Targets = slices.DeleteFunc(slices.Clone(job.Targets), func(t configs.Target) bool { return t.Table == "" })
	if len(job.Doris.MySQL) == 0 {
		return nil, configs.Invalid(errNeedsMySQL)
	}
	r, err := newRun(&tables, options)
	if err != nil {
		return nil, err
	}
	r.readOnly = true
	client, err := job.Doris.Connect()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	defer r.close()
	compare := func(ctx context.Context) error { return r.openComparisons(ctx, client) }
	for _, step := range []func(context.Context) error{r.findInput, compare, r.scan, r.merge} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}

	r.progress.begin(Merging, 0)
	v := &Verification{InputSummary: r.inputSummary(), RowsRead: r.read.Load()}
	var findings []error
	for _, t := range r.targets {
		table, err := t.verify(ctx, limit)
		if err != nil {
			return nil, err
		}
		if v.Tables = append(v.Tables, table); table.Missing+table.Extra+table.Different > 0 {
			findings = append(findings, fmt.Errorf("table %s %w", table.Table, ErrDifferent))
		}
	}
	v.Seconds = time.Since(start).Seconds()
	return v, errors.Join(findings...)
}

// openTargets opens some files, and plans every target on them.
func (r *run) openTargets(ctx context.Context, files []*source.File) error {
	if err := r.openInput(ctx, files); err != nil {
		return err
	}
	for _, config := range r.job.Targets {
		t, err := r.newTarget(config)
		if err != nil {
			return err
		}
		r.targets = append(r.targets, t)
	}
	return nil
}

func (r *run) openComparisons(ctx context.Context, client *connector.Client) error {
	if err := r.openTargets(ctx, r.listing.Files); err != nil {
		return err
	}
	for _, t := range r.targets {
		shape, err := t.shape()
		if err != nil {
			return err
		}
		if err := r.reconcile(ctx, t, nil); err != nil {
			return err
		}
		resources := group.Config{Budget: r.budget, Tables: len(r.targets), TempDir: r.job.TempDir}
		comparison, err := doris.Compare(ctx, client, shape, resources)
		if err != nil {
			return err
		}
		t.sink, t.sequence = comparison, sink.NewSequence(comparison, r.budget)
	}
	return nil
}

func (t *target) verify(ctx context.Context, limit int) (TableVerification, error) {
	findings, err := t.sink.(*doris.Comparison).Finish(ctx, limit)
	v := TableVerification{
		Table: t.config.Table, Scope: t.config.Overwrite, TableRows: findings.TableRows,
		Keys: findings.Keys, Missing: findings.Missing, Extra: findings.Extra, Different: findings.Different,
	}
	for _, d := range findings.Differences {
		v.Differences = append(v.Differences, Difference(d))
	}
	slices.SortStableFunc(v.Differences, func(a, b Difference) int { return strings.Compare(a.Key, b.Key) })
	if err == nil && v.Keys == 0 {
		err = fmt.Errorf("there is nothing to compare: neither the source nor %s has a row in the scope", v.Table)
	}
	return v, err
}
