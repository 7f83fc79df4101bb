package configs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// Target is one result of a job. It goes to a file, to a table in Doris or, with
// neither, to a table for people to read.
type Target struct {
	// Name tells a job's targets apart that load the same table. It may be empty.
	Name string `mapstructure:"name"`
	// Columns is a list in the column language. If it is empty, every column of
	// the input passes through.
	Columns string `mapstructure:"columns"`
	// Where keeps only the rows for which this condition holds.
	Where string `mapstructure:"where"`
	// IDRange, unless it is zero, splits each group by ranges of so many ids, for
	// Doris's orthogonal_bitmap_* functions. The range's number becomes one more key.
	IDRange int `mapstructure:"id_range"`
	// Output is a file that ends in .parquet, .csv or .jsonl.
	Output string `mapstructure:"output"`
	// Table is a table in Doris, as database.table.
	Table string `mapstructure:"table"`
	// Overwrite replaces a part of the table in place of appending to it: a date,
	// FROM..TO, names of partitions, or "all".
	Overwrite string `mapstructure:"overwrite"`
	// CreateTable makes the table if it is missing.
	CreateTable bool `mapstructure:"create_table"`
	// Reload loads files again that the table already has from this target.
	Reload bool `mapstructure:"reload"`
}

// AllColumns returns the Columns of a valid target, with the key that IDRange adds.
func (t Target) AllColumns() string {
	if t.IDRange == 0 {
		return t.Columns
	}
	columns, _ := expr.SplitByIDRange(t.Columns, t.IDRange)
	return columns
}

func (t *Target) validate() error {
	var faults []error
	if t.IDRange != 0 {
		_, err := expr.SplitByIDRange(t.Columns, t.IDRange)
		faults = append(faults, err)
	} else if t.Columns != "" {
		_, err := expr.Parse(t.Columns)
		faults = append(faults, err)
	}
	_, err := expr.ParseFilter(t.Where)
	faults = append(faults, err)
	if t.Table != "" {
		_, err := connector.ParseTableName(t.Table)
		faults = append(faults, err)
	} else if t.Overwrite != "" || t.CreateTable || t.Reload {
		faults = append(faults, errors.New("only a target with a table can overwrite, reload or create it"))
	}
	switch extension := strings.ToLower(filepath.Ext(t.Output)); {
	case t.Output == "":
	case t.Table != "":
		faults = append(faults, errors.New("a target has both an output and a table; make it two targets"))
	case !slices.Contains([]string{".parquet", ".csv", ".jsonl"}, extension):
		faults = append(faults, fmt.Errorf("the output %q must end in .parquet, .csv or .jsonl", t.Output))
	}
	return errors.Join(faults...)
}
