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
	cmd := newJobCommand(&target)
	cmd.Use, cmd.Short = "load INPUT... --table DB.TABLE (--http URL | --mysql HOST:PORT)", "Group files into bitmaps and HLLs, and append them to a Doris table"
	cmd.Long = cmd.Short + ".\n\n" + jobHelp
	cmd.Example = `  export DORIS_PASSWORD=...
  doris-etl load events/ --columns 'dt, page, users=to_bitmap(user_id)' --table dw.page_uv --http http://fe:8030 --user etl
  doris-etl load uv.parquet --table dw.page_uv --mysql fe:9030`
	cmd.Flags().StringVar(&target.Table, "table", "", "the `database.table` to append to")
	cmd.Flags().BoolVar(&target.Reload, "reload", false, "load the rows even if the same job has loaded them before")
	configs.AddDorisFlags(cmd.Flags())
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if target.Table == "" {
			return configs.Invalid(errors.New("load needs --table DATABASE.TABLE"))
		}
		return nil
	}
	return cmd
}

func printLoad(w io.Writer, t loaders.TargetSummary, unit string) {
	if t.AlreadyLoaded > 0 {
		fmt.Fprintf(w, "Skipped %s that this job had already loaded (--reload loads them again).\n", counted(t.AlreadyLoaded, unit))
	}
	via := map[string]string{"stream": "Stream Load", "mysql": "the MySQL protocol"}[t.Via]
	fmt.Fprintf(w, "Loaded %s (%s) into %s by %s.\n", counted(t.Rows, unit), size(t.Bytes), printable.String(t.Table), via)
}
