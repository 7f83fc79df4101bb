package intcodec

import "github.com/doris-etl/doris-etl/simd"

// RunLengths finds the runs of equal neighbours in src. It writes the value and
// the length of each, and returns the number of runs. values and lengths must
// be as long as src.
func RunLengths[T Word](values []T, lengths []int64, src []T) (runs int) {
	if len(src) == 0 {
		return 0
	}
	// Every value is written to the current run, and lengths holds ends at
	// first, so that no branch depends on the data.
	values, lengths = values[:len(src):len(values)], lengths[:len(src):len(lengths)]
	last, prev := 0, src[0]
	for i, v := range src {
		last += oneIf(v != prev)
		values[last], lengths[last], prev = v, int64(i+1), v
	}
	simd.Differences(lengths, lengths[:last+1], 0)
	return last + 1
}

// ExpandRuns undoes [RunLengths]. The runs must fill dst exactly.
func ExpandRuns[T Word](dst, values []T, lengths []int64) error {
	if len(values) != len(lengths) {
		return corruptf("%d run values with %d lengths", len(values), len(lengths))
	}
	for i, n := range lengths {
		switch v := values[i]; {
		case uint64(n) > uint64(len(dst)):
			return corruptf("a run of length %d where %d values remain", n, len(dst))
		case n <= 8 && len(dst) >= 8: // Later runs overwrite the excess.
			dst[0], dst[1], dst[2], dst[3], dst[4], dst[5], dst[6], dst[7] = v, v, v, v, v, v, v, v
		default:
			simd.Fill(dst[:n], v)
		}
		dst = dst[n:]
	}
	if len(dst) > 0 {
		return corruptf("the runs end %d values too soon", len(dst))
	}
	return nil
}

// oneIf compiles to no branch.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
