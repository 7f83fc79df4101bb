package intcodec

import (
	"math"
	"slices"

	"github.com/doris-etl/doris-etl/simd"
)

// The cascade follows BtrBlocks (Kuschewski and others, SIGMOD 2023): it judges
// the schemes on a sample of short windows spread over the block, applies the
// best, and repeats on the result. Where BtrBlocks compresses the sample with
// each scheme, this estimates the sizes, which costs less than the packing.
// Estimates are integers, so that every CPU chooses alike.
const (
	cascadeDepth = 3

	// A sample has a window for every valuesPerWindow values, within limits.
	windowLen              = 16
	valuesPerWindow        = 256
	minWindows, maxWindows = 2, 16

	// minSampled is the fewest values that a sample can be drawn from.
	minSampled = 2 * minWindows * windowLen

	// headerBits is about what a scheme adds, whatever the number of values.
	headerBits = 80
)

func (e *Encoder) cascade(dst []byte, values []int64) []byte {
	if len(values) < minWindows*valuesPerWindow { // too few to repay the sampling
		return e.frameOrDelta(dst, values)
	}
	width := frameWidth(values)
	s := e.sample(values)
	best := e.choose(s, width, cascadeDepth-e.depth)
	e.release(s.values)

	start := len(dst)
	e.depth++
	switch best.scheme {
	case frameScheme:
		dst = e.frame(dst, values)
	case deltaScheme:
		dst = e.delta(dst, values, (*Encoder).cascade)
	case runsScheme:
		dst = e.runs(dst, values, (*Encoder).cascade)
	case dictionaryScheme:
		dst = e.dictionary(dst, values, (*Encoder).frameOrDelta)
	case patchedScheme:
		dst = e.patchOutside(dst, values, best.inliers)
	}
	e.depth--

	// A sample can mislead, but never into more bytes than a frame takes.
	if end := len(dst); best.scheme != frameScheme && end-start > PackedLen(len(values), width) {
		dst = keepShorter(e.frame(dst, values), start, end)
	}
	return dst
}

// A sample is some windows of neighbouring values, laid end to end.
type sample struct {
	values  []int64 // borrowed
	windows int
	of      int // the number of values that it stands for
}

// sample needs at least minSampled values.
func (e *Encoder) sample(values []int64) sample {
	windows := min(max(len(values)/valuesPerWindow, minWindows), maxWindows)
	s := sample{e.borrow(windows * windowLen), windows, len(values)}
	stride := len(values) / windows
	for w := range windows {
		// Uneven offsets keep the windows out of step with periodic data.
		offset := (37*w + 29) * (w + 1) % (stride - windowLen)
		copy(s.values[w*windowLen:], values[w*stride+offset:][:windowLen])
	}
	return s
}

// deltaSample returns a sample of the differences, given one of the values.
func (e *Encoder) deltaSample(s sample) sample {
	n := len(s.values)/s.windows - 1
	deltas := sample{e.borrow(s.windows * n), s.windows, s.of - 1}
	for w := range s.windows {
		window := s.values[w*(n+1):][:n+1]
		simd.Differences(deltas.values[w*n:], window[1:], window[0])
	}
	return deltas
}

// A choice is a scheme and the bits that it is expected to take.
type choice struct {
	scheme  scheme
	bits    int
	inliers inliers // for patchedScheme
}

// consider takes a scheme that saves enough to pay for slower decoding.
func (c *choice) consider(s scheme, bits int) {
	if bits += headerBits + bits/16; bits < c.bits {
		c.scheme, c.bits = s, bits
	}
}

// choose returns the best scheme for values that need width bits in a frame.
// At most depth schemes that leave more work may be stacked.
func (e *Encoder) choose(s sample, width, depth int) choice {
	best := choice{scheme: frameScheme, bits: s.of * width}
	if width == 0 {
		return best
	}
	if depth > 0 {
		e.considerRepeats(&best, s, width)
	}
	// Long runs leave too few changes in a sample to judge anything else by.
	if best.scheme == runsScheme && best.bits < s.of*width/8 {
		return best
	}
	best.inliers = fitInliers(s.values, width)
	best.consider(patchedScheme, best.inliers.bits*s.of/len(s.values))

	if depth > 0 {
		deltas := e.deltaSample(s)
		defer e.release(deltas.values)
		// Differences that are no narrower may still hide a few wide ones, but
		// do not deserve a deeper look.
		deltaWidth := frameWidth(deltas.values)
		if deltaWidth >= width {
			depth = 1
		}
		best.consider(deltaScheme, e.choose(deltas, deltaWidth, depth-1).bits)
	}
	return best
}

// considerRepeats weighs run lengths and a dictionary.
func (e *Encoder) considerRepeats(best *choice, s sample, width int) {
	heads, lengths := e.borrow(len(s.values)), e.borrow(len(s.values))
	defer e.release(heads)
	defer e.release(lengths)
	heads = heads[:RunLengths(heads, lengths, s.values)]

	// Windows are not neighbours, so a change between two shows only that
	// there is at least one.
	changes := max(len(heads)-s.windows, 0)
	runs := max(changes*s.of/(len(s.values)-s.windows), len(heads))
	best.consider(runsScheme, runs*(width+Width(int64(s.of/runs))+2))

	entries := e.estimateDistinct(heads, s.of)
	best.consider(dictionaryScheme, entries*width+s.of*Width(int64(entries-1)))
}

// estimateDistinct guesses the number of distinct values among n from those
// that a sample shows once and twice (the Chao1 estimator).
func (e *Encoder) estimateDistinct(sample []int64, n int) int {
	const minRepeats = 4 // fewer may be chance
	codes := e.codeBuffer(len(sample))
	seen := len(e.distinct.Encode(codes, sample))
	if len(sample)-seen < minRepeats {
		return n
	}
	counts := e.borrow(seen)
	defer e.release(counts)
	clear(counts)
	for _, code := range codes {
		counts[code]++
	}
	once, twice := 0, 0
	for _, count := range counts {
		once, twice = once+oneIf(count == 1), twice+oneIf(count == 2)
	}
	return min(n, seen+once*(once-1)/(2*twice+2))
}

// inliers are the values within width bits of the least that is not below floor.
type inliers struct {
	floor int64
	width int
	bits  int // that the sample takes when the others are patched
}

// least needs one of the values not to be below the floor.
func (in inliers) least(values []int64) int64 {
	if lo, _ := simd.MinMax(values); lo >= in.floor {
		return lo
	}
	above := uint64(math.MaxUint64)
	for _, v := range values {
		above = min(above, uint64(v-in.floor))
	}
	return in.floor + int64(above)
}

// fitInliers finds the range that is cheapest to keep in a frame, for a sample
// of values that need fullWidth bits. Outliers may lie on both sides of it: the
// differences of sorted lists laid end to end drop far below zero at each joint.
func fitInliers(sample []int64, fullWidth int) inliers {
	// The floor is eight interquartile ranges below the lower quartile.
	var few [9]int64
	for i := range few {
		few[i] = sample[i*len(sample)/len(few)]
	}
	slices.Sort(few[:])
	lower, upper := few[2], few[6]
	in := inliers{floor: math.MinInt64}
	if spread := uint64(upper - lower); spread <= uint64(lower-math.MinInt64)/8 {
		in.floor = lower - int64(8*spread)
	}

	var ofWidth [65]int32
	base := in.least(sample)
	for _, v := range sample {
		ofWidth[Width(v-base)]++
	}
	const positionBits = 10
	in.width, in.bits = fullWidth, len(sample)*fullWidth
	outliers := len(sample)
	for width := range fullWidth {
		outliers -= int(ofWidth[width])
		if bits := len(sample)*width + outliers*(fullWidth+positionBits); bits < in.bits {
			in.width, in.bits = width, bits
		}
	}
	return in
}
