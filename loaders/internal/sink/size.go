package sink

import "github.com/doris-etl/doris-etl/internal/column"

// reach takes rows of flat vectors from start, at most up to limit, until they
// come to want bytes or more. A value counts 8 bytes besides those it holds.
func reach(b *column.Batch, start, limit, want int) (end, bytes int) {
	end = start
	for _, step := range []int{256, 1} {
		for end < limit && bytes < want {
			next := min(end+step, limit)
			size := 8 * len(b.Columns) * (next - end)
			for _, v := range b.Columns {
				size += dataBytes(v, end, next)
			}
			if step > 1 && bytes+size >= want {
				break
			}
			end, bytes = next, bytes+size
		}
	}
	return end, bytes
}

// dataBytes returns the bytes that some rows of a flat vector hold.
func dataBytes(v *column.Vector, start, end int) (bytes int) {
	if len(v.Spans) > 0 {
		for _, s := range v.Spans[start:end] {
			bytes += int(s.End - s.Start)
		}
	}
	return bytes
}
