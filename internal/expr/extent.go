package expr

import (
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// extent is what a node may give in some rows.
type extent struct {
	nulls, values, fails bool
	// The values lie between two rows of samples, unless they are unbounded. Row
	// zero of samples is NULL.
	unbounded       bool
	samples         column.Vector
	least, greatest int

	endRows [3]uint32
}

// reset makes e the extent of no rows.
func (e *extent) reset(t column.Type) {
	*e = extent{samples: e.samples}
	e.samples.Reset(t)
	e.samples.AppendNull()
}

func (e *extent) setUnknown() { e.nulls, e.values, e.fails, e.unbounded = true, true, true, true }

func (e *extent) setRange(r column.Range) {
	switch {
	case r.OnlyNulls || e.samples.Type.Kind == column.Null:
		e.nulls = true
		return
	case r.Bounds != nil:
		e.add(r.Bounds, 0)
		e.add(r.Bounds, 1)
	default:
		e.values, e.unbounded = true, true
	}
	e.nulls = !r.NoNulls
}

// add widens e to hold a row of v.
func (e *extent) add(v *column.Vector, row int) {
	switch {
	case v.IsNull(row):
		e.nulls = true
	case v.Type.IsBytes():
		e.samples.AppendBytes(v.Bytes(row))
		e.widen()
	default:
		e.allow(v.Words[row], true)
	}
}

// allow widens e to hold a word, if that is possible.
func (e *extent) allow(w int64, possible bool) {
	if possible {
		e.samples.AppendWord(w)
		e.widen()
	}
}

func (e *extent) widen() {
	last := e.samples.Len() - 1
	if e.least == 0 || order(&e.samples, last, &e.samples, e.least) < 0 {
		e.least = last
	}
	if e.greatest == 0 || order(&e.samples, last, &e.samples, e.greatest) > 0 {
		e.greatest = last
	}
	e.values = true
}

// include widens e to hold all that other does.
func (e *extent) include(other *extent) {
	if other.least != 0 {
		e.add(&other.samples, other.least)
		e.add(&other.samples, other.greatest)
	}
	e.nulls, e.values = e.nulls || other.nulls, e.values || other.values
	e.fails, e.unbounded = e.fails || other.fails, e.unbounded || other.unbounded
}

// ofTest sets e for a test that never fails and is NULL where an argument is. It
// gives the word yes only if possible says so, which is asked of bounded arguments.
func (e *extent) ofTest(args []*extent, yes int64, possible func() bool) {
	for _, arg := range args {
		e.nulls, e.fails = e.nulls || arg.nulls, e.fails || arg.fails
	}
	if !slices.ContainsFunc(args, func(arg *extent) bool { return !arg.values }) {
		e.allow(1-yes, true)
		e.allow(yes, slices.ContainsFunc(args, func(arg *extent) bool { return arg.unbounded }) || possible())
	}
}

// may reports whether an extent of booleans holds a word.
func (e *extent) may(w int64) bool {
	return e.values && (e.unbounded || e.samples.Words[e.least] <= w && w <= e.samples.Words[e.greatest])
}

// settled reports whether every row has the same value, which is not NULL.
func (e *extent) settled() bool {
	return e.values && !e.nulls && !e.fails && !e.unbounded && e.single()
}

// The methods below are for bounded extents.

// single reports whether there is at most one value besides NULL.
func (e *extent) single() bool { return e.least == e.greatest }

func (e *extent) finite() bool {
	return !e.samples.Type.IsFloat() || isFinite(e.samples.Float(e.least)) && isFinite(e.samples.Float(e.greatest))
}

// isBelow reports whether each value is less than every one of other.
func (e *extent) isBelow(other *extent) bool {
	return order(&e.samples, e.greatest, &other.samples, other.least) < 0
}

// ends returns the rows of samples that stand for the whole.
func (e *extent) ends() []uint32 {
	rows := e.endRows[:0]
	if e.nulls {
		rows = append(rows, 0)
	}
	if e.values {
		rows = append(rows, uint32(e.least))
	}
	if !e.single() {
		rows = append(rows, uint32(e.greatest))
	}
	return rows
}
