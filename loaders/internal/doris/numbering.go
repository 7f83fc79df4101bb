package doris

import "github.com/doris-etl/doris-etl/internal/column"

// Numberings says, by column in lower case, whose ids are in the rows that a load will join.
func (t *Table) Numberings(load *Load) map[string]column.Numbering {
	return t.ledger.Numberings(load.Run)
}
