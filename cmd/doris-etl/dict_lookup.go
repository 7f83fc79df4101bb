package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders"
)

func newDictIDCommand() *cobra.Command {
	return dictAction{
		use: "id NAME KEY...", short: "Look up the ids of keys", args: cobra.MinimumNArgs(2), lists: true,
		do: func(ctx context.Context, d *loaders.Dictionary, keys []string) (string, error) {
			missing, err := d.IDs(ctx, keys)
			if err == nil && missing > 0 {
				err = fmt.Errorf("there is no id for %s", counted(missing, "key"))
			}
			return "", err
		},
	}.command()
}

func newDictKeyCommand() *cobra.Command {
	return dictAction{
		use: "key NAME ID...", short: "Look up the keys of ids", args: cobra.MinimumNArgs(2), lists: true,
		do: func(ctx context.Context, d *loaders.Dictionary, texts []string) (_ string, err error) {
			ids := make([]uint64, len(texts))
			for i, text := range texts {
				if ids[i], err = strconv.ParseUint(text, 10, 63); err != nil {
					return "", configs.Invalid(fmt.Errorf("%q is not an id, which is a whole number from 0 to 2^63-1", text))
				}
			}
			missing, err := d.Keys(ctx, ids)
			if err == nil && missing > 0 {
				err = fmt.Errorf("there is no key for %s", counted(missing, "id"))
			}
			return "", err
		},
	}.command()
}

func newDictExportCommand() *cobra.Command {
	return dictAction{
		use: "export NAME [-o FILE]", short: "Write every key with its id", args: cobra.ExactArgs(1), lists: true,
		do: func(ctx context.Context, d *loaders.Dictionary, _ []string) (string, error) {
			return listed(d.Export(ctx))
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
		example: `  doris-etl dict decode users uv.parquet --column users --where "page = '/cart'" -o audience.csv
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
		do: func(ctx context.Context, d *loaders.Dictionary, _ []string) (_ string, err error) {
			if bitmap == "" {
				return listed(d.DecodeInput(ctx, expression))
			}
			value := []byte(bitmap)
			if bitmap == "-" {
				value, err = io.ReadAll(io.LimitReader(os.Stdin, 2*column.MaxValueBytes-1))
			}
			if err == nil {
				value, err = sketchBytes(value)
			}
			if err != nil {
				return "", err
			}
			return listed(d.Decode(ctx, value))
		},
	}.command()
	cmd.Flags().StringVar(&expression, "column", "", "the `bitmaps` whose union over the input's rows to decode: a column, or an expression")
	cmd.Flags().StringVar(&bitmap, "bitmap", "", "one bitmap in `base64`, as bitmap_to_base64 gives it, or - for standard input")
	return cmd
}
