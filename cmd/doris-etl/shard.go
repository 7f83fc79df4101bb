package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

// indexVariable is where a Kubernetes Indexed Job puts a pod's number.
const indexVariable = "JOB_COMPLETION_INDEX"

func newShardCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "shard COMMAND",
		Short: "Run one job on many machines, under Spark, Kubernetes or any scheduler",
		Long: `The steps meet in a work folder, on a shared disk or at an s3:// URL, and go in this
order: plan, run for every shard, merge for every merge, finish. Any step may be
repeated, and shards or merges may run at the same time. The result is that of one machine.`,
		Example: `  doris-etl shard plan events/ --columns 'dt, page, users=to_bitmap(user_id)' -o uv.parquet --work work --shards 4
  seq 0 3 | doris-etl shard run --work work
  seq 0 3 | doris-etl shard merge --work work
  doris-etl shard finish --work work`,
	},
		newShardPlanCommand(),
		newStepCommand("run", "shard", "Read one shard of the input", (*loaders.Shards).Run),
		newStepCommand("merge", "merge", "Gather some of the keys from every shard, and finish their groups", (*loaders.Shards).Merge),
		newShardFinishCommand(),
	)
}

// workFlags say where a plan is.
type workFlags struct{ folder, id string }

func addWorkFlag(cmd *cobra.Command, folder *string) {
	cmd.Flags().StringVar(folder, "work", "", "the `folder` or s3:// URL that all steps share")
	_ = cmd.MarkFlagRequired("work") // it was just defined
}

func (w *workFlags) add(cmd *cobra.Command) {
	addWorkFlag(cmd, &w.folder)
	cmd.Flags().StringVar(&w.id, "id", "", "the `id` that the plan must have (default: any)")
	borrowFlags(cmd, "memory", "workers", "temp-dir")
	configs.AddS3Flags(cmd.Flags())
}

func (w *workFlags) open(cmd *cobra.Command, local *configs.Job) (*loaders.Shards, error) {
	limitHeap(local)
	return loaders.OpenShards(cmd.Context(), w.folder, w.id, local, loaders.WithStdout(cmd.OutOrStdout()))
}

func newStepCommand(name, noun, short string, step func(*loaders.Shards, context.Context, int) (loaders.StepSummary, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " --work FOLDER [--index N]",
		Short: short,
		Long: `Its number comes from --index, or else from ` + indexVariable + `, or else from each line
of standard input. When it is done, that number goes to standard output.`,
		Example:           fmt.Sprintf("  doris-etl shard %s --work work --index 0\n  seq 1 3 | doris-etl shard %[1]s --work work", name),
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	index := cmd.Flags().String("index", "", "the "+noun+"'s `number`, from 0")
	var work workFlags
	work.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		local, err := configs.FromFlags(cmd.Flags())
		if err != nil {
			return err
		}
		shards, err := work.open(cmd, local)
		if err != nil {
			return err
		}
		numbers, err := readNumbers(cmd, cmp.Or(*index, os.Getenv(indexVariable)))
		if err != nil {
			return configs.Invalid(err)
		}
		for _, number := range numbers {
			s, err := step(shards, cmd.Context(), number)
			if err != nil {
				return fmt.Errorf("%s %d: %w", noun, number, err)
			}
			if s.Repeated {
				fmt.Fprintf(cmd.ErrOrStderr(), "Nothing is left to do for %s %d.\n", noun, number)
			} else {
				fmt.Fprintf(cmd.ErrOrStderr(), "Left %s (%s) from %s %d in the work folder.\n", counted(s.Rows, "row"), size(s.Bytes), noun, number)
			}
			fmt.Fprintln(cmd.OutOrStdout(), number)
		}
		return nil
	}
	return cmd
}

// readNumbers returns the given number or, without one, those on standard input.
func readNumbers(cmd *cobra.Command, given string) (numbers []int, err error) {
	const most = 1 << 20
	if given == "" && !term.IsTerminal(int(os.Stdin.Fd())) {
		text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), most+1))
		if len(text) > most {
			err = errors.New("standard input is longer than the limit of 1 MiB")
		}
		if given = strings.TrimPrefix(string(text), "\uFEFF"); err != nil {
			return nil, err
		}
	}
	for word := range strings.FieldsSeq(given) {
		number, err := strconv.Atoi(word)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not a number", word)
		}
		numbers = append(numbers, number)
	}
	if len(numbers) == 0 {
		return nil, errors.New("give a number with --index, in " + indexVariable + " or on standard input")
	}
	return numbers, nil
}

func newShardFinishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "finish --work FOLDER [JOB_FILE]",
		Short:             "Write or load the merged result",
		Long:              "A plan does not say how to reach Doris, so a table needs the job file again, or load's flags.",
		Example:           "  doris-etl shard finish --work work\n  doris-etl shard finish --work daily daily_uv.yaml",
		Args:              takes(0, 1, "one job file, or none"),
		ValidArgsFunction: completeJobFile,
	}
	var work workFlags
	work.add(cmd)
	configs.AddStateFlags(cmd.Flags())
	configs.AddDorisFlags(cmd.Flags())
	addJSONFlag(cmd, "the summary")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		local, err := jobOrFlags(cmd, args)
		if err != nil {
			return err
		}
		shards, err := work.open(cmd, local)
		if err != nil {
			return err
		}
		summary, err := shards.Finish(cmd.Context())
		switch {
		case err != nil:
			return err
		case wantsJSON(cmd):
			return printJSON(cmd.OutOrStdout(), summary)
		}
		for _, t := range summary.Targets {
			printTarget(cmd.ErrOrStderr(), t)
		}
		return nil
	}
	return cmd
}
