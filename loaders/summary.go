package loaders

import "time"

// Summary says what a run did.
type Summary struct {
	InputSummary
	RowsRead int64           `json:"rows_read"`
	Targets  []TargetSummary `json:"targets"`
	Seconds  float64         `json:"seconds"`
}

// TargetSummary says what one target got.
type TargetSummary struct {
	Output  string `json:"output,omitempty"`
	Table   string `json:"table,omitempty"`
	Grouped bool   `json:"grouped"`
	// Rows and Bytes were written or sent.
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	LoadSummary
	// RowsUsed passed the filter and RowsFiltered did not. Together they are the rows
	// that were read for this target.
	RowsUsed     int64 `json:"rows_used"`
	RowsFiltered int64 `json:"rows_filtered"`
	// SkippedIDs counts, by column, the bad ids that were taken as NULL.
	SkippedIDs   map[string]int64 `json:"skipped_ids,omitempty"`
	SpilledBytes int64            `json:"spilled_bytes,omitempty"`
	// Dictionaries are those whose ids it has used.
	Dictionaries []DictionarySummary `json:"dictionaries,omitempty"`
}

func (r *run) summary(elapsed time.Duration) *Summary {
	s := &Summary{InputSummary: r.inputSummary(), RowsRead: r.read.Load(), Seconds: elapsed.Seconds()}
	for _, t := range r.targets {
		s.Targets = append(s.Targets, t.summary())
	}
	return s
}

func (t *target) summary() TargetSummary {
	s := TargetSummary{Output: t.config.Output, Table: t.config.Table, Grouped: t.plan.Grouped(), Rows: t.sequence.Rows()}
	s.RowsUsed, s.RowsFiltered = t.plan.Rows()
	s.RowsFiltered += t.unread
	if file, ok := t.sink.(interface{ Size() int64 }); ok {
		s.Bytes = file.Size()
	} else if s.Table != "" {
		t.summarizeLoad(&s)
	}
	if t.aggregation != nil {
		s.SpilledBytes = t.aggregation.Spilled()
	}
	for _, u := range t.uses {
		s.Dictionaries = append(s.Dictionaries, u.summary)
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
