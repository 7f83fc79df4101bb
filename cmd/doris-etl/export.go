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
		Short: "Write a Doris table or a query's result, sketches included, to a file that load takes back",
		Example: `  doris-etl export --table dw.page_uv --scope 2026-03-01 --mysql fe:9030 -o uv.parquet
  doris-etl export --query 'SELECT page, bitmap_union(users) AS users FROM dw.page_uv GROUP BY page' --mysql fe:9030 -o pages.parquet`,
		Args:                  cobra.NoArgs,
		DisableFlagsInUseLine: true,
	}
	var extract loaders.Extract
	asJSON := cmd.Flags().Bool("json", false, "print the summary as one JSON object on standard output")
	cmd.Flags().StringVar(&extract.Table, "table", "", "the `database.table` to read")
	cmd.Flags().StringVar(&extract.Scope, "scope", "", scopeHelp)
	cmd.Flags().StringVar(&extract.Query, "query", "", "a `statement` to read the result of, in place of a table")
	cmd.Flags().StringVarP(&extract.Output, "output", "o", "", "the .parquet, .csv or .jsonl `file` to write")
	addReadingFlags(cmd)
	configs.AddS3Flags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		job, err := configs.FromFlags(cmd.Flags())
		if err != nil {
			return err
		}
		s, err := loaders.Export(cmd.Context(), job, extract)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), s)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s (%s) to %s in %.2f s.\n", counted(s.Rows, "row"), size(s.Bytes), printable.String(s.Output), s.Seconds)
		return nil
	}
	return cmd
}
