package main

import (
	"errors"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

// udfMemory is the default budget of a script, of which a machine runs one for each task.
const udfMemory configs.Size = 1 << 30

func newUDFCommand() *cobra.Command {
	var input string
	var target configs.Target
	cmd := &cobra.Command{
		Use:   "udf --input DECLARATIONS [--columns LIST]",
		Short: "Build and merge bitmaps and HLLs as a TRANSFORM script of Spark SQL or Hive",
		Long: `Rows come on standard input and leave on standard output, a line each, with tabs
between the fields and \N for NULL. --input names the fields and their types:

  string bigint int smallint tinyint boolean float double decimal(P,S) date timestamp
  bitmap hll   a Doris value in base64 or hex
  binary hex   any bytes, in base64 or in hex

Sketches and bytes leave in base64. --columns and --where are those of build, without dict_id.`,
		Example: `  printf '/home\t1\n/home\t7\n' |
      doris-etl udf --input 'page string, user_id bigint' --columns 'page, users=to_bitmap(user_id)' |
      doris-etl udf --input 'page string, users bitmap' --columns 'page, uv=bitmap_count(bitmap_union(users))'`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.StringVar(&input, "input", "", "the `declarations` of a row's fields, such as 'page string, user_id bigint'")
	flags.StringVar(&target.Columns, "columns", "", columnsHelp)
	borrowFlags(cmd, "where", "timezone", "skip-bad-ids", "memory", "workers", "temp-dir")
	flags.Lookup("memory").Usage = "the `size` of the memory budget, such as 512MiB (default: 1GiB)"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if input == "" {
			return configs.Invalid(errors.New("udf needs --input, such as 'page string, user_id bigint'"))
		}
		job, err := configs.FromFlags(flags)
		if err != nil {
			return err
		}
		if job.Targets = []configs.Target{target}; job.Memory == 0 {
			job.Memory = min(job.Budget(), udfMemory)
		}
		limitHeap(job)
		signal.Reset() // there is nothing to undo, and a read from the pipe cannot be broken off
		widenPipe(os.Stdin)
		summary, err := loaders.Transform(cmd.Context(), job, input, os.Stdin, loaders.WithStdout(cmd.OutOrStdout()))
		if err == nil && len(summary.SkippedIDs) > 0 {
			printTarget(cmd.ErrOrStderr(), summary)
		}
		return err
	}
	return cmd
}
