package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// Key says whose run it is.
type Key struct {
	Job    string `json:"job,omitempty"`
	Target string `json:"target,omitempty"`
	// Period names the data date or hour that a scheduled run covers.
	Period string `json:"period,omitempty"`
}

// SameTarget reports whether two keys differ at most in their periods.
func (k Key) SameTarget(other Key) bool { return k.Job == other.Job && k.Target == other.Target }

// State is how far a run has got.
type State string

// The states of a run. Only a table's last run can be in one of the first three.
const (
	Open      State = "open"      // begun, and perhaps partly loaded
	InDoubt   State = "in doubt"  // Doris has forgotten what became of the pending batch
	Replacing State = "replacing" // an overwrite is staged and verified, and may be swapped in
	Done      State = "done"
	Undone    State = "undone"    // it ended with none of its rows in the table
	Abandoned State = "abandoned" // given up by the operator, with some of its rows in the table
)

// Ended reports whether nothing more will happen to a run.
func (s State) Ended() bool { return s == Done || s == Undone || s == Abandoned }

// Run is one load of some files into a table. Every step of the ledger holds
// the whole of it, so the last step of a run is all there is to read.
type Run struct {
	// Number counts a table's runs from one.
	Number int64 `json:"run"`
	Key
	State   State     `json:"state"`
	Error   string    `json:"error,omitempty"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`

	Definition Definition `json:"definition"`
	// Pattern is the definition with the period taken out, if it holds the period.
	Pattern *Definition `json:"pattern,omitempty"`
	// Overwrite is the scope that the run replaces, and Whole says that this is all of the table.
	Overwrite string `json:"overwrite,omitempty"`
	Whole     bool   `json:"whole,omitempty"`
	Reload    bool   `json:"reload,omitempty"`
	// Emptied says that the rows of all earlier runs were seen to be gone.
	Emptied bool `json:"emptied,omitempty"`

	// Files counts the run's files, and Under starts all their paths.
	Files int    `json:"files"`
	Under string `json:"under,omitempty"`

	// Label and Generation start the labels of the run's batches. Via and
	// BatchBytes decide which rows each of them has.
	Label      string `json:"label"`
	Generation int    `json:"generation,omitempty"`
	Via        string `json:"via"`
	BatchBytes int64  `json:"batch_bytes"`

	// Loaded is what is certainly in the table, and Pending the next batch, if it may be.
	Loaded  Progress `json:"loaded,omitzero"`
	Pending *Pending `json:"pending,omitempty"`
	// Partitions are those that got the run's rows, as it left them.
	Partitions Partitions `json:"partitions,omitempty"`
	// Numberings has, by name in lower case, its sketch columns and those that hold a dictionary's ids.
	Numberings map[string]column.Numbering `json:"numberings,omitempty"`

	files extent
}

// Progress is a run's first so many batches.
type Progress struct {
	Batches int   `json:"batches"`
	Rows    int64 `json:"rows"`
	// Digest is a hash of their bytes, by which a rerun knows that it has made the same rows.
	Digest uint64 `json:"digest,string"`
}

// Pending is a batch that may be committed.
type Pending struct {
	// Progress is the run's, once the batch is in.
	Progress
	Last bool `json:"last,omitempty"`
	// Transaction holds the batch precommitted. It is zero for a load in one phase.
	Transaction int64 `json:"transaction,omitempty"`
	// Lease is for how long after this step its process could still get an INSERT to Doris.
	Lease time.Duration `json:"lease_ns,omitempty"`
	// Witness is a label that finished before the batch was first sent. Doris
	// forgets the oldest first: while it knows this one, it knows the batch's.
	Witness string `json:"witness,omitempty"`
	// Inherited says that a load which the ledger does not know had committed under
	// its label. The label then tells nothing: the table may have been emptied since.
	Inherited bool `json:"inherited,omitempty"`
}

// Partitions are some of a table's, by name.
type Partitions map[string]Partition

// Partition has a new ID when it is truncated or replaced, and a new Version
// with each load.
type Partition struct {
	ID      int64 `json:"id"`
	Version int64 `json:"version"`
}

// Definition is all that decides which rows come of a file. It is kept as the
// user wrote it, so that each release can compare by its own rules.
type Definition struct {
	Columns string `json:"columns,omitempty"`
	// Where holds conditions that must all be true.
	Where         []string `json:"where,omitempty"`
	Timezone      string   `json:"timezone,omitempty"`
	ColumnNames   []string `json:"column_names,omitempty"`
	MissingAsNull bool     `json:"missing_as_null,omitempty"`
}

// difference names a part in which two definitions differ by more than spacing
// and case, if there is one. MissingAsNull is none: it changes no row of a file
// that could be loaded without it.
func (d Definition) difference(other Definition) string {
	switch {
	case d.Columns != other.Columns && canonicalColumns(d.Columns) != canonicalColumns(other.Columns):
		return "other columns"
	case !d.sameFilter(other):
		return "another filter"
	case d.Timezone != other.Timezone:
		return "another time zone"
	case !slices.Equal(d.ColumnNames, other.ColumnNames):
		return "other column names"
	}
	return ""
}

// Same reports whether two definitions give the same rows.
func (d Definition) Same(other Definition) bool { return d.difference(other) == "" }

func (d Definition) sameFilter(other Definition) bool {
	return slices.Equal(d.Where, other.Where) || canonicalFilter(d.Where) == canonicalFilter(other.Where)
}

func canonicalColumns(text string) string {
	columns, err := expr.Parse(text)
	if err != nil {
		return text
	}
	return columns.Canonical()
}

func canonicalFilter(conditions []string) string {
	filter, err := expr.ParseFilter(conditions...)
	if err != nil {
		return strings.Join(conditions, "\n")
	}
	return filter.Canonical()
}

// pattern returns the run's definition apart from its period.
func (r *Run) pattern() Definition {
	if r.Pattern != nil {
		return *r.Pattern
	}
	return r.Definition
}

// landed reports whether the run has ended with rows in the table, or had none to load.
func (r *Run) landed() bool { return r.State == Done || r.State == Abandoned }
