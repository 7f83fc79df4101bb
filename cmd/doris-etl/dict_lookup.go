package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

func newDictIDCommand() *cobra.Command {
	return dictAction{
		use: "id NAME KEY...", short: "Look up the ids of keys", lists: true,
		example: "  doris-etl dict id users 9e3779b97f4a7c15", args: takes(2, anyNumber, "a dictionary and at least one key"),
		do: func(cmd *cobra.Command, d *loaders.Dictionary, keys []string) (string, error) {
			missing, err := d.IDs(cmd.Context(), keys)
			if err == nil && missing > 0 {
				err = fmt.Errorf("there is no id for %s", counted(missing, "key"))
			}
			return "", err
		},
	}.command()
}

func newDictKeyCommand() *cobra.Command {
	return dictAction{
		use: "key NAME ID...", short: "Look up the keys of ids", lists: true,
		example: "  doris-etl dict key users 0 1 2", args: takes(2, anyNumber, "a dictionary and at least one id"),
		do: func(cmd *cobra.Command, d *loaders.Dictionary, texts []string) (_ string, err error) {
			ids := make([]uint64, len(texts))
			for i, text := range texts {
				if ids[i], err = strconv.ParseUint(text, 10, 63); err != nil {
					return "", configs.Invalid(fmt.Errorf("%q is not an id, which is a whole number from 0 to 2^63-1", text))
				}
			}
			missing, err := d.Keys(cmd.Context(), ids)
			if err == nil && missing > 0 {
				err = fmt.Errorf("there is no key for %s", counted(missing, "id"))
			}
			return "", err
		},
	}.command()
}

func newDictExportCommand() *cobra.Command {
	return dictAction{
		use: "export NAME [-o FILE]", short: "Write every key with its id", lists: true,
		example: "  doris-etl dict export users -o users.parquet", args: oneDictionary,
		do: func(cmd *cobra.Command, d *loaders.Dictionary, _ []string) (string, error) {
			return listed(d.Export(cmd.Context()))
		},
	}.command()
}

func listed(rows int64, err error) (string, error) {
	return "Listed " + counted(rows, "key") + ".", err
}

func newDictDecodeCommand() *cobra.Command {
	var bitmap, expression string
	cmd := dictAction{
		use: "decode NAME (INPUT... --column COLUMN | --bitmap BASE64) [-o FILE]", short: "Turn bitmaps back into the keys of their members",
		example: `  doris-etl dict decode users pages.parquet --column users --where "page = '/cart'" -o audience.csv
  doris-etl dict decode users --bitmap AQcAAAA=`,
		reads: true, lists: true,
		args: func(cmd *cobra.Command, args []string) error {
			switch err := nameAndOneOf(args, bitmap, "--bitmap"); {
			case err != nil:
				return err
			case bitmap == "" && expression == "":
				return errors.New("name the input's bitmaps with --column")
			case bitmap != "" && (expression != "" || cmd.Flags().Changed("where")):
				return errors.New("--column and --where are for input files")
			}
			return nil
		},
		do: func(cmd *cobra.Command, d *loaders.Dictionary, _ []string) (string, error) {
			if bitmap == "" {
				return listed(d.DecodeInput(cmd.Context(), expression))
			}
			value, err := textOrStdin(cmd, bitmap)
			if err == nil {
				value, err = sketchBytes(value)
			}
			if err != nil {
				return "", err
			}
			return listed(d.Decode(cmd.Context(), value))
		},
	}.command()
	cmd.Flags().StringVar(&expression, "column", "", "the `bitmaps` whose union over the input's rows to decode: a column, or an expression")
	cmd.Flags().StringVar(&bitmap, "bitmap", "", "the bitmap to decode, in `base64`, or - for standard input")
	return cmd
}
