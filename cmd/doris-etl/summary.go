package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

// report writes a command's result, if it has one: to w in words, or with --json to standard output.
func report[T any](cmd *cobra.Command, w io.Writer, result *T, inWords func(io.Writer, *T)) error {
	switch {
	case result == nil:
	case wantsJSON(cmd):
		return printJSON(cmd.OutOrStdout(), result)
	default:
		inWords(w, result)
	}
	return nil
}

func printJSON(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) }

func printSummary(w io.Writer, s *loaders.Summary) {
	fmt.Fprintf(w, "Read %s from %s (%s) in %.2f s.\n", counted(s.RowsRead, "row"), counted(int64(s.Files), "file"), size(s.InputBytes), s.Seconds)
	printInput(w, s.InputSummary)
	for _, t := range s.Targets {
		printTarget(w, t)
	}
}

func printInput(w io.Writer, s loaders.InputSummary) {
	if s.SkippedFiles > 0 {
		fmt.Fprintf(w, "Skipped %s.\n", counted(int64(s.SkippedFiles), "hidden or empty file"))
	}
	if s.PrunedPaths > 0 {
		fmt.Fprintf(w, "The filter ruled out %s by name.\n", counted(int64(s.PrunedPaths), "path"))
	}
	if s.PrunedGroups > 0 {
		fmt.Fprintf(w, "The filter ruled out %s (%s) by statistics.\n", counted(int64(s.PrunedGroups), "row group"), counted(s.PrunedRows, "row"))
	}
	if len(s.ShadowedColumns) > 0 {
		fmt.Fprintf(w, "Took %s from the folders' names, not from the files.\n", printable.String(strings.Join(s.ShadowedColumns, ", ")))
	}
}

func printTarget(w io.Writer, t loaders.TargetSummary) {
	unit := "row"
	if t.Grouped {
		unit = "group"
	}
	if t.RowsFiltered > 0 {
		fmt.Fprintf(w, "Used %s and filtered out %s.\n", counted(t.RowsUsed, "row"), humanize.Comma(t.RowsFiltered))
	}
	for _, name := range slices.Sorted(maps.Keys(t.SkippedIDs)) {
		fmt.Fprintf(w, "Skipped %s in %s.\n", counted(t.SkippedIDs[name], "bad id"), printable.String(name))
	}
	for _, d := range t.Dictionaries {
		if printCatchUp(w, d); d.Keys > 0 {
			fmt.Fprintln(w, describeGrowth(d))
		}
	}
	if t.SpilledBytes > 0 {
		fmt.Fprintf(w, "Spilled %s to temporary files.\n", size(t.SpilledBytes))
	}
	switch rows := counted(t.Rows, unit); {
	case t.Table != "":
		printLoad(w, t, unit)
	case t.Output != "":
		fmt.Fprintf(w, "Wrote %s (%s) to %s.\n", rows, size(t.Bytes), printable.String(t.Output))
	default:
		fmt.Fprintf(w, "Showed %s.\n", rows)
	}
}

func counted(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
