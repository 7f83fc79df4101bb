package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/schedule"
)

// addJobFileFlags defines the flags that override a job file.
func addJobFileFlags(cmd *cobra.Command) {
	configs.AddFlags(cmd.Flags())
	configs.AddStateFlags(cmd.Flags())
	configs.AddDorisFlags(cmd.Flags())
}

// inputsOrJobFile checks the arguments of a command that takes a job either way.
func inputsOrJobFile(cmd *cobra.Command, args []string) error {
	if !isJobFile(args) && (len(args) == 0 || cmd.Flags().Changed("date") || slices.ContainsFunc(args, configs.IsFile)) {
		return errors.New("name either inputs, or one job file and perhaps --date")
	}
	return nil
}

func isJobFile(args []string) bool { return len(args) == 1 && configs.IsFile(args[0]) }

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

// jobOrFlags returns the settings of the job file, if one is given, or else those of the flags.
func jobOrFlags(cmd *cobra.Command, args []string) (*configs.Job, error) {
	if len(args) == 0 {
		return configs.FromFlags(cmd.Flags())
	}
	file, err := configs.ReadFile(args[0], cmd.Flags())
	if err != nil {
		return nil, err
	}
	return file.Pattern(), nil
}

// periodsOf returns the periods that a flag names or, without it, the last whole one.
func periodsOf(cmd *cobra.Command, flag string, calendar configs.Calendar) (first, last configs.Period, err error) {
	if !cmd.Flags().Changed(flag) {
		last = calendar.LastWhole(time.Now())
		return last, last, nil
	}
	if first, last, err = calendar.Parse(cmd.Flag(flag).Value.String()); err != nil {
		err = fmt.Errorf("--%s: %w", flag, err)
	}
	return first, last, err
}
