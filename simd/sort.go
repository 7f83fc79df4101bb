package simd

import "math/bits"

// SortDistinct sorts values, drops the repeats and returns what is left, at the
// front of values. It overwrites spare, which must be at least as long.
func SortDistinct[T uint32 | uint64](values, spare []T) []T {
	spare = spare[:len(values):len(spare)]
	if len(values) < 2 {
		return values
	}
	if active != AVX512 {
		radixSort(values, spare)
		return distinctGo(values)
	}
	if len(values) <= networkLen[T]() {
		sortNetworkVector(values, values)
	} else {
		lo, hi := MinMax(values)
		bisect(values, values, spare, lo, hi)
	}
	return values[:distinctVector(values)]
}

// networkLen is how many values the largest sorting network takes: 16 vectors.
func networkLen[T Word]() int { return 16 * 512 / Bits[T]() }

// bisect sorts from, whose values are between lo and hi, into out, which is
// either from or to. It is a quicksort that halves the range of values rather
// than guess at their median, so no input takes it deeper than T has bits.
func bisect[T uint32 | uint64](out, from, to []T, lo, hi T) {
	for len(from) > networkLen[T]() {
		if lo == hi {
			Fill(out, lo)
			return
		}
		middle := lo + (hi-lo)/2
		n := partitionVector(to, from, middle)
		from, to = to, from
		if n == 0 || n == len(from) {
			lo, hi = MinMax(from)
			continue
		}
		bisect(out[:n], from[:n], to[:n], lo, middle)
		out, from, to, lo = out[n:], from[n:], to[n:], middle+1
	}
	sortNetworkVector(out, from)
}

const (
	maxDigitBits = 11
	marginBits   = 5 // beyond log2 of the length: one random value in 32 then ties
	maxInsertion = 32
)

// radixSort orders values by enough of their leading bits to tell most of them
// apart, lowest digit first, and then sorts those that tie and are out of order.
func radixSort[T uint32 | uint64](values, spare []T) {
	if len(values) <= maxInsertion {
		insertionSort(values)
		return
	}
	lo, hi := MinMax(values)
	if lo == hi {
		return
	}
	width, lengthBits := bits.Len64(uint64(hi-lo)), bits.Len(uint(len(values)))
	digitBits := min(lengthBits, maxDigitBits)
	passes := (min(width, lengthBits+marginBits) + digitBits - 1) / digitBits
	digitBits = min(digitBits, (width+passes-1)/passes)
	ignored := max(width-passes*digitBits, 0)

	from, to := values, spare[:len(values)]
	for pass := range passes {
		scatter(to, from, lo, ignored+pass*digitBits, digitBits)
		from, to = to, from
	}
	if passes%2 == 1 {
		copy(values, from)
	}
	for i := 1; ignored > 0 && i < len(values); i++ {
		if values[i] >= values[i-1] {
			continue
		}
		prefix, start := (values[i]-lo)>>ignored, i
		for start > 0 && (values[start-1]-lo)>>ignored == prefix {
			start--
		}
		for i < len(values) && (values[i]-lo)>>ignored == prefix {
			i++
		}
		radixSort(values[start:i], spare)
	}
}

// scatter is a stable counting sort by one digit of each value's excess over lo.
func scatter[T uint32 | uint64](to, from []T, lo T, shift, digitBits int) {
	var next [1 << maxDigitBits]int
	mask := T(1<<digitBits-1) % (1 << maxDigitBits)
	shift &= Bits[T]() - 1
	for _, v := range from {
		next[(v-lo)>>shift&mask]++
	}
	total := 0
	for digit, count := range next[:mask+1] {
		next[digit], total = total, total+count
	}
	for _, v := range from {
		slot := &next[(v-lo)>>shift&mask]
		to[*slot] = v
		*slot++
	}
}

// insertionSort passes each value down the whole of the sorted part, which on
// so few values is cheaper than a mispredicted exit.
func insertionSort[T uint32 | uint64](values []T) {
	for i, v := range values {
		for j, sorted := range values[:i] {
			values[j], v = min(sorted, v), max(sorted, v)
		}
		values[i] = v
	}
}

func distinctGo[T uint32 | uint64](sorted []T) []T {
	n, previous := 0, ^sorted[0]
	for _, v := range sorted {
		sorted[n] = v
		if v != previous {
			n++
		}
		previous = v
	}
	return sorted[:n]
}
