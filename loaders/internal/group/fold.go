package group

import (
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

// folds is an aggregate whose state is one byte string, of the kind that it takes.
type folds struct {
	// fold returns the state that follows, if that is another.
	fold func(state, value []byte) (next []byte, changed bool)
	// result appends the aggregate's value for a state, which is nil if the group
	// had no value. If result is nil, the value is the state.
	result func(state []byte, out *column.Vector)

	states [][]byte
	bytes  int64
}

func (f *folds) grow(groups int) { f.states = extend(f.states, groups) }
func (f *folds) size() int64     { return sizeOf(f.states) + f.bytes }

func (f *folds) reset() {
	clear(f.states)
	f.states, f.bytes = f.states[:0], 0
}

func (f *folds) take(group uint32, value []byte) {
	state, changed := f.states[group], true
	if state == nil {
		state = []byte{}
	} else {
		value, changed = f.fold(state, value)
	}
	if changed {
		f.states[group] = append(state[:0], value...)
		f.bytes += int64(cap(f.states[group]) - cap(state))
	}
}

func (f *folds) add(groups []uint32, arg *column.Vector) {
	for i, group := range groups {
		if !arg.IsNull(i) {
			f.take(group, arg.Bytes(i))
		}
	}
}

func (f *folds) absorb(groups []uint32, from accumulator, theirs []uint32) {
	for i, group := range groups {
		if state := from.(*folds).states[theirs[i]]; state != nil {
			f.take(group, state)
		}
	}
}

// save marks a state with one byte, so that an empty one differs from none.
func (f *folds) save(dst []byte, group uint32) []byte {
	if f.states[group] == nil {
		return dst
	}
	return append(append(dst, 1), f.states[group]...)
}

func (f *folds) restore(group uint32, state []byte) error {
	if len(state) > 0 {
		f.take(group, state[1:])
	}
	return nil
}

func (f *folds) finish(group uint32, out *column.Vector) error {
	switch state := f.states[group]; {
	case f.result != nil:
		f.result(state, out)
	case state == nil:
		out.AppendNull()
	default:
		out.AppendBytes(state)
	}
	return nil
}

func newIntersections() *folds {
	var common []byte
	var builder dorisformat.BitmapBuilder
	return &folds{
		fold: func(state, value []byte) ([]byte, bool) {
			var err error
			common, err = dorisformat.AppendBitmapAnd(common[:0], state, value)
			mustBeValid(err)
			return common, true
		},
		result: func(state []byte, out *column.Vector) {
			// A group's only value is still in the form in which it came.
			if builder.Reset(); state != nil {
				mustBeValid(builder.Union(state))
			}
			out.EndBytes(builder.AppendTo(out.Data))
		},
	}
}

// mustBeValid takes the error from reading a sketch. Vectors of sketches hold
// only values that were validated, so there is none.
func mustBeValid(err error) {
	if err != nil {
		panic(err)
	}
}
