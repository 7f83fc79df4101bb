package orc

import (
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// nulls tells which rows of a column are NULL, or is nil if none can be. A row
// is NULL if a struct around it is, so the PRESENT streams of all the columns
// from id up to, but not including, outer take part.
func (s stripe) nulls(id, outer int) *lookahead[bool] {
	var p presence
	for ; id != outer; id = s.file.footer.types[id].parent {
		if s.footer.columns[id].streams[streamPresent].length > 0 {
			p = append(p, s.flags.next().reset(s.boolDecoder(id, streamPresent)))
		}
	}
	if p == nil {
		return nil
	}
	slices.Reverse(p)
	return s.flags.next().reset(p.decodeNulls)
}

// presence is some PRESENT streams, outermost first. Each has a value for every
// row that those before it leave present.
type presence []*lookahead[bool]

func (p presence) decodeNulls(nulls []bool) error {
	present, err := p[0].take(len(nulls))
	for i, here := range present {
		nulls[i] = !here
	}
	for _, inner := range p[1:] {
		if err != nil {
			break
		}
		present, err = inner.take(countValues(nulls))
		for i := 0; len(present) > 0; i++ {
			if !nulls[i] {
				nulls[i], present = !present[0], present[1:]
			}
		}
	}
	return err
}

func countValues(nulls []bool) int {
	n := 0
	for _, null := range nulls {
		n += int(column.BoolWord(!null))
	}
	return n
}

// nullableReader adds the NULL rows, for which the other streams hold nothing.
type nullableReader struct {
	values reader
	nulls  *lookahead[bool]
	dense  *column.Vector // the values alone
}

func (s stripe) withNulls(values reader, nulls *lookahead[bool]) reader {
	if nulls == nil {
		return values
	}
	return nullableReader{values, nulls, s.vectors.next()}
}

func (r nullableReader) fit(n int) (int, error) {
	nulls, err := r.nulls.peek(n)
	if err != nil {
		return 0, err
	}
	count := countValues(nulls)
	fit, err := r.values.fit(count)
	if err != nil {
		return 0, err
	}
	for ; count > fit; count -= int(column.BoolWord(!nulls[n])) {
		n--
	}
	return n, nil
}

func (r nullableReader) read(v *column.Vector, n int) error {
	nulls, err := r.nulls.take(n)
	if err != nil {
		return err
	}
	count := countValues(nulls)
	if count == n {
		return r.values.read(v, n)
	}
	r.dense.Reset(v.Type)
	if err := r.values.read(r.dense, count); err != nil {
		return err
	}
	if r.dense.Elements != nil {
		spreadLists(v, r.dense, nulls)
	} else {
		v.Spread(r.dense, nulls)
	}
	return nil
}

// spreadLists is [column.Vector.Spread] for lists. It works in place, in the room for
// a whole batch that a listReader's ends have.
func spreadLists(dst, dense *column.Vector, nulls []bool) {
	ends := dense.Ends[:len(nulls)]
	row := len(nulls)
	for last := len(dense.Ends) - 1; last >= 0; last -= int(column.BoolWord(!nulls[row])) {
		row--
		ends[row] = ends[last] // a NULL list ends where the list before it does
	}
	clear(ends[:row])
	dst.Elements, dst.Ends, dst.Nulls = dense.Elements, ends, append(dst.Nulls, nulls...)
}
