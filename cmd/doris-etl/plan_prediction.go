package main

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/loaders"
)

func printPrediction(w io.Writer, p *loaders.Prediction, grouped bool) {
	count := humanize.Comma
	if p.Confidence == "exact" {
		fmt.Fprintf(w, "\nMeasured on all %s:\n", counted(p.Sample.Rows, "row"))
	} else {
		count = roughly
		fmt.Fprintf(w, "\nPredicted with %s confidence, from %s (%.3g%%) in %s:\n", p.Confidence, counted(p.Sample.Rows, "row"),
			100*float64(p.Sample.Rows)/float64(p.Sample.Of), counted(int64(p.Sample.Parts), "row group"))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	line := func(label string, r loaders.Range, show func(int64) string) {
		fmt.Fprintf(table, "  %s\t%s", label, show(r.Likely))
		if r.Low != r.High {
			fmt.Fprintf(table, " (%s to %s)", show(r.Low), show(r.High))
		}
		fmt.Fprintln(table)
	}
	line(map[bool]string{false: "rows", true: "groups"}[grouped], p.Rows, count)
	for _, s := range p.Sketches {
		line(printable.String(s.Column), s.Bytes, size)
		line("  largest value", s.Largest, size)
		if s.IDs.High > 0 {
			line("  distinct ids", s.IDs, roughly)
		}
	}
	line("as text", p.Bytes, size)
	line("memory", p.Memory, size)
	_ = table.Flush() // as with the other lines, a closed output is no failure of the plan

	if p.Spills {
		fmt.Fprintln(w, "The groups would outgrow --memory, and go through temporary files.")
	}
	if grouped && p.RawRows > 0 {
		bytes := "and " + size(p.SavedBytes)
		if p.SavedBytes < 0 {
			bytes = "but sends " + size(-p.SavedBytes) + " more"
		}
		fmt.Fprintf(w, "Against %s raw rows (%s as text), grouping saves %.4g%% of the rows %s.\n",
			count(p.RawRows), size(p.RawBytes), math.Floor(1e4*float64(max(p.SavedRows, 0))/float64(p.RawRows))/100, bytes) // never rounded up to 100
	}
	for _, s := range p.Sketches {
		if loss := s.HashLoss; loss != nil && math.Round(loss.IDs) > 0 {
			fmt.Fprintf(w, "bitmap_hash is expected to lose %s ids (%s) of all in %s, and %s of its largest value.\n",
				roughly(int64(math.Round(loss.IDs))), percent(loss.Share), printable.String(s.Column), percent(loss.LargestShare))
		}
	}
	for _, advice := range p.Advice {
		fmt.Fprintf(w, "Advice: %s.\n", printable.String(advice.Text))
	}
}

func percent(share float64) string {
	if share < 1e-5 {
		return "under 0.001%"
	}
	return fmt.Sprintf("%.2g%%", 100*share)
}

// roughly shows a count to three digits, so that a guess does not look like a fact.
func roughly(n int64) string {
	unit := int64(1)
	for n/unit >= 1000 {
		unit *= 10
	}
	return humanize.Comma((n + unit/2) / unit * unit)
}
