package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

const inputHelp = `Each INPUT is a Parquet or ORC file, a folder of them, or a quoted pattern such as
'logs/**/*.orc', on disk or as an s3:// URL; @FILE reads one INPUT from each line
of FILE. A folder named key=value gives its files a column.`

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
