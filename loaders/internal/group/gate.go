package group

import (
	"math"
	"slices"

	"github.com/doris-etl/doris-etl/internal/expr"
)

// gate decides which rows go to a collector's table, and which past it to the logs.
//
// Once a table has outgrown the cache, a new key costs more there than its rows do in
// the logs. But logs grow with the rows and a table only with the keys. So while keys
// keep coming, a table takes only its commonest until the logs have had many rows for each
// that it holds, and then it doubles.
type gate struct {
	detourRows int // how many rows are logged for each group of the table

	position position
	capacity int // the groups that the table may have before it is judged again
	detour   int // the rows that are still to go to the logs

	trial trial
}

// trial is the latest rows, and the groups that they made beyond those allowed.
type trial struct{ rows, excess int }

type position uint8

const (
	open    position = iota
	closing          // the keys of one more trial become the regulars
	ajar             // the table takes only the regulars
	shut             // they come so seldom that looking does not pay
)

const (
	// cachedGroups is the most groups that a table can have and still be mostly in cache.
	cachedGroups = 1 << 16
	// trialRows is how many rows are watched to see whether keys keep coming.
	trialRows = 1 << 14
)

func newGate(aggregates []expr.Aggregate) gate {
	// A sketch's rows are set aside wherever they go, so logs then take little more memory than a table.
	if slices.ContainsFunc(aggregates, func(a expr.Aggregate) bool { return a.Func == expr.BitmapUnion || a.Func == expr.HLLUnion }) {
		return gate{detourRows: 256}
	}
	return gate{detourRows: 64}
}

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
	if g.position == closing {
		g.position, g.capacity, g.detour = ajar, 2*groups, g.detourRows*groups
	} else if groups > max(g.capacity, cachedGroups) && g.trial.excess > 0 {
		g.position = closing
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

func (g *gate) shutForGood() { g.position, g.detour = shut, math.MaxInt }

// emptied takes note that the table was spilled.
func (g *gate) emptied() {
	g.capacity, g.trial = 0, trial{}
	switch g.position {
	case closing:
		g.position = open
	case ajar:
		g.position = shut
	}
}
