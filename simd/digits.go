package simd

import "slices"

// AppendDecimals appends each of ints to data in decimal, and sets spans[i] to
// the place of ints[i]. It may use all of data's spare capacity.
func AppendDecimals[T int64 | uint64, S Span](data []byte, spans []S, ints []T) []byte {
	end := len(data)
	data = slices.Grow(data, len(ints)*len(decimal{}))
	spans = spans[:len(ints)]
	for i, v := range ints {
		start, text := end, (*decimal)(data[end:end+len(decimal{})])
		if uint64(v) < 1e8 {
			end += text.setShort(uint64(v))
		} else {
			end += text.setLong(uint64(v), v < 0)
		}
		spans[i] = S(span{uint32(start), uint32(end)})
	}
	return data[:end]
}
