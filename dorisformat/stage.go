package dorisformat

import (
	"slices"
	"sort"

	"github.com/doris-etl/doris-etl/simd"
)

// This file has the ways into a writer. Each gives a container its canonical kind.

// open starts a container, whose body the caller then appends to w.bodies.
func (w *writer) open(key uint64, count int, k kind) {
	w.makeRoom(key)
	if k != kindArray {
		w.unusual = append(w.unusual, unusual{len(w.keys), count, k == kindRuns})
	}
	w.keys, w.starts = append(w.keys, key), append(w.starts, uint32(len(w.bodies)))
}

// add takes a container of any kind but a list. An array may be of any length.
func (w *writer) add(c container) {
	var runs int
	switch c.kind {
	case kindBitset:
		w.addBitset(c.key, (*bitset)(c.body))
		return
	case kindArray:
		runs, _ = simd.CountRuns(c.body)
	case kindRuns:
		previousEnd := -1
		for i := range c.runCount() {
			first, end := c.run(i)
			runs += oneIf(first != previousEnd)
			previousEnd = end
		}
	}
	switch want := canonicalKind(c.count, runs); {
	case want == c.kind && (want == kindArray || runs == c.runCount()):
		w.open(c.key, c.count, want)
		w.bodies = append(w.bodies, c.body...)
	case want == kindRuns && c.kind == kindArray:
		w.addArrayAsRuns(c, runs)
	default:
		set := w.set.cleared()
		c.orInto(set)
		w.addBitset(c.key, set)
	}
}

func (w *writer) addArrayAsRuns(c container, runs int) {
	w.open(c.key, c.count, kindRuns)
	w.bodies = le.AppendUint16(w.bodies, uint16(runs))
	for i := 0; i < c.count; {
		first, length := le.Uint16(c.body[2*i:]), 1
		for i+length < c.count && le.Uint16(c.body[2*(i+length):]) == first+uint16(length) {
			length++
		}
		w.bodies = le.AppendUint32(w.bodies, uint32(first)|uint32(length-1)<<16)
		i += length
	}
}

// addBitset takes the members of one key as bits, of which none need be set.
func (w *writer) addBitset(key uint64, set *bitset) {
	count, runs := simd.CountBits(set[:])
	if count == 0 {
		return
	}
	k := canonicalKind(count, runs)
	w.open(key, count, k)
	switch k {
	case kindBitset:
		w.bodies = append(w.bodies, set[:]...)
	case kindArray:
		w.bodies = appendPositions(w.bodies, set[:], count)
	case kindRuns:
		w.bodies = appendRuns(w.bodies, set, runs)
	}
}

// appendPositions appends, as u16, the positions of the count bits that are set.
func appendPositions(dst, set []byte, count int) []byte {
	whole, out := extend(dst, 2*count+simd.PositionsSlack)
	return whole[:len(dst)+2*simd.BitPositions(out, set)]
}

// appendRuns writes the body of a run container. A run starts at a bit that
// differs from the one before it, and ends at the next such bit.
func appendRuns(dst []byte, set *bitset, runs int) []byte {
	var edges bitset
	carry := uint64(0)
	for at := 0; at < bitsetBytes; at += 8 {
		word := le.Uint64(set[at:])
		le.PutUint64(edges[at:], word^(word<<1|carry))
		carry = word >> 63
	}
	dst = appendPositions(le.AppendUint16(dst, uint16(runs)), edges[:], 2*runs)
	if carry != 0 {
		dst = le.AppendUint16(dst, 0) // the last run ends at 65536, which wraps
	}
	for pairs := dst[len(dst)-4*runs:]; len(pairs) >= 4; pairs = pairs[4:] {
		le.PutUint16(pairs[2:], le.Uint16(pairs[2:])-le.Uint16(pairs)-1)
	}
	return dst
}

// addSorted takes distinct ids in ascending order. It goes by as many whole
// containers as could make one array, so that only runs can be a surprise.
func addSorted[T id](w *writer, ids []T) {
	isBitmap64 := len(ids) > 1 && !isNarrow(uint64(ids[len(ids)-1]>>16))
	for len(ids) > 0 {
		if isBitmap64 && w.startsBucket(uint64(ids[0]>>16)) {
			if ids = ids[addSmallBuckets(w, ids):]; len(ids) == 0 {
				return
			}
		}
		n := len(ids)
		if n > maxArrayCount {
			n, _ = slices.BinarySearch(ids[:maxArrayCount], ids[maxArrayCount]&^(containerSpan-1))
		}
		if n == 0 { // one container is too long for an array
			n = sort.Search(len(ids), func(i int) bool { return ids[i]>>16 > ids[0]>>16 })
		}
		addArrays(w, ids[:n])
		ids = ids[n:]
	}
}

// addSmallBuckets skips the staging for as many ids as it can, and counts them.
func addSmallBuckets[T id](w *writer, ids []T) (done int) {
	w.flushBuckets()
	for {
		w.dst = slices.Grow(w.dst, simd.BucketRoom)
		n, buckets, size := simd.PutSmallBuckets(w.dst[len(w.dst):cap(w.dst)], ids[done:])
		if n == 0 {
			return done
		}
		w.dst, w.buckets, done = w.dst[:len(w.dst)+size], w.buckets+buckets, done+n
	}
}

// appendSmall is the short way to the value of a few distinct ascending ids.
func appendSmall(dst []byte, ids []uint32) (value []byte, ok bool) {
	switch {
	case len(ids) == 0 || len(ids) > simd.SmallBucket:
		return nil, false
	case len(ids) == 1:
		return le.AppendUint32(append(dst, flagSingle32), ids[0]), true
	}
	whole, out := extend(dst, 1+simd.BucketRoom)
	out[0] = flagBitmap32
	done, _, size := simd.PutSmallBuckets(out[1:], ids)
	return whole[:len(dst)+1+size], done > 0
}

func addArrays[T id](w *writer, ids []T) {
	w.makeRoom(uint64(ids[0] >> 16))
	staged, size := len(w.keys), len(w.bodies)
	w.keys, w.starts, w.bodies = resize(w.keys, staged+len(ids)), resize(w.starts, staged+len(ids)), resize(w.bodies, size+2*len(ids))
	n, triple := simd.SplitSorted(w.bodies[size:], w.keys[staged:], w.starts[staged:], ids, uint32(size))
	w.keys, w.starts = w.keys[:staged+n], w.starts[:staged+n]
	// Runs win only if they average more than two members.
	if triple || len(ids) > maxArrayCount {
		w.restage(staged)
	}
}

// restage takes back the arrays staged from first on, and adds them one by one.
func (w *writer) restage(first int) {
	from := w.starts[first]
	w.taken.keys = append(w.taken.keys[:0], w.keys[first:]...)
	w.taken.starts = append(append(w.taken.starts[:0], w.starts[first:]...), uint32(len(w.bodies)))
	w.taken.bodies = append(w.taken.bodies[:0], w.bodies[from:]...)
	w.keys, w.starts, w.bodies = w.keys[:first], w.starts[:first], w.bodies[:from]
	for i, key := range w.taken.keys {
		body := w.taken.bodies[w.taken.starts[i]-from : w.taken.starts[i+1]-from]
		w.add(container{key, len(body) / 2, kindArray, body})
	}
}
