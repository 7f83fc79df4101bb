package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

const shownFiles = 20

func newPlanCommand() *cobra.Command {
	var target configs.Target
	cmd := &cobra.Command{
		Use:   "plan (INPUT... [the flags of load or build] | JOB_FILE [--date DATE])",
		Short: "Show what a job would do, predict its sizes, and change nothing",
		Long: `It lists the files, checks the table against the job and, if the table is missing or
Doris has no address, prints the DDL that --create-table runs. From a sample, it
predicts the groups, their bytes and the memory, and gives advice. It fails if the job
would be refused, or would fail on the sample.

` + jobHelp,
		Example: `  doris-etl plan events/ --columns 'dt, page, users=to_bitmap(user_id)' --table dw.page_uv
  doris-etl plan events/ --columns 'dt, page, users=to_bitmap(user_id)' --table dw.page_uv --mysql fe:9030
  doris-etl plan daily_uv.yaml --date 2026-03-01`,
		Args: inputsOrJobFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			if isJobFile(args) {
				return planJobFile(cmd, args[0])
			}
			job, err := jobOf(cmd, args, target)
			if err != nil {
				return err
			}
			forecast, err := loaders.Plan(cmd.Context(), job, samplingOf(cmd))
			return errors.Join(err, report(cmd, cmd.OutOrStdout(), forecast, printForecast))
		},
	}
	cmd.Flags().Uint32("sample", uint32(loaders.DefaultSampling.Rows), "the most `rows` to predict each target from; 0 reads none")
	cmd.Flags().String("date", "", dateHelp)
	cmd.Flags().StringVarP(&target.Output, "output", "o", "", "the `file` that build would write")
	addLoadFlags(cmd, &target)
	addJSONFlag(cmd, "the plan")
	return cmd
}

// samplingOf lets a sample whose size was asked for take its time.
func samplingOf(cmd *cobra.Command) loaders.Sampling {
	if !cmd.Flags().Changed("sample") {
		return loaders.DefaultSampling
	}
	rows, _ := cmd.Flags().GetUint32("sample")
	return loaders.Sampling{Rows: int64(rows)}
}

func printForecast(w io.Writer, f *loaders.Forecast) {
	fmt.Fprintf(w, "Would read %s from %s (%s).\n", counted(f.Rows, "row"), counted(int64(f.Files), "file"), size(f.InputBytes))
	for _, file := range f.Input[:min(len(f.Input), shownFiles)] {
		fmt.Fprintf(w, "  %s (%s)\n", printable.String(file.Path), size(file.Bytes))
	}
	if rest := len(f.Input) - shownFiles; rest > 0 {
		fmt.Fprintf(w, "  and %s; --json lists all\n", counted(int64(rest), "other file"))
	}
	printInput(w, f.InputSummary)
	for _, t := range f.Targets {
		printTargetForecast(w, t)
	}
}

func printTargetForecast(w io.Writer, t loaders.TargetForecast) {
	fmt.Fprintf(w, "\nEach %s would have:\n", map[bool]string{false: "row", true: "group"}[t.Grouped])
	for _, c := range t.Columns {
		fmt.Fprintf(w, "  %s %s%s\n", printable.String(c.Name), c.Type, map[bool]string{true: ", a key"}[c.Key])
	}
	if t.Prediction != nil {
		printPrediction(w, t.Prediction, t.Grouped)
	}
	table := printable.String(t.Table)
	switch {
	case t.Exists && t.Problem == "":
		fmt.Fprintf(w, "\nTable %s fits the job.\n", table)
	case t.DDL != "" && t.Checked:
		fmt.Fprintf(w, "\nTable %s does not exist. --create-table runs:\n\n%s;\n", table, printable.Lines(t.DDL))
	case t.DDL != "":
		fmt.Fprintf(w, "\nDoris was not asked, as it has no address. If %s does not exist, --create-table runs:\n\n%s;\n", table, printable.Lines(t.DDL))
	}
	if t.KnownFiles > 0 {
		fmt.Fprintf(w, "It already has %s, which would be skipped.\n", counted(int64(t.KnownFiles), "file"))
	}
	if len(t.Replaced) > 0 {
		fmt.Fprintf(w, "Would replace %s: %s.\n", counted(int64(len(t.Replaced)), "partition"), printable.String(strings.Join(t.Replaced, ", ")))
	}
}
