package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/schedule"
	"github.com/doris-etl/doris-etl/loaders"
)

const shownRuns = 5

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
	limitHeap(job)
	unready := schedule.CheckMarkers(cmd.Context(), job)
	f.Forecast, err = loaders.Plan(cmd.Context(), job, samplingOf(cmd), schedule.Options(file, period)...)
	return errors.Join(unready, err, report(cmd, cmd.OutOrStdout(), f, printJobForecast))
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
