package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

func newLoadCommand() *cobra.Command {
	var target configs.Target
	cmd := &cobra.Command{
		Use:   "load INPUT... --table DB.TABLE (--http URL | --mysql HOST:PORT)",
		Short: "Group files into bitmaps and HLLs, and load each file once into a Doris table",
		Long:  jobHelp,
		Example: `  export DORIS_PASSWORD=...
  doris-etl load events/ --columns 'dt, page, users=to_bitmap(user_id)' \
      --table dw.page_uv --create-table --http http://fe:8030 --mysql fe:9030 --user etl
  doris-etl load events/2026-03-02.parquet --columns 'dt, page, users=to_bitmap(user_id)' \
      --table dw.page_uv --overwrite 2026-03-02 --mysql fe:9030 --user etl`,
		Args: inputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if target.Table == "" {
				return configs.Invalid(errors.New("load needs --table DATABASE.TABLE"))
			}
			return runJob(cmd, args, target)
		},
	}
	addLoadFlags(cmd, &target)
	addJSONFlag(cmd, "the summary")
	return cmd
}

func addLoadFlags(cmd *cobra.Command, target *configs.Target) {
	flags := cmd.Flags()
	flags.StringVar(&target.Table, "table", "", "the `database.table` to load")
	flags.StringVar(&target.Overwrite, "overwrite", "", "the `scope` to replace: a date, FROM..TO, names of partitions, or all (default: append)")
	flags.BoolVar(&target.CreateTable, "create-table", false, "make the table if it is missing")
	flags.BoolVar(&target.Reload, "reload", false, "load the files even if the table already has them")
	configs.AddNameFlag(flags)
	addJobFlags(cmd, target)
	configs.AddStateFlags(flags)
	configs.AddDorisFlags(flags)
}

func printLoad(w io.Writer, t loaders.TargetSummary, unit string) {
	table := printable.String(t.Table)
	if t.Created {
		fmt.Fprintf(w, "Created %s.\n", table)
	}
	if t.FinishedRun > 0 {
		fmt.Fprintf(w, "Finished run %d, which had been left open.\n", t.FinishedRun)
	}
	if t.KnownFiles > 0 && t.FinishedRun == 0 {
		fmt.Fprintf(w, "Skipped %s that %s already has (--reload loads them again).\n", counted(int64(t.KnownFiles), "file"), table)
	}
	if t.AlreadyLoaded > 0 {
		fmt.Fprintf(w, "Skipped %s that an earlier attempt had loaded.\n", counted(t.AlreadyLoaded, unit))
	}
	rows := fmt.Sprintf("%s (%s)", counted(t.Rows, unit), size(t.Bytes))
	switch via := map[string]string{"stream": "Stream Load", "mysql": "the MySQL protocol"}[t.Via]; {
	case via == "":
		fmt.Fprintf(w, "Nothing new for %s.\n", table)
	case len(t.Replaced) > 0:
		fmt.Fprintf(w, "Replaced %s (%s) of %s with %s by %s.\n", printable.String(t.Overwrite), counted(int64(len(t.Replaced)), "partition"), table, rows, via)
	case t.Overwrite != "":
		fmt.Fprintf(w, "Replaced all of %s with %s by %s.\n", table, rows, via)
	default:
		fmt.Fprintf(w, "Loaded %s into %s by %s.\n", rows, table, via)
	}
}
