package intcodec

import "github.com/doris-etl/doris-etl/simd"

// Lookup sets dst[i] to dictionary[codes[i]] for each code. dst must be as long
// as codes. A code outside the dictionary is an error.
func Lookup[T Word](dst, dictionary []T, codes []uint32) error {
	if n := simd.Gather(dst, dictionary, codes); n < len(codes) {
		return errCode(codes[n], len(dictionary))
	}
	return nil
}

// CheckCodes returns an error if a code is outside a dictionary of size entries.
func CheckCodes(codes []uint32, size int) error {
	if _, hi := simd.MinMax(codes); len(codes) > 0 && int64(hi) >= int64(size) {
		return errCode(hi, size)
	}
	return nil
}

func errCode(code uint32, size int) error {
	return corruptf("code %d in a dictionary of %d entries", code, size)
}
