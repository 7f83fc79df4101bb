package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

func newDictCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "dict COMMAND",
		Short: "Look into the dictionaries that dict_id fills, and turn bitmaps back into users",
		Long: `dict_id('users', device) gives each distinct string or integer a dense id that never
changes. The dictionary is in the state folder and, once a job has loaded its ids,
in the table doris_etl_dict_users beside that job's table.

With --database, a command first catches up from that table.`,
		Example: `  doris-etl build events/ --columns "page, users=to_bitmap(dict_id('users', device))" -o pages.parquet
  doris-etl dict decode users pages.parquet --column users -o devices.csv`,
	}, newDictListCommand(), newDictIDCommand(), newDictKeyCommand(), newDictDecodeCommand(),
		newDictExportCommand(), newDictImportCommand(), newDictCheckCommand(), newDictSyncCommand())
}

var oneDictionary = takes(1, 1, "one dictionary")

// dictAction is a command on the dictionary that its first argument names.
type dictAction struct {
	use, short, example string
	args                cobra.PositionalArgs
	// reads says that the other arguments are input files, and lists that the result is entries.
	reads, lists bool
	// do returns a sentence on what it did, or none.
	do func(cmd *cobra.Command, d *loaders.Dictionary, args []string) (string, error)
}

func (a dictAction) command() *cobra.Command {
	cmd := &cobra.Command{Use: a.use, Short: a.short, Example: a.example, Args: a.args, ValidArgsFunction: completeDictionary(a.reads)}
	flags, target := cmd.Flags(), configs.Target{}
	database := flags.String("database", "", "the Doris `database` that has the dictionary too")
	if a.lists {
		flags.StringVarP(&target.Output, "output", "o", "", outputHelp+orTable)
	}
	if a.reads {
		configs.AddFlags(flags)
		hideFlags(cmd, "removed-once-loaded")
	} else {
		borrowFlags(cmd, "memory", "workers", "temp-dir")
		if a.lists {
			configs.AddS3Flags(flags)
		}
	}
	configs.AddStateFlags(flags)
	configs.AddDorisFlags(flags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var paths []string
		if a.reads {
			paths = args[1:]
		}
		job, err := jobOf(cmd, paths, target)
		if err != nil {
			return err
		}
		d, err := loaders.OpenDictionary(cmd.Context(), job, args[0], *database, loaders.WithStdout(stdout(cmd)))
		if err != nil {
			return err
		}
		defer d.Close()
		printCatchUp(cmd.ErrOrStderr(), d.Summary())
		sentence, err := a.do(cmd, d, args[1:])
		if err == nil && sentence != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), printable.String(sentence))
		}
		return err
	}
	return cmd
}

func printCatchUp(w io.Writer, s loaders.DictionarySummary) {
	if s.CaughtUp > 0 {
		fmt.Fprintf(w, "Fetched %s from %s.\n", counted(int64(s.CaughtUp), "key"), printable.String(s.Table))
	}
}

func describeGrowth(s loaders.DictionarySummary) string {
	return fmt.Sprintf("Added %s to dictionary %s, which has %s.", counted(int64(s.Added), "key"), s.Name, humanize.Comma(int64(s.Keys)))
}

type dictInfo struct {
	Name  string `json:"name"`
	Keys  uint64 `json:"keys"`
	Steps uint64 `json:"steps"`
	Bytes int64  `json:"bytes"`
	Mark  string `json:"mark"`
}

func newDictListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the dictionaries in the state folder",
		Example:           "  doris-etl dict list",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	configs.AddStateFlags(cmd.Flags())
	addJSONFlag(cmd, "the list")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		state, err := stateFolder(cmd)
		if err != nil {
			return err
		}
		found, err := dictionary.List(state)
		infos := []dictInfo{}
		for _, d := range found {
			if err = errors.Join(err, d.Err); d.Err == nil {
				infos = append(infos, dictInfo{d.Name, d.Head.Keys, d.Head.Number, d.Bytes, d.Head.String()})
			}
		}
		switch {
		case wantsJSON(cmd):
			return errors.Join(err, printJSON(cmd.OutOrStdout(), infos))
		case len(found) == 0 && err == nil:
			fmt.Fprintf(cmd.ErrOrStderr(), "There is no dictionary in %s.\n", printable.String(state))
			return nil
		}
		w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, "name\tkeys\tsteps\tsize")
		for _, d := range infos {
			fmt.Fprintf(w, "%s\t%s\t%d\t%s\n", d.Name, humanize.Comma(int64(d.Keys)), d.Steps, size(d.Bytes))
		}
		return errors.Join(err, w.Flush())
	}
	return cmd
}

func stateFolder(cmd *cobra.Command) (string, error) {
	job, err := configs.FromFlags(cmd.Flags())
	if err != nil {
		return "", err
	}
	return job.State()
}

func newDictImportCommand() *cobra.Command {
	var mapping loaders.Mapping
	cmd := dictAction{
		use: "import NAME (INPUT... | --table DB.TABLE)", short: "Take over keys that have ids already, from files or from Doris", reads: true,
		example: `  doris-etl dict import devices mapping.parquet --key device --id uid
  doris-etl dict import devices --table dw.user_ids --key device --id uid --mysql fe:9030 --database dw`,
		args: func(cmd *cobra.Command, args []string) error {
			if mapping.Table != "" && cmd.Flags().Changed("where") {
				return errors.New("--where filters files, not a table")
			}
			return nameAndOneOf(args, mapping.Table, "--table")
		},
		do: func(cmd *cobra.Command, d *loaders.Dictionary, _ []string) (string, error) {
			err := d.Import(cmd.Context(), mapping)
			return describeGrowth(d.Summary()), err
		},
	}.command()
	cmd.Flags().StringVar(&mapping.Table, "table", "", "the `database.table` to read, in place of files")
	cmd.Flags().StringVar(&mapping.Key, "key", loaders.DictionaryKey, "the `column` of keys")
	cmd.Flags().StringVar(&mapping.ID, "id", loaders.DictionaryID, "the `column` of ids")
	return cmd
}

func nameAndOneOf(args []string, value, flag string) error {
	if len(args) == 0 || (len(args) > 1) == (value != "") {
		return fmt.Errorf("name a dictionary, and then either input files or %s", flag)
	}
	return nil
}

func newDictCheckCommand() *cobra.Command {
	return dictAction{
		use: "check NAME", short: "Verify every stored byte and, with --database, every row in Doris", args: oneDictionary,
		example: "  doris-etl dict check users",
		do: func(cmd *cobra.Command, d *loaders.Dictionary, _ []string) (string, error) {
			err := d.Check(cmd.Context())
			return describeState(d.Summary(), "is sound"), err
		},
	}.command()
}

func newDictSyncCommand() *cobra.Command {
	return dictAction{
		use: "sync NAME --database DB --mysql HOST:PORT", short: "Bring the state folder and Doris up to each other", args: oneDictionary,
		example: "  doris-etl dict sync users --database dw --mysql fe:9030",
		do: func(cmd *cobra.Command, d *loaders.Dictionary, _ []string) (string, error) {
			err := d.Sync(cmd.Context())
			return describeState(d.Summary(), "is up to date"), err
		},
	}.command()
}

func describeState(s loaders.DictionarySummary, state string) string {
	if s.Table != "" {
		state += ", here and in " + s.Table
	}
	return fmt.Sprintf("Dictionary %s has %s and %s.", s.Name, counted(int64(s.Keys), "key"), state)
}
