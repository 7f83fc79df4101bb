package loaders

import (
	"time"

	"github.com/doris-etl/doris-etl/loaders/internal/doris"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// Summary says what a run did.
type Summary struct {
	Files int `json:"files"`
	// SkippedFiles counts the empty files and the hidden names in the input folders.
	SkippedFiles int             `json:"skipped_files"`
	InputBytes   int64           `json:"input_bytes"`
	RowsRead     int64           `json:"rows_read"`
	Targets      []TargetSummary `json:"targets"`
	Seconds      float64         `json:"seconds"`
}

// TargetSummary says what one target got.
type TargetSummary struct {
	Output string `json:"output,omitempty"`
	Table  string `json:"table,omitempty"`
	// Via is "stream" or "mysql" for a table.
	Via     string `json:"via,omitempty"`
	Grouped bool   `json:"grouped"`
	// Rows and Bytes were written or sent.
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// AlreadyLoaded counts the rows that were not sent, because the same job had
	// loaded them before.
	AlreadyLoaded int64 `json:"already_loaded_rows,omitempty"`
	// SkippedIDs counts, by column, the bad ids that were taken as NULL.
	SkippedIDs   map[string]int64 `json:"skipped_ids,omitempty"`
	SpilledBytes int64            `json:"spilled_bytes,omitempty"`
}

func (r *run) summary(elapsed time.Duration) *Summary {
	s := &Summary{Files: len(r.listing.Files), SkippedFiles: r.listing.Skipped, RowsRead: r.read.Load(), Seconds: elapsed.Seconds()}
	for _, file := range r.listing.Files {
		s.InputBytes += file.Size
	}
	for _, t := range r.targets {
		s.Targets = append(s.Targets, t.summary())
	}
	return s
}

func (t *target) summary() TargetSummary {
	s := TargetSummary{Output: t.config.Output, Table: t.config.Table, Grouped: t.plan.Grouped(), Rows: t.sequence.Rows()}
	switch destination := t.sink.(type) {
	case *sink.File:
		s.Bytes = destination.Size()
	case *doris.Sink:
		report := destination.Report()
		s.Via, s.Rows, s.Bytes, s.AlreadyLoaded = string(report.Transport), report.Sent.Rows, report.Sent.Bytes, report.Skipped.Rows
	}
	if t.aggregation != nil {
		s.SpilledBytes = t.aggregation.Spilled()
	}
	for _, output := range t.plan.Outputs {
		if skipped := output.SkippedIDs(); skipped > 0 {
			if s.SkippedIDs == nil {
				s.SkippedIDs = map[string]int64{}
			}
			s.SkippedIDs[output.Name] = skipped
		}
	}
	return s
}
