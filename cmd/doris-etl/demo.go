package main

import (
	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var keep string
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Make sample events, run a real job on them, and show the result",
		Example: "  doris-etl demo\n  doris-etl demo --keep sample",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return demo.Run(cmd.Context(), cmd.OutOrStdout(), keep) },
	}
	cmd.Flags().StringVar(&keep, "keep", "", "leave the events and the result in this new `folder`")
	return cmd
}
