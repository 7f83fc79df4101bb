package main

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/doris-etl/doris-etl/internal/suggest"
)

const anyNumber = math.MaxInt

// takes accepts so many arguments, and else says what they should be.
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return errors.New("name " + what)
		case len(args) > most:
			return fmt.Errorf("the argument %q is one too many; name %s", args[most], what)
		}
		return nil
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, not %q", cmd.Name(), args[0])
	}
	return nil
}

// group makes a command of one that only holds others.
func group(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.Args = noSubcommand
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(subcommands...)
	return cmd
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("there is no command %q%s", args[0], suggest.Hint(args[0], subcommandNames(cmd)))
	}
	return nil
}

func subcommandNames(cmd *cobra.Command) (names []string) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return names
}

// explainFlagError words a fault that was found while the flags were read.
func explainFlagError(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 { // the flag is that of a misspelt command
		return noSubcommand(cmd, cmd.Flags().Args())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		return fmt.Errorf("%w%s", err, suggest.Hint("--"+unknown.GetSpecifiedName(), names))
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		kinds := map[string]string{"bool": "true or false", "int": "a whole number", "int64": "a whole number", "uint32": "a whole number from 0 to 2^32-1"}
		if kind := kinds[flag.Value.Type()]; kind != "" {
			return fmt.Errorf("--%s is %q, but must be %s", flag.Name, invalid.GetValue(), kind)
		}
	}
	return err
}

// checkFlags also refuses a flag that is given empty, as by a variable that is not set.
// Taken for its default, it would drop a job file's filter, or append in place of overwriting.
func checkFlags(cmd *cobra.Command) error {
	var faults []error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if strings.TrimSpace(flag.Value.String()) == "" {
			faults = append(faults, fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name))
		}
	})
	return errors.Join(append(faults, cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())...)
}
