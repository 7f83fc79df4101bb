package colfile

import "github.com/doris-etl/doris-etl/internal/column"

// Spread makes dst the rows of the flat or coded vector dense, with a NULL put in
// wherever nulls says so: both formats store nothing for a NULL. dst shares the
// Data or the Dict of dense, and that Dict must have NULL as its last entry.
func Spread(dst, dense *column.Vector, nulls []bool) {
	dst.Reset(dense.Type)
	switch {
	case dense.Dict != nil:
		dst.Dict, dst.Codes = dense.Dict, spread(dst.Codes, dense.Codes, nulls, uint32(dense.Dict.Len()-1))
		return
	case dense.Type.IsBytes():
		dst.Data, dst.Spans = dense.Data, spread(dst.Spans, dense.Spans, nulls, column.Span{})
	default:
		dst.Words = spread(dst.Words, dense.Words, nulls, 0)
	}
	dst.Nulls = append(dst.Nulls, nulls...)
}

// spread does not branch on nulls, which are often unpredictable.
func spread[T any](dst, values []T, nulls []bool, filler T) []T {
	dst = column.Resize(dst, len(nulls))
	i := 0
	for next := 0; next < len(values); i++ {
		choice := [2]T{values[next], filler}
		null := int(column.BoolWord(nulls[i]))
		dst[i] = choice[null&1]
		next += 1 - null
	}
	for ; i < len(dst); i++ {
		dst[i] = filler
	}
	return dst
}
