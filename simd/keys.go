package simd

import (
	"bytes"
	"unsafe"
)

// The constants of SplitMix64.
const (
	splitMixStep   = 0x9e3779b97f4a7c15
	splitMixFirst  = 0xbf58476d1ce4e5b9
	splitMixSecond = 0x94d049bb133111eb
)

// Mix sets hashes[i] to what SplitMix64 gives next from the state hashes[i]+words[i].
// That is a bijection of either.
func Mix(hashes, words []uint64) {
	hashes = hashes[:len(words):len(hashes)]
	for i := mixVector(hashes, words); i < len(words); i++ {
		x := hashes[i] + words[i] + splitMixStep
		x = (x ^ x>>30) * splitMixFirst
		x = (x ^ x>>27) * splitMixSecond
		hashes[i] = x ^ x>>31
	}
}

// EqualStrings returns for how many leading i the part of a in aSpans[i] equals
// the part of b in bSpans[i].
func EqualStrings[S Span](a []byte, aSpans []S, b []byte, bSpans []S) int {
	bSpans = bSpans[:len(aSpans):len(bSpans)]
	for i := 0; ; i++ {
		if i < len(aSpans) {
			i += equalStringsVector(a, b, (*span)(unsafe.Pointer(&aSpans[i])), (*span)(unsafe.Pointer(&bSpans[i])), len(aSpans)-i)
		}
		if i == len(aSpans) {
			return i
		}
		if x, y := span(aSpans[i]), span(bSpans[i]); !bytes.Equal(a[x.Start:x.End:len(a)], b[y.Start:y.End:len(b)]) {
			return i
		}
	}
}
