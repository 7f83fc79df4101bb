package source

import (
	"slices"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// Constant columns all point into these, which nothing changes.
var (
	zeros    [column.BatchRows]uint32
	allNulls = slices.Repeat([]bool{true}, column.BatchRows)
)

// adapter gives a file's column the type that the dataset has for it.
type adapter struct {
	to    column.Type
	clock *column.Clock

	out   column.Vector
	inner *adapter // for a list's elements or a dictionary
	// The last dictionary, before and after.
	dict, adaptedDict *column.Vector
	null              *column.Vector
	values            column.Vector
}

// constant returns a column with the one row of value in every row.
func (a *adapter) constant(value *column.Vector, rows int) *column.Vector {
	a.out = column.Vector{Type: a.to, Dict: value, Codes: zeros[:rows:rows]}
	return &a.out
}

func (a *adapter) nulls(list bool, rows int) *column.Vector {
	if list {
		a.values.Reset(a.to)
		a.out = column.Vector{Type: a.to, Elements: &a.values, Ends: zeros[:rows:rows], Nulls: allNulls[:rows:rows]}
		return &a.out
	}
	if a.null == nil {
		a.null = &column.Vector{Type: a.to}
		a.null.AppendNull()
	}
	return a.constant(a.null, rows)
}

// firstMisfit returns the first row with a value that adapt would change, or -1.
func (a *adapter) firstMisfit(v *column.Vector) int {
	switch {
	case a.to.Kind != column.Uint64 || v.Type.Kind == column.Uint64:
		return -1
	case v.Dict != nil:
		return slices.IndexFunc(v.Codes, func(code uint32) bool { return v.Dict.Words[code] < 0 })
	case v.Elements != nil:
		element := a.firstMisfit(v.Elements)
		return slices.IndexFunc(v.Ends, func(end uint32) bool { return element >= 0 && int(end) > element })
	}
	return slices.IndexFunc(v.Words, func(word int64) bool { return word < 0 })
}

func (a *adapter) adapt(v *column.Vector) *column.Vector {
	if v.Type == a.to {
		return v
	}
	if a.inner == nil && (v.Dict != nil || v.Elements != nil) {
		a.inner = &adapter{to: a.to, clock: a.clock}
	}
	a.out = *v
	a.out.Type = a.to
	switch {
	case v.Elements != nil:
		a.out.Elements = a.inner.adapt(v.Elements)
	case v.Dict != nil:
		if a.dict != v.Dict {
			a.dict, a.adaptedDict = v.Dict, new(*a.inner.adapt(v.Dict))
		}
		a.out.Dict = a.adaptedDict
	case a.to.IsBytes() && !v.Type.IsBytes(): // NULLs, or short decimals
		a.values.Reset(a.to)
		for i, word := range v.Words {
			if v.IsNull(i) {
				a.values.AppendNull()
			} else {
				a.values.AppendUnscaled(column.Int128Of(word))
			}
		}
		return &a.values
	case v.Type.Kind == column.Instant && a.clock.Zone != time.UTC:
		a.values.Words = column.Resize(a.values.Words, v.Len())
		a.out.Words = a.values.Words
		wallTimes(a.out.Words, v, a.clock)
	}
	return &a.out
}

func wallTimes(dst []int64, v *column.Vector, clock *column.Clock) {
	// No zone changes its offset and changes it back within a day.
	least, greatest := simd.MinMax(v.Words)
	if offset := clock.Wall(least) - least; len(v.Nulls) == 0 && uint64(greatest-least) < column.MicrosPerDay && clock.Wall(greatest)-greatest == offset {
		for i, instant := range v.Words {
			dst[i] = instant + offset
		}
		return
	}
	for i, instant := range v.Words {
		if dst[i] = 0; !v.IsNull(i) {
			dst[i] = clock.Wall(instant)
		}
	}
}

// adaptBounds is adapt for [column.Range.Bounds], and makes a new vector.
func adaptBounds(bounds *column.Vector, to column.Type, clock *column.Clock) *column.Vector {
	a := adapter{to: to, clock: clock}
	if bounds == nil || a.firstMisfit(bounds) >= 0 {
		return nil
	}
	if bounds.Type.Kind != column.Instant || clock.Zone == time.UTC {
		return a.adapt(bounds)
	}
	// A zone's clocks step back now and then, so a time between the two instants
	// can be outside the times at them. Those steps are never longer than a day.
	least, greatest := bounds.Words[0], bounds.Words[1]
	const day = column.MicrosPerDay
	if least < -farthest || greatest > farthest {
		return nil
	}
	offset := func(instant int64) int64 { return clock.Wall(instant) - instant }
	return &column.Vector{Type: to, Words: []int64{
		least + min(offset(least), offset(min(least+day, greatest))),
		greatest + max(offset(greatest), offset(max(greatest-day, least))),
	}}
}

// farthest leaves room to add an offset to an instant.
const farthest = 1 << 62
