package intcodec

import "github.com/doris-etl/doris-etl/simd"

// Differences is simple delta coding: it sets dst[i] to src[i] less the value
// before it, which for the first is prev. Differences wrap. dst must be as
// long as src, and may be src itself.
func Differences[T Word](dst, src []T, prev T) { simd.Differences(dst, src, prev) }

// PrefixSum undoes [Differences] in place. It returns the last value, which is
// the prev of the next call.
func PrefixSum[T Word](values []T, prev T) T { return simd.PrefixSum(values, prev) }

// ZigZag maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ... in place, so that values
// near zero need few bits. Whatever T is, it reads values as signed and writes
// them as unsigned.
func ZigZag[T Word](values []T) { simd.ZigZag(values) }

// UnZigZag undoes [ZigZag] in place.
func UnZigZag[T Word](values []T) { simd.UnZigZag(values) }
