package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/schedule"
	"github.com/doris-etl/doris-etl/loaders"
)

type statusOptions struct {
	table, settle string
	last          int
}

func newStatusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [JOB_FILE] [--table DB.TABLE] [--settle WORD]",
		Short: "Show jobs' periods, past runs and anything in doubt, and settle it",
		Long: `It reads the state folder or, given --table and --mysql, the ledger in Doris, and
works during a run. Given a job file, it takes the folder and the addresses from there,
and shows only that job. --settle needs the table and the load's addresses:

  loaded   the rows in doubt are in the table
  absent   they are not
  abandon  give a half-loaded run up; its files then need --overwrite or --reload`,
		Example: `  doris-etl status
  doris-etl status daily_uv.yaml
  doris-etl status --table dw.page_uv --mysql fe:9030
  doris-etl status --table dw.page_uv --mysql fe:9030 --settle loaded`,
		Args:              takes(0, 1, "one job file, or none"),
		ValidArgsFunction: completeJobFile,
		RunE:              o.run,
	}
	cmd.Flags().StringVar(&o.table, "table", "", "the `database.table` to show or settle (default: show all)")
	cmd.Flags().StringVar(&o.settle, "settle", "", "the `word` that settles the table's open run: loaded, absent or abandon")
	cmd.Flags().IntVar(&o.last, "last", 10, "the `number` of lines to show for each job and table; 0 shows all")
	configs.AddStateFlags(cmd.Flags())
	configs.AddDorisFlags(cmd.Flags())
	addJSONFlag(cmd, "the periods and runs")
	cmd.MarkFlagsMutuallyExclusive("settle", "json")
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, args []string) error {
	job, err := jobOrFlags(cmd, args)
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	if cmd.Flags().Changed("settle") {
		if o.table == "" {
			return configs.Invalid(errors.New("--settle needs --table DATABASE.TABLE"))
		}
		state, err := loaders.Settle(cmd.Context(), job, o.table, o.settle)
		if err == nil {
			fmt.Fprintf(w, "The last run of %s is now %s.\n", printable.String(o.table), state)
		}
		return err
	}
	histories, err := o.read(cmd.Context(), job)
	if err != nil {
		return err
	}
	jobs, err := o.readJobs(job)
	if err != nil {
		return err
	}
	tables := []tableStatus{}
	for _, h := range histories {
		if concerns(job, h.Table) && (len(h.Runs)+len(h.Failures) > 0 || h.Running()) {
			tables = append(tables, o.statusOf(h))
		}
	}
	if wantsJSON(cmd) {
		return printJSON(w, struct {
			Jobs   []schedule.Status `json:"jobs,omitempty"`
			Tables []tableStatus     `json:"tables"`
		}{jobs, tables})
	}
	for i, j := range jobs {
		fmt.Fprint(w, strings.Repeat("\n", min(i, 1)))
		printPeriods(w, j, o.last)
	}
	if len(jobs)+len(tables) == 0 {
		fmt.Fprintln(w, "No run is recorded.")
	}
	for i, t := range tables {
		fmt.Fprint(w, strings.Repeat("\n", min(len(jobs)+i, 1)))
		t.print(w)
	}
	return nil
}

func (o *statusOptions) read(ctx context.Context, job *configs.Job) ([]*ledger.History, error) {
	name, err := connector.ParseTableName(o.table)
	if err != nil && o.table != "" {
		return nil, configs.Invalid(err)
	}
	if o.table != "" && len(job.Doris.MySQL) > 0 {
		client, err := job.Doris.Connect()
		if err != nil {
			return nil, configs.Invalid(err)
		}
		defer client.Close()
		if h, err := ledger.Fetch(ctx, client, name); err == nil && len(h.Runs) > 0 {
			return []*ledger.History{h}, nil
		} else if err != nil && !errors.Is(err, connector.ErrNoTable) {
			return nil, err
		}
	}
	dir, err := job.State()
	if err != nil {
		return nil, err
	}
	histories, err := ledger.ReadAll(dir)
	return slices.DeleteFunc(histories, func(h *ledger.History) bool { return o.table != "" && h.Table != name.String() }), err
}

type tableStatus struct {
	ledger.Place
	// Running says that a process with this state folder holds the table.
	Running  bool             `json:"running"`
	Runs     []*ledger.Run    `json:"runs"`
	Failures []ledger.Failure `json:"failures,omitempty"`
}

func (o *statusOptions) statusOf(h *ledger.History) tableStatus {
	t := tableStatus{Place: h.Place, Running: h.Running(), Runs: h.Runs}
	if o.last > 0 {
		t.Runs = t.Runs[max(len(t.Runs)-o.last, 0):]
	}
	t.Failures = slices.SortedFunc(maps.Values(h.Failures), func(a, b ledger.Failure) int { return a.At.Compare(b.At) })
	return t
}

func (t *tableStatus) print(w io.Writer) {
	where := "ledger in Doris"
	if len(t.Addresses) > 0 {
		where = "at " + strings.Join(t.Addresses, ", ") + map[bool]string{true: "; ledger here and in Doris", false: "; ledger only here"}[t.Shared]
	}
	fmt.Fprintln(w, printable.String(t.Table+" ("+where+")"))
	if len(t.Runs) > 0 {
		grid := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(grid, "  run\tstarted (UTC)\tjob\tload\tfiles\trows\tstate")
		for _, run := range t.Runs {
			fmt.Fprintf(grid, "  %d\t%s\t%s\t%s\t%s\t%s\t%s\n", run.Number, run.Started.Format(time.DateTime), whose(run.Key), kindOfRun(run),
				humanize.Comma(int64(run.Files)), humanize.Comma(run.Loaded.Rows), stateOfRun(run))
		}
		grid.Flush()
		t.advise(w, t.Runs[len(t.Runs)-1])
	}
	for _, f := range t.Failures {
		first, _, _ := strings.Cut(f.Error, "\n")
		fmt.Fprintf(w, "  Failing since %s (job %s): %s\n", f.At.Format(time.DateTime), whose(f.Key), printable.String(first))
	}
	if t.Running {
		fmt.Fprintln(w, "  A run holds the table now.")
	}
}

func whose(key ledger.Key) string {
	return printable.String(cmp.Or(strings.Join(slices.DeleteFunc([]string{key.Job, key.Target, key.Period}, func(s string) bool { return s == "" }), " "), "-"))
}

func kindOfRun(run *ledger.Run) string {
	switch {
	case run.Overwrite != "":
		return "overwrite " + printable.String(run.Overwrite)
	case run.Reload:
		return "reload"
	}
	return "append"
}

func stateOfRun(run *ledger.Run) string {
	if first, _, _ := strings.Cut(run.Error, "\n"); first != "" {
		return fmt.Sprintf("%s: %s", run.State, printable.String(first))
	}
	return string(run.State)
}

func (t *tableStatus) advise(w io.Writer, last *ledger.Run) {
	switch {
	case last.State == ledger.InDoubt:
		fmt.Fprintf(w, "  %s may or may not be in the table, and Doris can no longer tell.\n"+
			"  Look at the table, then give the load's addresses and --table %s --settle loaded|absent|abandon.\n",
			counted(last.Pending.Rows-last.Loaded.Rows, "more row"), printable.String(t.Table))
	case !last.State.Ended() && !t.Running:
		fmt.Fprintln(w, "  Unless it is still going on elsewhere, the next run finishes or undoes that one.")
	}
}
