package main

import (
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var keep string
	cmd := &cobra.Command{
		Use:               "demo",
		Short:             "Make sample events, run a real job on them, and show the result",
		Example:           "  doris-etl demo\n  doris-etl demo --keep sample",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // or "demo | head" would leave the events behind
			if err := demo.Run(cmd.Context(), cmd.OutOrStdout(), keep); !errors.Is(err, syscall.EPIPE) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&keep, "keep", "", "the `folder` to leave events/ and uv.parquet in (default: leave nothing)")
	return cmd
}
