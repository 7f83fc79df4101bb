// Package shard is what the processes of a sharded job leave for each other in their
// work folder: one plan, and a piece from each shard and each merge for each target.
//
//	plan.json
//	private/               a copy of the dictionaries, if the job calls dict_id
//	target-1/shard-00000   the shard's groups, unfinished, in a section for each merge;
//	                       or its rows, if they pass through
//	target-1/merge-00000   the finished groups of some partitions of the key hash
//
// Every file appears whole or not at all, and what a piece holds depends on the plan
// alone. So processes need no lock, and it does not matter which of two twins wins.
package shard

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// formatVersion covers the plan, the pieces, their frames and the aggregates' states.
const formatVersion = 1

// Limits on a plan.
const (
	MaxShards    = 100_000
	MaxMerges    = group.Partitions
	maxPlanBytes = 1 << 30
)

// Plan is a job whose input is frozen and divided.
type Plan struct {
	// ID is a hash of the rest. Each piece names the plan that it belongs to.
	ID string `json:"-"`

	Job Job `json:"job"`
	// Period and Pattern are for the ledgers.
	Period  string `json:"period,omitempty"`
	Pattern *Job   `json:"pattern,omitempty"`

	Input source.Frozen `json:"input"`
	// Contents tells, for each file of the input, whether it is still the same.
	Contents []Content `json:"contents"`
	Targets  []Target  `json:"targets"`

	// State names the files that shards need of a state folder.
	State []string `json:"state,omitempty"`

	// Shards are runs of the input's groups, in order. Some may be empty.
	Shards [][]source.Group `json:"shards"`
	Merges int              `json:"merges"`
	// Summary is what the planner has to say of the input.
	Summary json.RawMessage `json:"summary"`
}

// Job is what all processes of a job must agree on. It leaves out what is a machine's own,
// and how to reach Doris, so it holds no password.
type Job struct {
	Name       string           `json:"name,omitempty"`
	Source     configs.Source   `json:"source"`
	Targets    []configs.Target `json:"targets"`
	Where      string           `json:"where,omitempty"`
	Timezone   string           `json:"timezone,omitempty"`
	SkipBadIDs bool             `json:"skip_bad_ids,omitempty"`
}

// JobOf returns that part of a job.
func JobOf(j *configs.Job) *Job {
	return &Job{j.Name, j.Source, slices.Clone(j.Targets), j.Where, j.Timezone, j.SkipBadIDs}
}

// With returns the job with the rest of its settings taken from another.
func (j *Job) With(local configs.Job) *configs.Job {
	local.Name, local.Source, local.Targets = j.Name, j.Source, slices.Clone(j.Targets)
	local.Where, local.Timezone, local.SkipBadIDs = j.Where, j.Timezone, j.SkipBadIDs
	return &local
}

// Content identifies a file's bytes, as a ledger does.
type Content struct {
	Size        int64  `json:"size"`
	Stamp       uint64 `json:"stamp,string"`
	Fingerprint uint64 `json:"fingerprint,string"`
}

// Target is what the plan has settled for one of the job's.
type Target struct {
	// Files are the indexes of those that it is fed. A table that has them all gets none.
	Files   []int `json:"files"`
	Grouped bool  `json:"grouped"`
	// KnownFiles counts those that its table already had, and LastRun is that table's then.
	KnownFiles int   `json:"known_files,omitempty"`
	LastRun    int64 `json:"last_run,omitempty"`
	// Marks has, by name, the step of each dictionary that has all its ids.
	Marks map[string]string `json:"marks,omitempty"`
	// RuledOut counts its rows that statistics have filtered.
	RuledOut int64 `json:"ruled_out,omitempty"`
}

// Divide cuts groups into so many runs, whose rows are as near to equal as whole groups allow.
func Divide(groups []source.Group, shards int) [][]source.Group {
	var total, before float64
	for _, g := range groups {
		total += float64(g.Rows)
	}
	runs := make([][]source.Group, shards)
	for _, g := range groups {
		middle := min(int((before+float64(g.Rows)/2)/total*float64(shards)), shards-1)
		runs[middle] = append(runs[middle], g)
		before += float64(g.Rows)
	}
	return runs
}

// MergeOf returns the merge that finishes a partition. Each has a run of them.
func (p *Plan) MergeOf(partition int) int { return partition * p.Merges / group.Partitions }

// Folder is a work folder.
type Folder struct {
	Store *storage.Store
	Path  string
}

// envelope is a plan as it is stored.
type envelope struct {
	Version int             `json:"version"`
	Release string          `json:"release"`
	ID      string          `json:"id"`
	Plan    json.RawMessage `json:"plan"`
}

func (e *envelope) hash() string {
	sum := sha256.Sum256(slices.Concat([]byte(e.Release), e.Plan))
	return hex.EncodeToString(sum[:12])
}

// release tells builds apart, since two of them may not compute the same values.
func release() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

func (f Folder) planPath() string { return storage.Join(f.Path, "plan.json") }

// WritePlan gives a plan its id and stores it, in place of any other.
func (f Folder) WritePlan(ctx context.Context, p *Plan) (err error) {
	e := envelope{Version: formatVersion, Release: release()}
	if e.Plan, err = json.Marshal(p); err != nil {
		return err
	}
	if bytes.Contains(bytes.ReplaceAll(e.Plan, []byte(`\\`), nil), []byte(`\ufffd`)) { // as JSON writes such a byte
		return errors.New("a path, a column's name or an expression is not UTF-8, so a plan cannot hold it")
	}
	e.ID = e.hash()
	text, err := json.Marshal(e)
	if err != nil {
		return err
	} else if len(text) > maxPlanBytes {
		return errors.New("the plan is larger than the limit of 1 GiB; divide the input between jobs")
	}
	p.ID = e.ID
	return f.put(ctx, f.planPath(), bytes.NewReader(text))
}

// ReadPlan returns the folder's plan.
func (f Folder) ReadPlan(ctx context.Context) (*Plan, error) {
	text, err := f.Store.ReadFile(ctx, f.planPath(), maxPlanBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; every machine must see the folder in which doris-etl shard plan has put it", err)
	} else if err != nil {
		return nil, err
	}
	p, err := parsePlan(text)
	return p, storage.Describe(f.planPath(), err)
}

func parsePlan(text []byte) (*Plan, error) {
	var e envelope
	switch err := json.Unmarshal(text, &e); {
	case err != nil:
		return nil, fmt.Errorf("not a plan: %w", err)
	case e.Version != formatVersion || e.Release != release():
		return nil, fmt.Errorf("it was made by doris-etl %q in format %d, and this is %q with format %d; use one build for all steps",
			e.Release, e.Version, release(), formatVersion)
	}
	p := &Plan{ID: e.ID}
	if e.ID != e.hash() || json.Unmarshal(e.Plan, p) != nil || !p.isSound() {
		return nil, errors.New("it was edited or is damaged; plan the job again")
	}
	return p, nil
}

func (p *Plan) isSound() bool {
	isStray := func(file int) bool { return file < 0 || file >= len(p.Input.Files) }
	return len(p.Shards) > 0 && 0 < p.Merges && p.Merges <= MaxMerges &&
		len(p.Contents) == len(p.Input.Files) && len(p.Targets) == len(p.Job.Targets) &&
		!slices.ContainsFunc(p.Input.Columns, func(f column.Field) bool { return len(f.Path) == 0 || f.Type.Kind > column.HLL }) &&
		!slices.ContainsFunc(p.State, func(name string) bool { return !filepath.IsLocal(name) }) &&
		!slices.ContainsFunc(p.Targets, func(t Target) bool { return slices.ContainsFunc(t.Files, isStray) }) &&
		!slices.ContainsFunc(slices.Concat(p.Shards...), func(g source.Group) bool { return isStray(g.File) })
}
