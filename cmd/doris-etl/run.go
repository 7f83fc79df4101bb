package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/schedule"
	"github.com/doris-etl/doris-etl/loaders"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run JOB_FILE [--date DATE | --from DATE [--to DATE]]",
		Short: "Run a job file for one date or hour, or for a range of them",
		Long: `By default it runs the last whole day in the job's zone, or the last whole hour if the
job has {hour}. It does only what is missing, so the same command can be given again:
a range stops at the first failure, and resumes there. It fails while the job's
wait_for marker is missing.

Flags override DORIS_ETL_* variables, which override the file.`,
		Example: `  doris-etl run daily_uv.yaml
  doris-etl run daily_uv.yaml --date 2026-03-01
  doris-etl run hourly.yaml --from 2026-03-01T22 --to 2026-03-02T01`,
		Args:              takes(1, 1, "one job file"),
		ValidArgsFunction: completeJobFile,
		RunE:              runPeriods,
	}
	flags := cmd.Flags()
	flags.String("date", "", dateHelp)
	flags.String("from", "", "the first `date` or hour of a range")
	flags.String("to", "", "the last `date` or hour of a range (default: the last whole one)")
	flags.Bool("reload", false, "load and write all again, even what is already there")
	cmd.MarkFlagsMutuallyExclusive("date", "from")
	cmd.MarkFlagsMutuallyExclusive("date", "to")
	addJobFileFlags(cmd)
	addJSONFlag(cmd, "each period's summary")
	return cmd
}

func rangeOf(cmd *cobra.Command, calendar configs.Calendar) (first, last configs.Period, err error) {
	switch flags := cmd.Flags(); {
	case !flags.Changed("from") && flags.Changed("to"):
		return first, last, configs.Invalid(errors.New("--to needs --from"))
	case !flags.Changed("from"):
		return periodsOf(cmd, "date", calendar)
	}
	if first, _, err = periodsOf(cmd, "from", calendar); err != nil {
		return first, last, err
	}
	if _, last, err = periodsOf(cmd, "to", calendar); err == nil && last.Before(first) {
		err = configs.Invalid(fmt.Errorf("the range would start with %s and end with %s", first, last))
	}
	return first, last, err
}

func runPeriods(cmd *cobra.Command, args []string) error {
	file, err := configs.ReadFile(args[0], cmd.Flags())
	if err != nil {
		return err
	}
	first, last, err := rangeOf(cmd, file.Calendar)
	if err != nil {
		return err
	}
	job, err := schedule.Lock(cmd.Context(), file)
	if err != nil {
		return err
	}
	defer job.Unlock()
	limitHeap(&file.Job)
	budget := loaders.WithBudget(loaders.NewBudget(file.Budget()))
	reload, _ := cmd.Flags().GetBool("reload")
	for period := range first.Through(last) {
		bar := startProgressBar()
		outcome, err := job.Run(cmd.Context(), period, reload, budget, loaders.WithProgress(bar.progress))
		bar.stop()
		if !wantsJSON(cmd) {
			printOutcome(cmd.ErrOrStderr(), file.Name, outcome)
		} else if err == nil || outcome.Summary != nil {
			err = errors.Join(err, printJSON(cmd.OutOrStdout(), outcome))
		}
		switch {
		case err != nil && first != last:
			return fmt.Errorf("%w\nStopped at %s. To go on, use --from %[2]s --to %s", err, period, last)
		case err != nil:
			return err
		}
	}
	return nil
}

func printOutcome(w io.Writer, job string, o schedule.Outcome) {
	fmt.Fprintf(w, "%s:\n", printable.String(strings.TrimSpace(job+" "+o.Period)))
	if o.Summary != nil {
		succeeded := *o.Summary
		succeeded.Targets = nil
		for _, t := range o.Targets {
			if t.Error == "" {
				succeeded.Targets = append(succeeded.Targets, t)
			}
		}
		if len(succeeded.Targets) > 0 {
			printSummary(w, &succeeded)
		}
	}
	for _, output := range o.Unchanged {
		fmt.Fprintf(w, "Nothing new for %s.\n", printable.String(output))
	}
	for _, place := range o.Superseded {
		fmt.Fprintf(w, "Left %s to a later period (--reload replaces it all the same).\n", printable.String(place))
	}
}
