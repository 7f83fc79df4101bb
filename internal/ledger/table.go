package ledger

import (
	"maps"
	"slices"
)

// Table is what can be seen of a table now. Over HTTP that is nothing: the zero Table.
type Table struct {
	Partitions Partitions
	Empty      bool
}

// survey compares a table with what the runs left in it.
type survey struct {
	Table
	// emptied is the number of the first run whose rows are not known to have been
	// removed behind the ledger's back, and replaced that of the last overwrite of everything.
	emptied, replaced int64
	// refilled has, by partition ID, the last run that filled it again on purpose: any
	// overwrite, or a reload by the target that asks, since it brings back no other's rows.
	refilled map[int64]int64
}

func (h *History) survey(table Table, asker Key) *survey {
	s := &survey{Table: table, refilled: map[int64]int64{}}
	seenRows := false
	for _, run := range h.Runs {
		if !run.landed() {
			continue
		}
		if run.Emptied {
			s.emptied, seenRows = run.Number, false
		}
		if run.Whole {
			s.replaced = run.Number
		}
		if run.Overwrite != "" || run.Reload && run.SameTarget(asker) && overlap(run.Period, asker.Period) {
			for _, p := range run.Partitions {
				s.refilled[p.ID] = run.Number
			}
		}
		seenRows = seenRows || run.Loaded.Rows > 0
	}
	if table.Empty && seenRows {
		s.emptied = int64(len(h.Runs)) + 1
	}
	return s
}

// loss says how rows of a run were removed behind the ledger's back, if they were.
// A partition that is merely missing has expired.
func (s *survey) loss(run *Run) string {
	if run.Number < s.emptied && run.Loaded.Rows > 0 {
		return "it has been emptied or recreated"
	}
	for _, name := range slices.Sorted(maps.Keys(run.Partitions)) {
		if now, ok := s.Partitions[name]; ok && now.ID != run.Partitions[name].ID && s.refilled[now.ID] < run.Number {
			return "its partition " + name + " has been emptied or recreated"
		}
	}
	return ""
}

// untouched reports whether all that an overwrite replaced is as it left it.
func (s *survey) untouched(run *Run) bool {
	for name, p := range run.Partitions {
		if s.Partitions[name] != p {
			return false
		}
	}
	return !run.Whole || len(s.Partitions) == len(run.Partitions)
}
