package parquet

import (
	"github.com/doris-etl/doris-etl/internal/column"
)

// joiner copies pieces of one chunk into one vector, which stays coded as long
// as they all are.
type joiner struct {
	column.Vector
	flattened column.Vector
}

func (j *joiner) add(piece *column.Vector) {
	if piece.Len() == 0 {
		return
	}
	switch {
	case piece.Dict != nil && (j.Dict != nil || j.Len() == 0):
		// A chunk's dictionary changes only by gaining its NULL entry.
		j.Dict, j.Codes = piece.Dict, append(j.Codes, piece.Codes...)
	case piece.Dict != nil:
		j.Append(piece.Flat(&j.flattened))
	case j.Dict != nil:
		earlier := j.Flat(&j.flattened)
		j.Reset(j.Type)
		j.Append(earlier)
		fallthrough
	default:
		j.addFlat(piece)
	}
}

// addFlat is Append with one copy of all the bytes. A piece's Data holds little else.
func (j *joiner) addFlat(piece *column.Vector) {
	if before := j.Len(); len(j.Nulls)+len(piece.Nulls) > 0 {
		j.Nulls = append(j.Nulls, make([]bool, before+piece.Len()-len(j.Nulls))...)
		copy(j.Nulls[before:], piece.Nulls)
	}
	j.Words = append(j.Words, piece.Words...)
	base, first := uint32(len(j.Data)), len(j.Spans)
	j.Data, j.Spans = append(j.Data, piece.Data...), append(j.Spans, piece.Spans...)
	if moved := j.Spans[first:]; base > 0 {
		for i := range moved {
			moved[i].Start += base
			moved[i].End += base
		}
	}
}
