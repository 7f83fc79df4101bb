package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

const jobHelp = `Each INPUT is a Parquet or ORC file, a folder of them, or a quoted pattern such as
'logs/**/*.orc', on disk or as an s3:// URL; @FILE reads one INPUT from each line
of FILE. A folder named key=value gives its files a column.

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

// addJobFlags defines the flags of a job with one target.
func addJobFlags(cmd *cobra.Command, target *configs.Target) {
	cmd.Flags().StringVar(&target.Columns, "columns", "", columnsHelp)
	cmd.Flags().IntVar(&target.IDRange, "id-range", 0, "the `size` of the id ranges to split each group by, for Doris's orthogonal_bitmap_* functions")
	configs.AddFlags(cmd.Flags())
}

// inputs checks the arguments of a command that takes no job file.
func inputs(cmd *cobra.Command, args []string) error {
	if isJobFile(args) {
		return fmt.Errorf("%s reads Parquet and ORC; if %s is a job file, give it to run", cmd.Name(), args[0])
	}
	return takes(1, anyNumber, "at least one input file or folder")(cmd, args)
}

// jobOf returns the job that a command line describes, and fits the process to it.
func jobOf(cmd *cobra.Command, paths []string, target configs.Target) (*configs.Job, error) {
	job, err := configs.FromFlags(cmd.Flags())
	if err != nil {
		return nil, err
	}
	job.Source.Paths, job.Targets = paths, []configs.Target{target}
	limitHeap(job)
	return job, nil
}

func runJob(cmd *cobra.Command, paths []string, target configs.Target) error {
	job, err := jobOf(cmd, paths, target)
	if err != nil {
		return err
	}
	bar := startProgressBar()
	summary, err := loaders.Run(cmd.Context(), job, loaders.WithProgress(bar.progress), loaders.WithStdout(bar.before(stdout(cmd))))
	if bar.stop(); err != nil {
		return err
	}
	return report(cmd, cmd.ErrOrStderr(), summary, printSummary)
}

// stdout fails once the command is interrupted, so that Ctrl-C stops a long table.
func stdout(cmd *cobra.Command) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if err := context.Cause(cmd.Context()); err != nil {
			return 0, err
		}
		return cmd.OutOrStdout().Write(p)
	})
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
