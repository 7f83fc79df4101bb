package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/schedule"
)

func newScheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule JOB_FILE...",
		Short: "Run job files by their schedules, until stopped",
		Long: `It waits for each period's input, catches up on the periods that it has missed, tries
failed ones again, and looks back for late files. All jobs share --memory.

An argument can also be a folder or a quoted pattern. SIGHUP reads the files again, and
keeps the old job of one that has become invalid. SIGTERM breaks runs off and exits
with 0; the next start finishes or undoes them, as it does after a kill.

Flags override DORIS_ETL_* variables, which override the files.`,
		Example: `  doris-etl schedule jobs/*.yaml
  doris-etl schedule jobs/ --state-dir /var/lib/doris-etl --listen 9464 --log-format json`,
		Args:              takes(1, anyNumber, "at least one job file or folder"),
		ValidArgsFunction: completeJobFile,
		RunE:              runDaemon,
	}
	configs.AddDaemonFlags(cmd.Flags())
	addJobFileFlags(cmd)
	return cmd
}

func runDaemon(cmd *cobra.Command, paths []string) error {
	// For any other command a hangup is an interrupt.
	reload := make(chan os.Signal, 1)
	signal.Ignore(syscall.SIGHUP)
	signal.Notify(reload, syscall.SIGHUP)

	settings, err := configs.DaemonFromFlags(cmd.Flags())
	if err != nil {
		return err
	}
	limitHeap(&settings.Job)
	daemon := &schedule.Daemon{
		Paths: paths, Memory: settings.Budget(), Parallel: settings.Parallel,
		Read: func(path string) (*configs.File, error) { return configs.ReadFile(path, cmd.Flags()) },
	}
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	if daemon.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)); settings.LogFormat == "json" {
		daemon.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	if settings.Webhook != "" {
		if daemon.Webhook, err = schedule.NewWebhook(string(settings.Webhook)); err != nil {
			return err
		}
	}
	if settings.Listen != "" {
		stop, err := daemon.Listen(settings.Listen)
		if err != nil {
			return err
		}
		defer stop()
	}
	return daemon.Run(cmd.Context(), reload)
}
