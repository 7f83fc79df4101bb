package expr

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// easyToGroup gives a key the form in which grouping finds it fastest: a small
// dictionary, or else plain words in a narrow range.
func easyToGroup(x term) term {
	if x.newKernel == nil || x.typ.IsBytes() || x.typ.IsFloat() {
		return comparableFloats(x)
	}
	return recoded(x, func(v *column.Vector) bool { return len(v.Nulls) > 0 || v.Type.Kind == column.DateTime })
}

// coded gives words that have few distinct values a dictionary, so that what comes
// next is computed once for each.
func coded(x term) term { return recoded(x, func(*column.Vector) bool { return true }) }

func recoded(x term, wanted func(flat *column.Vector) bool) term {
	result := applyWith(x.typ, func() kernel {
		r, flat := new(recoder), new(column.Vector)
		return func(out *output, args []*column.Vector) {
			v := args[0]
			if v.Dict == nil || v.Dict.Len() > keptEntries {
				if v = v.Flat(flat); v.Len() > 1 && wanted(v) && r.recode(v) {
					v = &r.result
				}
			}
			out.borrow(v)
		}
	}, x)
	result.raw = true
	return result.monotone()
}

const (
	// A dictionary of up to keptEntries grows to take a new value. A larger one starts
	// afresh, since in rows that are ordered by time the old values do not come back.
	keptEntries = 64
	slotBits    = 12
	maxRecoded  = 1 << slotBits / 4
	// restBatches go by after one that had too many values.
	restBatches = 64
)

// recoder numbers the distinct words that it has seen lately. NULL is number zero.
type recoder struct {
	result column.Vector
	words  []int64
	slots  *[1 << slotBits]uint16
	rest   int
}

// recode sets result to the rows of v, or reports false if they have too many values.
func (r *recoder) recode(v *column.Vector) bool {
	if r.rest > 0 {
		r.rest--
		return false
	}
	r.result.Type, r.result.Codes = v.Type, column.Resize(r.result.Codes, v.Len())
	if r.result.Dict == nil || !r.assign(v, max(len(r.words), keptEntries)) {
		r.result.Dict, r.words, r.slots = nil, []int64{0}, new([1 << slotBits]uint16)
		if !r.assign(v, maxRecoded) {
			r.rest = restBatches
			return false
		}
	}
	if r.result.Dict == nil || r.result.Dict.Len() < len(r.words) {
		r.result.Dict = &column.Vector{Type: v.Type, Words: r.words, Nulls: make([]bool, len(r.words))}
		r.result.Dict.Nulls[0] = true
	}
	return true
}

// assign sets the codes, unless that takes more entries than limit.
func (r *recoder) assign(v *column.Vector, limit int) bool {
	slots, words, codes, values := r.slots, r.words, r.result.Codes, v.Words
	if least, most := simd.MinMax(values); least == most {
		values = values[:1]
	}
	for row, w := range values {
		at := hashWord(w, slotBits)
		for slots[at] != 0 && words[slots[at]] != w {
			at = (at + 1) % uint64(len(slots))
		}
		if slots[at] == 0 {
			if len(words) >= limit {
				return false
			}
			slots[at], words = uint16(len(words)), append(words, w)
		}
		codes[row] = uint32(slots[at])
	}
	simd.Fill(codes[len(values):], codes[0])
	for row, null := range v.Nulls {
		codes[row] &= uint32(column.BoolWord(null) - 1)
	}
	r.words = words
	return true
}
