package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
)

func newBuildCommand() *cobra.Command {
	var target configs.Target
	cmd := &cobra.Command{
		Use:   "build INPUT... [--columns LIST] [-o FILE]",
		Short: "Group files into bitmaps and HLLs, and write or show the result",
		Long:  jobHelp,
		Example: `  doris-etl build events/ --columns 'dt, page, users=to_bitmap(user_id), pv=count(*)' -o uv.parquet
  doris-etl build uv.parquet --columns 'dt, uv=bitmap_count(bitmap_union(users))'`,
		Args: inputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if wantsJSON(cmd) && target.Output == "" {
				return configs.Invalid(errors.New("--json needs -o, or the rows and the summary would share standard output"))
			}
			return runJob(cmd, args, target)
		},
	}
	cmd.Flags().StringVarP(&target.Output, "output", "o", "", outputHelp+orTable)
	addJobFlags(cmd, &target)
	hideFlags(cmd, "removed-once-loaded")
	configs.AddStateFlags(cmd.Flags())
	addJSONFlag(cmd, "the summary")
	return cmd
}
