package simd

// Fill sets every element of dst to v.
func Fill[T Word](dst []T, v T) {
	dst = dst[fillVector(dst, v):]
	for i := range dst {
		dst[i] = v
	}
}

// MinMax returns the least and the greatest value, or zeros if there are none.
func MinMax[T Word](values []T) (lo, hi T) {
	if len(values) == 0 {
		return 0, 0
	}
	lo, hi = values[0], values[0]
	if len(values)*Bits[T]() >= 8*stepBytes {
		flip := T(signBit[T]() ^ 1<<(Bits[T]()-1))
		if done, least, most := minMaxVector(values, flip); done > 0 {
			values, lo, hi = values[done:], T(least), T(most)
		}
	}
	for _, v := range values {
		lo, hi = min(lo, v), max(hi, v)
	}
	return lo, hi
}

// Widen sets dst[i] to src[i] for each value of src.
func Widen[T ~int32 | ~uint32](dst []int64, src []T) {
	dst = dst[:len(src):len(dst)]
	for i := widenVector(dst, view[uint32](src), signBit[T]()); i < len(src); i++ {
		dst[i] = int64(src[i])
	}
}

// ZigZag maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ... in place. Whatever T is, it
// reads values as signed and writes them as unsigned.
func ZigZag[T Word](values []T) {
	values = values[zigZagVector(values):]
	for i, v := range values {
		values[i] = v<<1 ^ -(v >> (Bits[T]() - 1) & 1)
	}
}

// UnZigZag is the inverse of [ZigZag].
func UnZigZag[T Word](values []T) {
	values = values[unZigZagVector(values):]
	mask := T(lowBits(Bits[T]() - 1))
	for i, v := range values {
		values[i] = v>>1&mask ^ -(v & 1)
	}
}
