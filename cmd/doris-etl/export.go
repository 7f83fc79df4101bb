package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export (--table DB.TABLE | --query SQL) --mysql HOST:PORT -o FILE",
		Short: "Write a Doris table or a query's result to a file that load takes back",
		Example: `  doris-etl export --table dw.page_uv --scope 2026-03-02 --mysql fe:9030 -o day.parquet
  doris-etl export --query 'SELECT page, bitmap_union(users) AS users FROM dw.page_uv GROUP BY page' \
      --mysql fe:9030 -o pages.parquet`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var extract loaders.Extract
	cmd.Flags().StringVar(&extract.Table, "table", "", "the `database.table` to read")
	cmd.Flags().StringVar(&extract.Scope, "scope", "", scopeHelp)
	cmd.Flags().StringVar(&extract.Query, "query", "", "the `statement` whose result to read, in place of a table")
	cmd.Flags().StringVarP(&extract.Output, "output", "o", "", outputHelp)
	addReadingFlags(cmd)
	configs.AddS3Flags(cmd.Flags())
	addJSONFlag(cmd, "the summary")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		job, err := configs.FromFlags(cmd.Flags())
		if err != nil {
			return err
		}
		s, err := loaders.Export(cmd.Context(), job, extract)
		switch {
		case err != nil:
			return err
		case wantsJSON(cmd):
			return printJSON(cmd.OutOrStdout(), s)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s (%s) to %s in %.2f s.\n", counted(s.Rows, "row"), size(s.Bytes), printable.String(s.Output), s.Seconds)
		return nil
	}
	return cmd
}
