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
		if !null {
			n++
		}
	}
	return n
}

// nullableReader adds the NULL rows, for which the other streams hold nothing.
type nullableReader struct {
	values reader
	nulls  *lookahead[bool]
}

func withNulls(values reader, nulls *lookahead[bool]) reader {
	if nulls == nil {
		return values
	}
	return nullableReader{values, nulls}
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
	for count > fit {
		if n--; !nulls[n] {
			count--
		}
	}
	return n, nil
}

func (r nullableReader) read(v *column.Vector, n int) error {
	nulls, err := r.nulls.take(n)
	if err != nil {
		return err
	}
	count := countValues(nulls)
	if err := r.values.read(v, count); err != nil || count == n {
		return err
	}
	switch {
	case v.Elements != nil:
		v.Ends = v.Ends[:n]
		for i := n - 1; i >= 0; i-- { // a NULL list ends where the list before it does
			if count == 0 {
				v.Ends[i] = 0
			} else if v.Ends[i] = v.Ends[count-1]; !nulls[i] {
				count--
			}
		}
	case v.Dict != nil:
		v.Codes = spread(v.Codes, nulls, uint32(v.Dict.Len()-1))
		return nil
	case v.Type.IsBytes():
		v.Spans = spread(v.Spans, nulls, column.Span{})
	default:
		v.Words = spread(v.Words, nulls, 0)
	}
	v.Nulls = append(v.Nulls, nulls...)
	return nil
}

// spread moves values apart in place, and puts filler in each NULL row.
func spread[T any](values []T, nulls []bool, filler T) []T {
	next := len(values) - 1
	values = slices.Grow(values, len(nulls)-len(values))[:len(nulls)]
	for i := len(nulls) - 1; i > next; i-- {
		if nulls[i] {
			values[i] = filler
		} else {
			values[i] = values[next]
			next--
		}
	}
	return values
}
