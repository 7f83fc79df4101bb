package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/simd"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Show the version, and the vector instructions in use",
		Example:           "  doris-etl version\n  DORIS_ETL_SIMD=avx2 doris-etl version",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "doris-etl %s\n%s %s/%s\nsimd: %s\n",
				version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, simd.Active())
			return err
		},
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
