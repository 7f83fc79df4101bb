package simd

// The kernels of this file go between values that have gaps, such as NULLs, and the
// same without. The twins do not branch on gaps, which are often unpredictable.

// MarkLess sets marks[i] to whether values[i] is less than limit, and returns how many are.
func MarkLess(marks []bool, values []uint32, limit uint32) int {
	marks = marks[:len(values):len(marks)]
	done, marked := markLessVector(marks, values, limit)
	for i := done; i < len(values); i++ {
		marks[i] = values[i] < limit
		marked += pick(values[i] < limit, 1, 0)
	}
	return marked
}

// Spread sets dst[i] to filler where gaps[i] is true, and elsewhere to the next of values,
// which must have just enough.
func Spread[T Word](dst, values []T, gaps []bool, filler T) {
	dst = dst[:len(gaps):len(dst)]
	i, used := spreadVector(dst, values, gaps, filler)
	for ; used < len(values); i++ {
		choice, gap := [2]T{values[used], filler}, pick(gaps[i], 1, 0)
		dst[i] = choice[gap&1]
		used += 1 - gap
	}
	Fill(dst[i:], filler)
}

// Squeeze is the inverse of [Spread]: it returns, at the start of dst, the values at which
// gaps is false. dst must be as long as values, and may be values itself.
func Squeeze[T Word](dst, values []T, gaps []bool) []T {
	dst, values = dst[:len(gaps):len(dst)], values[:len(gaps):len(values)]
	done, kept := squeezeVector(dst, values, gaps)
	for i := done; i < len(gaps); i++ {
		dst[kept] = values[i]
		kept += pick(gaps[i], 0, 1)
	}
	return dst[:kept]
}
