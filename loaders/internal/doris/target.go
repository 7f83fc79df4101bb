package doris

import (
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
)

// Target says what goes where.
type Target struct {
	Table   connector.TableName
	Columns []Column
	// Sources, if there are any, are the columns' expressions as the user wrote them.
	Sources []string
	// Grouped says that the job aggregates, so that each key comes once.
	Grouped bool
	// Overwrite says that the rows replace others, so that no later run has to merge with them.
	Overwrite bool
	// Scope is what they replace, as the user wrote it.
	Scope string
}

// Column is a column of the job's rows.
type Column struct {
	Name  string
	Type  column.Type
	Merge Merge
}

// Merge says how a column's value combines with that of another run.
type Merge string

// The ways to merge. Those of aggregates have Doris's names.
const (
	Plain       Merge = ""         // a key, or a column of a job that does not group
	Finished    Merge = "finished" // cannot be combined, such as a bitmap's count
	BitmapUnion Merge = "BITMAP_UNION"
	HLLUnion    Merge = "HLL_UNION"
	Sum         Merge = "SUM" // counts too
	Min         Merge = "MIN"
	Max         Merge = "MAX"
)
