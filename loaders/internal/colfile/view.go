package colfile

import "github.com/doris-etl/doris-etl/internal/column"

// View shows some rows of a vector of any form, in that vector's memory.
type View struct {
	rows, elements column.Vector
	ends           []uint32
}

// Of returns the rows of v from start up to end. They last until the next call.
func (w *View) Of(v *column.Vector, start, end int) *column.Vector {
	if end-start == v.Len() {
		return v
	}
	if v.Elements == nil {
		return slice(&w.rows, v, start, end)
	}
	var first uint32
	if start > 0 {
		first = v.Ends[start-1]
	}
	w.ends = w.ends[:0]
	for _, end := range v.Ends[start:end] {
		w.ends = append(w.ends, end-first)
	}
	w.rows = column.Vector{Type: v.Type, Elements: slice(&w.elements, v.Elements, int(first), int(v.Ends[end-1])), Ends: w.ends}
	if len(v.Nulls) > 0 {
		w.rows.Nulls = v.Nulls[start:end]
	}
	return &w.rows
}

// slice makes view some rows of a flat or coded vector, and returns it.
func slice(view, v *column.Vector, start, end int) *column.Vector {
	if v.Dict == nil {
		view.Slice(v, start, end)
	} else {
		*view = column.Vector{Type: v.Type, Dict: v.Dict, Codes: v.Codes[start:end]}
	}
	return view
}
