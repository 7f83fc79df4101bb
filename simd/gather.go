package simd

// Gather sets dst[i] to table[codes[i]] for each code. It stops at the first
// code that is outside the table, and returns the number of codes before it.
func Gather[T Word](dst, table []T, codes []uint32) int {
	dst = dst[:len(codes):len(dst)]
	for i, code := range codes {
		if uint(code) >= uint(len(table)) {
			return i
		}
		dst[i] = table[code]
	}
	return len(codes)
}
