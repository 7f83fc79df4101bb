package configs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Source is a job's input.
type Source struct {
	// Paths are Parquet or ORC files, folders of them, or patterns, on disk or as
	// s3:// URLs. A path after "@" is a file that lists more of them, one a line.
	Paths []string `mapstructure:"paths"`
	// WaitFor is a marker without which a job file's run reads nothing: a name, such
	// as _SUCCESS, in each input folder, or else a path.
	WaitFor string `mapstructure:"wait_for"`
	// ColumnNames are the names, in order, of the columns that a file calls _col0,
	// _col1 and so on.
	ColumnNames []string `mapstructure:"column_names"`
	// MissingAsNull reads a column as NULL from the files that lack it, in place of failing.
	MissingAsNull bool `mapstructure:"missing_as_null"`
	// RemovedOnceLoaded says that the input's files are removed once loaded, so a
	// folder may lose loaded files and gain new ones.
	RemovedOnceLoaded bool `mapstructure:"removed_once_loaded"`
}

func addSourceFlags(flags *pflag.FlagSet) {
	flags.StringSlice("column-names", nil, "the `names`, in order, of the columns that Hive's files call _col0, _col1 and so on")
	flags.Bool("missing-as-null", false, "read a column as NULL from the files that lack it, in place of failing")
	flags.Bool("removed-once-loaded", false, "allow a folder to lose loaded files and gain new ones, as when they are removed once loaded")
	fills(flags, "source.", "column-names", "missing-as-null", "removed-once-loaded")
	AddS3Flags(flags)
}

func (s *Source) validate() error {
	switch {
	case len(s.Paths) == 0:
		return errors.New("the job has no input")
	case slices.Contains(s.Paths, ""):
		return errors.New("an input path is empty")
	}
	named := map[string]bool{}
	for _, name := range s.ColumnNames {
		folded := strings.ToLower(strings.TrimSpace(name))
		if folded == "" || named[folded] {
			return fmt.Errorf("the column names hold %q, which is empty or there twice", name)
		}
		named[folded] = true
	}
	return nil
}
