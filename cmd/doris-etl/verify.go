package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

func newVerifyCommand() *cobra.Command {
	var target configs.Target
	cmd := &cobra.Command{
		Use:   "verify INPUT... --table DB.TABLE --mysql HOST:PORT",
		Short: "Compare a Doris table with its source, key by key",
		Long: `It computes the rows that load would, from all of the input, and compares members,
estimates and sums with the table's. It changes nothing, and exits with 1 if they differ.

` + jobHelp,
		Example: `  doris-etl verify events/ --columns 'dt, page, users=to_bitmap(user_id)' --table dw.page_uv --mysql fe:9030
  doris-etl verify events/ --columns 'dt, users=to_bitmap(user_id)' --table dw.page_uv --mysql fe:9030 \
      --scope 2026-03-02..2026-03-03`,
		Args: inputs,
	}
	cmd.Flags().StringVar(&target.Table, "table", "", "the `database.table` to compare with")
	cmd.Flags().StringVar(&target.Overwrite, "scope", "", scopeHelp)
	limit := cmd.Flags().Uint32("limit", 20, "the greatest `number` of differences to list")
	addJobFlags(cmd, &target)
	hideFlags(cmd, "removed-once-loaded")
	configs.AddStateFlags(cmd.Flags())
	addReadingFlags(cmd)
	addJSONFlag(cmd, "the result")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if target.Table == "" {
			return configs.Invalid(errors.New("verify needs --table DATABASE.TABLE"))
		}
		job, err := jobOf(cmd, args, target)
		if err != nil {
			return err
		}
		bar := startProgressBar()
		verification, err := loaders.Verify(cmd.Context(), job, int(*limit), loaders.WithProgress(bar.progress))
		bar.stop()
		return errors.Join(err, report(cmd, cmd.OutOrStdout(), verification, printVerification))
	}
	return cmd
}

func printVerification(w io.Writer, v *loaders.Verification) {
	fmt.Fprintf(w, "Read %s from %s (%s) in %.2f s.\n", counted(v.RowsRead, "row"), counted(int64(v.Files), "file"), size(v.InputBytes), v.Seconds)
	printInput(w, v.InputSummary)
	for _, t := range v.Tables {
		name := t.Table
		if t.Scope != "" {
			name += " (" + t.Scope + ")"
		}
		name, differing := printable.String(name), t.Missing+t.Extra+t.Different
		if differing == 0 {
			fmt.Fprintf(w, "%s matches the source in %s.\n", name, counted(t.Keys, "key"))
			continue
		}
		fmt.Fprintf(w, "%s differs in %s of %s: %s not in the table, %s not in the source, %s with other values.\n",
			name, humanize.Comma(differing), counted(t.Keys, "key"), humanize.Comma(t.Missing), humanize.Comma(t.Extra), humanize.Comma(t.Different))
		listed := map[string]bool{}
		for _, d := range t.Differences {
			listed[d.Key] = true
			fmt.Fprintf(w, "  %s: %s\n", printable.String(strings.TrimPrefix(strings.TrimSuffix(d.Key+": "+d.Column, ": "), ": ")), printable.String(d.Problem))
		}
		if rest := differing - int64(len(listed)); rest > 0 {
			fmt.Fprintf(w, "  and %s; --limit lists more\n", counted(rest, "other key"))
		}
	}
}
