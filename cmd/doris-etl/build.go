package main

import (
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
	return cmd
}
