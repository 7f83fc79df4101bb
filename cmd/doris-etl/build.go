package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
)

func newBuildCommand() *cobra.Command {
	var target configs.Target
	cmd := newJobCommand(&target)
	cmd.Use, cmd.Short = "build INPUT... [--columns LIST] [-o FILE]", "Group files into bitmaps and HLLs, and write or show the result"
	cmd.Long = cmd.Short + ".\n\n" + jobHelp
	cmd.Example = `  doris-etl build events/ --columns 'dt, page, users=to_bitmap(user_id), pv=count(*)' -o uv.parquet
  doris-etl build uv.parquet --columns 'dt, uv=bitmap_count(bitmap_union(users))'`
	cmd.Flags().StringVarP(&target.Output, "output", "o", "", "the .parquet, .csv or .jsonl `file` to write (default: show a table)")
	configs.AddStateFlags(cmd.Flags())
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("output") && target.Output == "" {
			return configs.Invalid(errors.New("-o is empty; leave it out to show a table"))
		}
		cmd.SetOut(until(cmd.Context(), cmd.OutOrStdout()))
		return nil
	}
	return cmd
}

// until returns a writer to w that fails once ctx is done, so that Ctrl-C stops a long table.
func until(ctx context.Context, w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if err := context.Cause(ctx); err != nil {
			return 0, err
		}
		return w.Write(p)
	})
}
