package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/schedule"
)

// concerns reports whether a job loads a table. One without targets stands for all jobs.
func concerns(job *configs.Job, table string) bool {
	return len(job.Targets) == 0 || slices.ContainsFunc(job.Targets, func(t configs.Target) bool {
		name, err := connector.ParseTableName(t.Table)
		return err == nil && name.String() == table
	})
}

func (o *statusOptions) readJobs(job *configs.Job) ([]schedule.Status, error) {
	if o.table != "" {
		return nil, nil
	}
	dir, err := job.State()
	if err != nil {
		return nil, err
	}
	all, err := schedule.ReadAll(dir)
	return slices.DeleteFunc(all, func(s schedule.Status) bool { return job.Name != "" && s.Name != job.Name }), err
}

// printPeriods shows a job's totals, and its last so many spans.
func printPeriods(w io.Writer, job schedule.Status, last int) {
	counts, totals := map[schedule.State]int{}, []string{}
	for _, span := range job.Spans {
		counts[span.State] += span.Count
	}
	for _, state := range []schedule.State{schedule.Done, schedule.Running, schedule.Waiting, schedule.Failed, schedule.InDoubt} {
		if counts[state] > 0 {
			totals = append(totals, fmt.Sprint(counts[state], " ", state))
		}
	}
	fmt.Fprintf(w, "Job %s (%s): %s\n", printable.String(job.Name), printable.String(strings.TrimSpace(job.Schedule+" "+job.Timezone)), strings.Join(totals, ", "))
	if hidden := len(job.Spans) - last; last > 0 && hidden > 0 {
		fmt.Fprintf(w, "  (--last 0 shows %s)\n", counted(int64(hidden), "earlier line"))
		job.Spans = job.Spans[hidden:]
	}
	grid := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(grid, "  period\tsince (UTC)\tstate")
	for _, span := range job.Spans {
		periods, since, state := cmp.Or(span.First, "-"), "-", string(span.State)
		if span.Count > 1 {
			periods += " to " + span.Last
		}
		if !span.Since.IsZero() {
			since = span.Since.Format(time.DateTime)
		}
		if cause, _, _ := strings.Cut(span.Error, "\n"); cause != "" {
			state += ": " + cause
		}
		fmt.Fprintf(grid, "  %s\t%s\t%s\n", printable.String(periods), since, printable.String(state))
	}
	grid.Flush()
}
