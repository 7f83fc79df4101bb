package simd

// PrefixSum replaces each value by prev plus the sum of the values up to and
// including it. It returns the last sum, or prev if there are no values.
func PrefixSum[T Word](values []T, prev T) T {
	if done := prefixSumVector(values, prev); done > 0 {
		values, prev = values[done:], values[done-1]
	}
	for i, v := range values {
		prev += v
		values[i] = prev
	}
	return prev
}

// Differences is the inverse of [PrefixSum]: it sets dst[i] to src[i] less the
// value before it, which for the first is prev. dst may be src itself.
func Differences[T Word](dst, src []T, prev T) {
	dst = dst[:len(src):len(dst)]
	// The kernel gets whole steps only, because it may overwrite the value that
	// the rest go on from.
	if n := len(src) &^ (8*stepBytes/Bits[T]() - 1); n > 0 {
		if last := src[n-1]; differencesVector(dst, src[:n], prev) == n {
			dst, src, prev = dst[n:], src[n:], last
		}
	}
	for i, v := range src {
		dst[i], prev = v-prev, v
	}
}
