package simd

// PrefixSum replaces each value by prev plus the sum of the values up to and
// including it. It returns the last sum, or prev if there are no values.
func PrefixSum[T Word](values []T, prev T) T {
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
	for i, v := range src {
		dst[i], prev = v-prev, v
	}
}
