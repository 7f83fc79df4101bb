package group

// gate decides which rows go to a collector's table, and which past it to the logs.
//
// Once a table has outgrown the cache, a new key costs more there than its rows do in
// the logs. But logs grow with the rows and a table only with the keys. So while keys
// keep coming, a table takes no new ones until the logs have had many rows for each
// that it holds, and then it doubles.
type gate struct {
	position position
	capacity int // the groups that the table may have before it is judged again
	detour   int // the rows that are still to go to the logs

	trial trial
}

// trial is the latest rows, and the groups that they made beyond those allowed.
type trial struct{ rows, excess int }

type position uint8

const (
	open position = iota
	ajar          // the table takes only the keys that it has
	shut          // it has so few that looking does not pay
)

const (
	// cachedGroups is the most groups that a table can have and still be mostly in cache.
	cachedGroups = 1 << 16
	// trialRows is how many rows are watched to see whether keys keep coming.
	trialRows = 1 << 14
	// detourRows is how many rows are logged for each group of the table.
	detourRows = 64
)

// admitted takes note of rows that went through the open gate and made some of the table's groups.
// More new groups are allowed if they were found by their codes, which the logs would have to spell out.
func (g *gate) admitted(rows, made, groups int, byCodes bool) {
	allowed := rows / 8
	if byCodes {
		allowed = rows * 3 / 4
	}
	if g.trial = (trial{g.trial.rows + rows, g.trial.excess + made - allowed}); g.trial.rows < trialRows {
		return
	}
	if groups > max(g.capacity, cachedGroups) && g.trial.excess > 0 {
		g.position, g.capacity, g.detour = ajar, 2*groups, detourRows*groups
	}
	g.trial = trial{}
}

// diverted takes note that some of a batch's rows went to the logs.
func (g *gate) diverted(some, rows int) {
	if g.detour -= some; g.detour <= 0 {
		g.position = open
	} else if 4*some > 3*rows {
		g.position = shut
	}
}

// emptied takes note that the table was spilled.
func (g *gate) emptied() {
	if g.capacity, g.trial = 0, (trial{}); g.position == ajar {
		g.position = shut
	}
}
