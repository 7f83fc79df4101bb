package group

import "github.com/doris-etl/doris-etl/internal/column"

// views is scratch space for looking at some vectors in another form. A nil
// vector, which stands for the argument of count(*), stays nil.
type views struct {
	vectors []column.Vector
	result  []*column.Vector
}

func (v *views) each(from []*column.Vector, view func(from, scratch *column.Vector) *column.Vector) []*column.Vector {
	v.vectors, v.result = column.Resize(v.vectors, len(from)), column.Resize(v.result, len(from))
	for i, f := range from {
		if v.result[i] = nil; f != nil {
			v.result[i] = view(f, &v.vectors[i])
		}
	}
	return v.result
}

func (v *views) flat(from []*column.Vector) []*column.Vector {
	return v.each(from, (*column.Vector).Flat)
}

func (v *views) selected(from []*column.Vector, rows []uint32) []*column.Vector {
	return v.each(from, func(f, scratch *column.Vector) *column.Vector {
		scratch.Select(f, rows)
		return scratch
	})
}

// sliced shares all of its memory with from, so v must serve for nothing else.
func (v *views) sliced(from []*column.Vector, start, end int) []*column.Vector {
	return v.each(from, func(f, scratch *column.Vector) *column.Vector {
		scratch.Slice(f, start, end)
		return scratch
	})
}
