package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/schedule"
	"github.com/doris-etl/doris-etl/loaders"
)

type runOptions struct {
	reload, asJSON bool
}

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run JOB_FILE [--date DATE | --from DATE [--to DATE]]",
		Short: "Run a job file for one date or hour, or for a range of them",
		Long: `Run a job file for one date or hour, or for a range of them.

By default it runs the last whole day in the job's zone, or the last whole hour if the
job has {hour}. It does only what is missing, so the same command can be given again:
a range stops at the first failure, and resumes there. It fails while the job's
wait_for marker is missing.

Flags override DORIS_ETL_* variables, which override the file.`,
		Example: `  doris-etl run daily_uv.yaml
  doris-etl run daily_uv.yaml --date 2026-03-01
  doris-etl run hourly.yaml --from 2026-03-01T07 --to 2026-03-02`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.ExactArgs(1),
		RunE:                  func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.String("date", "", "the `date` or hour to run, such as 2026-03-01 or 2026-03-01T07 (default: the last whole one)")
	flags.String("from", "", "the first `date` or hour of a range")
	flags.String("to", "", "the last `date` or hour of a range (default: the last whole one)")
	flags.BoolVar(&o.reload, "reload", false, "load and write all again, even what is already there")
	flags.BoolVar(&o.asJSON, "json", false, "print each period's summary as one JSON object on standard output")
	cmd.MarkFlagsMutuallyExclusive("date", "from")
	cmd.MarkFlagsMutuallyExclusive("date", "to")
	addJobFileFlags(cmd)
	return cmd
}

// addJobFileFlags defines the flags that override a job file.
func addJobFileFlags(cmd *cobra.Command) {
	configs.AddFlags(cmd.Flags())
	configs.AddStateFlags(cmd.Flags())
	configs.AddDorisFlags(cmd.Flags())
}

// periodsOf returns the periods that a flag names or, without it, the last whole one.
// A flag that is given empty, as by an unset variable, is an error.
func periodsOf(cmd *cobra.Command, flag string, calendar configs.Calendar) (first, last configs.Period, err error) {
	if !cmd.Flags().Changed(flag) {
		last = calendar.LastWhole(time.Now())
		return last, last, nil
	}
	if first, last, err = calendar.Parse(cmd.Flag(flag).Value.String()); err != nil {
		err = fmt.Errorf("--%s: %w", flag, err)
	}
	return first, last, err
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

func (o *runOptions) run(cmd *cobra.Command, path string) error {
	file, err := configs.ReadFile(path, cmd.Flags())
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
	for period := range first.Through(last) {
		bar := startProgressBar()
		outcome, err := job.Run(cmd.Context(), period, o.reload, budget, loaders.WithProgress(bar.progress))
		bar.stop()
		if !o.asJSON {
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
