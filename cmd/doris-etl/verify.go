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

const scopeHelp = "only these `rows`: a date, FROM..TO, or names of partitions (default: all)"

func newVerifyCommand() *cobra.Command {
	var target configs.Target
	cmd := newJobCommand(&target)
	cmd.Use, cmd.Short = "verify INPUT... --table DB.TABLE --mysql HOST:PORT", "Compare a Doris table with its source, key by key"
	cmd.Long = cmd.Short + `.

It computes the rows that load would, from all of the input, and compares members,
estimates and sums with the table's. It changes nothing, and exits with 1 if they differ.

` + jobHelp
	cmd.Example = `  doris-etl verify events/ --columns 'dt, page, users=to_bitmap(user_id)' --table dw.page_uv --mysql fe:9030
  doris-etl verify uv.parquet --table dw.page_uv --scope 2026-03-01..2026-03-07 --mysql fe:9030`
	cmd.Flags().StringVar(&target.Table, "table", "", "the `database.table` to compare with")
	cmd.Flags().StringVar(&target.Overwrite, "scope", "", scopeHelp)
	limit := cmd.Flags().Uint32("limit", 20, "list at most so many `differences`")
	configs.AddStateFlags(cmd.Flags())
	addReadingFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := jobOf(cmd, args, target)
		if err != nil {
			return err
		}
		if target.Table == "" {
			return configs.Invalid(errors.New("verify needs --table DATABASE.TABLE"))
		}
		limitHeap(job)
		bar := startProgressBar()
		verification, err := loaders.Verify(cmd.Context(), job, int(*limit), loaders.WithProgress(bar.progress))
		bar.stop()
		return errors.Join(err, report(cmd, verification, printVerification))
	}
	return cmd
}

// addReadingFlags defines all the flags that reach Doris, so that a load's can stay as
// they are, but shows only those that reading uses.
func addReadingFlags(cmd *cobra.Command) {
	configs.AddDorisFlags(cmd.Flags())
	for _, name := range []string{"http", "via", "backends", "address-map", "redirect-policy", "compression", "batch-size"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// jobOf returns the job that a command line describes.
func jobOf(cmd *cobra.Command, inputs []string, target configs.Target) (*configs.Job, error) {
	job, err := configs.FromFlags(cmd.Flags())
	if err == nil {
		job.Source.Paths, job.Targets = inputs, []configs.Target{target}
	}
	return job, err
}

// report writes a command's result, if it has one, to standard output.
func report[T any](cmd *cobra.Command, result *T, inWords func(io.Writer, *T)) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); result != nil && asJSON {
		return printJSON(cmd.OutOrStdout(), result)
	}
	if result != nil {
		inWords(cmd.OutOrStdout(), result)
	}
	return nil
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
