package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/schedule"
	"github.com/doris-etl/doris-etl/loaders"
)

const shownRuns = 5

// withJobFile lets plan take a job file in place of inputs and a target.
func withJobFile(plan *cobra.Command) *cobra.Command {
	plan.Use += "\n  doris-etl plan JOB_FILE [--date DATE]"
	plan.Example += "\n  doris-etl plan daily_uv.yaml --date 2026-03-01"
	plan.Flags().String("date", "", "the `date` or hour to plan a job file for (default: the last whole one)")
	planInputs := plan.RunE
	plan.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && configs.IsFile(args[0]) {
			return planJobFile(cmd, args[0])
		}
		if cmd.Flags().Changed("date") || slices.ContainsFunc(args, configs.IsFile) {
			return configs.Invalid(errors.New("plan takes either inputs, or one job file and perhaps --date"))
		}
		return planInputs(cmd, args)
	}
	return plan
}

// jobForecast is what plan says of a job file.
type jobForecast struct {
	Period string         `json:"period,omitempty"`
	Job    map[string]any `json:"job"`
	Next   []nextRun      `json:"next_runs,omitempty"`
	*loaders.Forecast
}

type nextRun struct {
	At     time.Time `json:"at"`
	Period string    `json:"period,omitempty"`
}

// readJobFile reads the file of a command that also takes a job as flags.
func readJobFile(cmd *cobra.Command, path string, alsoRefused ...string) (*configs.File, error) {
	for _, flag := range append(alsoRefused, "columns", "id-range", "output", "table", "overwrite", "create-table", "name") {
		if cmd.Flags().Changed(flag) {
			return nil, configs.Invalid(fmt.Errorf("--%s does not go with a job file, which has its own name and targets", flag))
		}
	}
	file, err := configs.ReadFile(path, cmd.Flags())
	if err != nil {
		return nil, err
	}
	return file, schedule.CheckScopes(file)
}

func planJobFile(cmd *cobra.Command, path string) error {
	file, err := readJobFile(cmd, path, "reload")
	if err != nil {
		return err
	}
	period, _, err := periodsOf(cmd, "date", file.Calendar)
	if err != nil {
		return err
	}
	f := &jobForecast{Period: period.String(), Job: file.Show(period)}
	for at := time.Now(); file.Schedule != "" && len(f.Next) < shownRuns; {
		at = file.Cron.Next(at)
		f.Next = append(f.Next, nextRun{at, file.Calendar.LastWhole(at).String()})
	}
	job := file.For(period)
	unready := schedule.CheckMarkers(cmd.Context(), job)
	f.Forecast, err = loaders.Plan(cmd.Context(), job, samplingOf(cmd), schedule.Options(file, period)...)
	return errors.Join(unready, err, report(cmd, f, printJobForecast))
}

func printJobForecast(w io.Writer, f *jobForecast) {
	var job strings.Builder
	encoder := yaml.NewEncoder(&job)
	encoder.SetIndent(2)
	_ = encoder.Encode(f.Job) // plain data, into memory
	if f.Period != "" {
		fmt.Fprintf(w, "# The job for %s\n", f.Period)
	}
	fmt.Fprintln(w, printable.Lines(job.String()))
	if len(f.Next) > 0 {
		fmt.Fprintln(w, "Next runs:")
		for _, next := range f.Next {
			fmt.Fprintln(w, strings.TrimSuffix("  "+next.At.Format("Mon 2006-01-02 15:04 MST")+" for "+next.Period, " for "))
		}
		fmt.Fprintln(w)
	}
	if f.Forecast != nil {
		printForecast(w, f.Forecast)
	}
}
