// Command doris-etl reads Parquet and ORC files, builds Apache Doris BITMAP and
// HLL values from them, and writes them to a file or loads them into Doris.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
	"github.com/doris-etl/doris-etl/simd"
)

// Exit codes.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitLocked  = 3
	exitInDoubt = 4
)

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx))
}

// run runs the command line, and is the one place where errors become messages
// and exit codes.
func run(ctx context.Context) int {
	root, started := newRootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Name() == cobra.ShellCompRequestCmd {
			addCompletions(root)
		}
		if err := checkFlags(cmd); err != nil {
			return err
		}
		started = true
		return configs.Invalid(simd.EnvError())
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "doris-etl:", printable.Lines(err.Error()))
	switch {
	case !started:
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	case errors.Is(err, loaders.ErrInDoubt):
		return exitInDoubt
	case errors.Is(err, configs.ErrInvalid):
		return exitUsage
	case errors.Is(err, loaders.ErrLocked):
		return exitLocked
	}
	return exitFailed
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := group(&cobra.Command{
		Use:   "doris-etl COMMAND",
		Short: "Build Apache Doris's own BITMAP and HLL values from Parquet and ORC files, and load them",
		Long: `Exit codes: 0 done, 1 failed, 2 bad usage or job, 3 another run holds the table or the job,
4 a load's outcome is in doubt (see status).`,
		Example: `  doris-etl demo --keep .    # leaves the events that the other commands' examples read
  doris-etl build events/ --columns 'dt, uv=bitmap_count(to_bitmap(user_id))'`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}, newDemoCommand(), newBuildCommand(), newLoadCommand(), newPlanCommand(), newRunCommand(), newScheduleCommand(),
		newStatusCommand(), newVerifyCommand(), newExportCommand(), newInspectCommand(), newDictCommand(), newUDFCommand(),
		newShardCommand(), newVersionCommand(), newCompletionCommand())
	root.Flags().Bool("version", false, "print the version")
	root.SetFlagErrorFunc(explainFlagError)
	addHelp(root)
	return root
}
