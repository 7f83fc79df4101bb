package main

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

const jobHelp = inputHelp + `

--columns is a list of "name" and "name=expression". If it holds an aggregate, the
other columns are the keys. Without it, every column passes through. --where is a
condition on the input's columns. Both are written in Doris's SQL, with:

  build     to_bitmap bitmap_agg bitmap_hash bitmap_hash64 hll_hash count sum min max
  merge     bitmap_union bitmap_intersect hll_union
  on those  bitmap_count hll_cardinality bitmap_and bitmap_or bitmap_xor
            bitmap_and_not bitmap_contains bitmap_to_string bitmap_to_base64
            bitmap_from_base64 hll_to_base64 hll_from_base64
  ids       id_range dict_id numbered_by
  convert   bitmap_from_roaring bitmap_from_roaring64 bitmap_from_clickhouse
            bitmap_to_roaring bitmap_to_roaring64 bitmap_to_clickhouse
  operators + - * / % DIV = != < <= > >= <=> AND OR NOT IN BETWEEN LIKE IS NULL
  choices   if CASE coalesce ifnull nullif cast try_cast
  times     to_date date_trunc date_format from_unixtime
  text      concat lower upper trim substring
  lists     explode`

// newJobCommand returns a command that runs a job with one target.
func newJobCommand(target *configs.Target) *cobra.Command {
	cmd := &cobra.Command{DisableFlagsInUseLine: true}
	asJSON := cmd.Flags().Bool("json", false, "print the summary as one JSON object on standard output")
	cmd.Flags().StringVar(&target.Columns, "columns", "", "the `list` of columns to compute (default: all, as they are)")
	cmd.Flags().IntVar(&target.IDRange, "id-range", 0, "split each group by ranges of so many `ids`, for Doris's orthogonal_bitmap_* functions")
	configs.AddFlags(cmd.Flags())
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return errors.New("name at least one input file or folder")
		case cmd.Flags().Changed("columns") && strings.TrimSpace(target.Columns) == "":
			return errors.New("--columns is empty; leave it out to pass every column through")
		case cmd.Flags().Changed("where") && cmd.Flag("where").Value.String() == "":
			return errors.New("--where is empty; leave it out to use every row")
		case *asJSON && target.Output == "" && cmd.Name() == "build":
			return errors.New("--json needs -o, or the rows and the summary would share standard output")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := configs.FromFlags(cmd.Flags())
		if err != nil {
			return err
		}
		job.Source.Paths, job.Targets = args, []configs.Target{*target}
		limitHeap(job)
		bar := startProgressBar()
		summary, err := loaders.Run(cmd.Context(), job, loaders.WithProgress(bar.progress), loaders.WithStdout(bar.before(cmd.OutOrStdout())))
		if bar.stop(); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), summary)
		}
		printSummary(cmd.ErrOrStderr(), summary)
		return nil
	}
	return cmd
}

// limitHeap keeps garbage from piling up beyond the job's budget, and the
// collector and the sinks to the job's cores.
func limitHeap(job *configs.Job) {
	const runtimeAndReaders = 48 << 20
	debug.SetMemoryLimit(min(int64(job.Budget())+runtimeAndReaders, debug.SetMemoryLimit(-1)))
	if 0 < job.Workers && job.Workers < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(job.Workers)
	}
}
