package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/doris-etl/doris-etl/configs"
)

// The description of a flag names its value, or for a switch says what it does.

const (
	columnsHelp = "the `list` of columns to compute (default: all, as they are)"
	dateHelp    = "the `date` or hour of a job file, such as 2026-03-01 or 2026-03-01T07 (default: the last whole one)"
	outputHelp  = "the .parquet, .csv or .jsonl `file` to write"
	scopeHelp   = "the `scope` to read: a date, FROM..TO, or names of partitions (default: all)"
	orTable     = " (default: show a table)"
)

// addJSONFlag defines the flag that [report] goes by.
func addJSONFlag(cmd *cobra.Command, what string) {
	cmd.Flags().Bool("json", false, "print "+what+" as JSON on standard output")
}

func wantsJSON(cmd *cobra.Command) bool {
	asJSON, _ := cmd.Flags().GetBool("json")
	return asJSON
}

func flagsOf(define func(*pflag.FlagSet)) *pflag.FlagSet {
	flags := new(pflag.FlagSet)
	define(flags)
	return flags
}

// borrowFlags defines some of the flags that every job has.
func borrowFlags(cmd *cobra.Command, names ...string) {
	all := flagsOf(configs.AddFlags)
	for _, name := range names {
		cmd.Flags().AddFlag(all.Lookup(name))
	}
}

// hideFlags leaves flags out of the help that mean nothing to a command. It still takes
// them, so that a load's command line can stay as it is.
func hideFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// addReadingFlags defines the flags of a command that only reads from Doris.
func addReadingFlags(cmd *cobra.Command) {
	configs.AddDorisFlags(cmd.Flags())
	hideFlags(cmd, "http", "via", "backends", "address-map", "redirect-policy", "compression", "batch-size")
}
