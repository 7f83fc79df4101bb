package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/doris-etl/doris-etl/configs"
)

// addHelp gives a whole tree of commands its help.
func addHelp(root *cobra.Command) {
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { printHelp(cmd.OutOrStdout(), cmd) })
	root.SetHelpCommand(&cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Show a command's help",
		Example: "  doris-etl help load\n  doris-etl help shard plan",
		Args: func(_ *cobra.Command, path []string) error {
			cmd, rest, _ := root.Find(path) // its only error is that there is a rest
			return noSubcommand(cmd, rest)
		},
		ValidArgsFunction: func(_ *cobra.Command, path []string, _ string) ([]string, cobra.ShellCompDirective) {
			cmd, _, _ := root.Find(path)
			return subcommandNames(cmd), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, path []string) error {
			cmd, _, _ := root.Find(path)
			return cmd.Help()
		},
	})
	root.InitDefaultHelpCmd()
}

func printHelp(w io.Writer, cmd *cobra.Command) {
	fmt.Fprintf(w, "%s.\n\n", cmd.Short)
	usage := strings.TrimSuffix(cmd.CommandPath(), cmd.Name()) + cmd.Use
	fmt.Fprintf(w, "Usage:\n  %s\n\nExamples:\n%s\n", usage, cmd.Example)
	if cmd.Long != "" {
		fmt.Fprintf(w, "\n%s\n", cmd.Long)
	}
	if cmd.HasSubCommands() {
		fmt.Fprintln(w, "\nCommands, each of which has --help:")
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				fmt.Fprintf(w, "  %-*s  %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	own, doris, s3 := new(pflag.FlagSet), new(pflag.FlagSet), new(pflag.FlagSet)
	ofDoris, ofS3 := flagsOf(configs.AddDorisFlags), flagsOf(configs.AddS3Flags)
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Name == "help":
		case ofDoris.Lookup(flag.Name) != nil:
			doris.AddFlag(flag)
		case ofS3.Lookup(flag.Name) != nil:
			s3.AddFlag(flag)
		default:
			own.AddFlag(flag)
		}
	})
	printFlags(w, "Flags", own)
	printFlags(w, "Flags for Doris", doris)
	printFlags(w, "Flags for S3", s3)
}

// printFlags lists flags in the order of their definition, and writes the defaults that
// pflag adds like those that the descriptions have.
func printFlags(w io.Writer, title string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		list := regexp.MustCompile(`\(default "?(\w+)"?\)`).ReplaceAllString(flags.FlagUsages(), "(default: $1)")
		fmt.Fprintf(w, "\n%s:\n%s", title, list)
	}
}
