package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/dictionary"
)

func newCompletionCommand() *cobra.Command {
	const shells = "bash, zsh, fish or powershell"
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for " + shells,
		Long:  "Have the shell read it when it starts. That of bash needs the package bash-completion.",
		Example: `  doris-etl completion bash > ~/.local/share/bash-completion/completions/doris-etl
  doris-etl completion fish > ~/.config/fish/completions/doris-etl.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(takes(1, 1, "one shell: "+shells), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, w := cmd.Root(), cmd.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(w, true)
			case "zsh":
				return root.GenZshCompletion(w)
			case "fish":
				return root.GenFishCompletion(w, true)
			default:
				return root.GenPowerShellCompletionWithDesc(w)
			}
		},
	}
}

// choices are the values of the flags that have only a few.
var choices = map[string][]string{
	"compression":     {"none", "lz4", "gzip"},
	"log-format":      {"text", "json"},
	"log-level":       {"debug", "info", "warn", "error"},
	"mysql-tls":       {"on", "off"},
	"redirect-policy": {"direct", "public", "private", "public-private"},
	"s3-addressing":   {configs.PathStyle, configs.VirtualStyle},
	"settle":          {"loaded", "absent", "abandon"},
	"via":             {"stream", "mysql"},
}

// addCompletions has the shell offer files, folders or choices as the value of each flag of
// a tree of commands, by what its description calls it. Arguments are files unless their
// command says otherwise.
func addCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		directive := cobra.ShellCompDirectiveNoFileComp
		switch value, _ := pflag.UnquoteUsage(flag); value {
		case "file":
			directive = cobra.ShellCompDirectiveDefault
		case "folder":
			directive = cobra.ShellCompDirectiveFilterDirs
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices[flag.Name], directive)) // it exists, and has none yet
	})
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func completeJobFile(*cobra.Command, []string, string) (extensions []string, _ cobra.ShellCompDirective) {
	for _, extension := range configs.FileExtensions() {
		extensions = append(extensions, strings.TrimPrefix(extension, "."))
	}
	return extensions, cobra.ShellCompDirectiveFilterFileExt
}

// completeDictionary offers the names in the state folder, and after one of them what the rest are.
func completeDictionary(restAreFiles bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) > 0 && restAreFiles {
			return nil, cobra.ShellCompDirectiveDefault
		}
		if state, err := stateFolder(cmd); err == nil && len(args) == 0 {
			found, _ := dictionary.List(state) // a shell has no place for an error
			for _, d := range found {
				names = append(names, d.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
