package ledger

import (
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Numberings says, by column in lower case, whose ids are in the rows that a run will
// join, which may be the open one. The zero Run gives those of the whole table. A
// column that has had numbers of no dictionary has the zero Numbering.
func (h *History) Numberings(next *Run) map[string]column.Numbering {
	found, replaced := map[string]column.Numbering{}, map[string]bool{next.Overwrite: true}
	if next.Number == 0 && (next.Whole || next.Emptied) {
		return found
	}
	for _, run := range slices.Backward(h.Runs) {
		if run.State == Undone || run.Overwrite != "" && (run.State == Abandoned || replaced[run.Overwrite] && run.Number != next.Number) {
			continue
		}
		for name, n := range run.Numberings {
			if _, later := found[name]; !later { // whose marks cover this one's
				found[name] = n
			}
		}
		if replaced[run.Overwrite] = true; run.Whole || run.Emptied {
			break
		}
	}
	return found
}
