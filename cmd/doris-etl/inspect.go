package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

type inspectOptions struct {
	codecs        bool
	column, value string
	row           int64
}

func newInspectCommand() *cobra.Command {
	var o inspectOptions
	cmd := &cobra.Command{
		Use:   "inspect (FILE... | FILE --column NAME [--row N] | --value BASE64)",
		Short: "Show how a file is stored, or take a bitmap or an HLL apart",
		Example: `  doris-etl inspect events/2026-03-02.parquet
  doris-etl inspect events/2026-03-02.parquet --codecs
  doris-etl inspect uv.parquet --column users --row 3
  doris-etl inspect --value AQcAAAA=`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch given := cmd.Flags().Changed; {
			case given("value") == (len(args) > 0):
				return errors.New("name a file, or give --value")
			case given("column") && len(args) != 1, given("row") && !given("column"):
				return errors.New("one value is named by one file, --column and --row")
			}
			return nil
		},
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.codecs, "codecs", false, "try each integer pipeline on the first million values of each integer column")
	flags.StringVar(&o.column, "column", "", "the `name` of the column whose value to take apart")
	flags.Int64Var(&o.row, "row", 1, "the `number` of the row of that value, counted from 1")
	flags.StringVar(&o.value, "value", "", "the value to take apart, in `base64`, or - for standard input")
	addJSONFlag(cmd, "what files hold")
	configs.AddS3Flags(flags)
	cmd.MarkFlagsMutuallyExclusive("codecs", "column", "value")
	cmd.MarkFlagsMutuallyExclusive("json", "column", "value")
	return cmd
}

func (o *inspectOptions) run(cmd *cobra.Command, paths []string) error {
	job, err := configs.FromFlags(cmd.Flags())
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	var value []byte
	name := "the value"
	switch {
	case o.column != "":
		value, err = loaders.ReadValue(cmd.Context(), job.S3, paths[0], o.column, o.row)
		name = fmt.Sprintf("%s, row %d: %s", paths[0], o.row, o.column)
	case len(paths) > 0:
		return errors.Join(o.printFiles(cmd, out, job.S3, paths), out.Flush())
	default:
		value, err = textOrStdin(cmd, o.value)
	}
	if err != nil {
		return err
	}
	if err := printSketch(out, value); err != nil {
		return fmt.Errorf("%s is neither a bitmap nor an HLL: %w", name, err)
	}
	return out.Flush()
}

// textOrStdin returns a flag's value or, for "-", standard input.
func textOrStdin(cmd *cobra.Command, text string) ([]byte, error) {
	if text != "-" {
		return []byte(text), nil
	}
	return io.ReadAll(io.LimitReader(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)), 2*column.MaxValueBytes-1))
}

func (o *inspectOptions) printFiles(cmd *cobra.Command, w io.Writer, s3 configs.S3, paths []string) error {
	inspect := loaders.Inspect
	if o.codecs {
		inspect = loaders.CompareCodecs
	}
	files, err := inspect(cmd.Context(), s3, paths)
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(w, map[string]any{"files": files})
	}
	for i, file := range files {
		if i > 0 {
			fmt.Fprintln(w)
		}
		printFile(w, file)
		printPipelines(w, file)
	}
	return nil
}

func printFile(w io.Writer, f loaders.FileInfo) {
	part := "row group"
	if strings.HasPrefix(f.Format, "ORC") {
		part = "stripe"
	}
	printCells(w, fmt.Sprintf("%s: %s, %s in %s, %s", f.Path, f.Format, counted(f.Rows, "row"), counted(int64(f.Parts), part), size(f.Bytes)))
	if f.Writer != "" {
		printCells(w, "written by "+f.Writer)
	}
	fmt.Fprintln(w, "\ncolumn\ttype\tstored as\tencodings\tcompression\tsize")
	for _, c := range f.Columns {
		if c.Unreadable != "" {
			c.Type = "unreadable: " + c.Unreadable
		}
		printCells(w, c.Name, c.Type, c.StoredAs, strings.Join(c.Encodings, ", "), strings.Join(c.Codecs, ", "), size(c.Bytes))
	}
}

func printPipelines(w io.Writer, f loaders.FileInfo) {
	for _, c := range f.Columns {
		for i, p := range c.Pipelines {
			if i == 0 {
				fmt.Fprintln(w)
				printCells(w, c.Name, "bits per value", "million values a second")
				p.Name = "as in the file"
			}
			printCells(w, "  "+p.Name, fmt.Sprintf("%14.2f", p.BitsPerValue), fmt.Sprintf("%23.0f", p.ValuesPerSecond/1e6))
		}
	}
}

func printCells(w io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = printable.String(cell)
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}
