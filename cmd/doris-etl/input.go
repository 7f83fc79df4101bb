package main

import (
	"fmt"
	"io"

	"github.com/doris-etl/doris-etl/loaders"
)

const inputHelp = `Each INPUT is a Parquet or ORC file, a folder of them, or a pattern.`

func printInput(w io.Writer, s loaders.InputSummary) {
	if s.SkippedFiles > 0 {
		fmt.Fprintf(w, "Skipped %s.\n", counted(int64(s.SkippedFiles), "hidden or empty file"))
	}
}
