package dorisformat

import (
	"encoding/binary"
	"slices"

	"github.com/doris-etl/doris-etl/simd"
)

// A writer turns containers, given by ascending key, into a canonical value.
// It stages them, because a header precedes the bodies that it describes and
// the flag depends on the last member.
type writer struct {
	dst     []byte
	start   int // of the value in dst
	buckets int // already in dst

	columns // the staged containers
	unusual []unusual

	// Scratch.
	taken       columns
	descriptors []byte
	highs       []uint64
	firsts      []uint32
	set         scratchSet
}

// columns holds containers in a shape that a kernel can fill.
type columns struct {
	keys   []uint64
	starts []uint32 // in bodies
	bodies []byte
}

// unusual marks a staged container that is not an array, so that the size of
// its body does not tell its count.
type unusual struct {
	index, count int
	runs         bool
}

const (
	// Whole buckets move to dst once this much is staged, to stay in the cache.
	stagedKeys  = 1024
	stagedBytes = 1 << 20
	// Room left for the bucket count while it is unknown: right for 2^14 to 2^21.
	bucketCountGuess = 3
	// Sparse 64-bit ids make millions of tiny buckets. Their parts are moved in
	// blocks of this size, too much and all, to avoid branching on their sizes.
	blockBytes = 16
)

func (w *writer) begin(dst []byte) { w.dst, w.start, w.buckets = dst, len(dst), 0 }

// undecided reports whether the flag is still to be written.
func (w *writer) undecided() bool { return len(w.dst) == w.start }

func (w *writer) finish() []byte {
	switch n := len(w.keys); {
	case w.undecided() && n == 0:
		w.dst = append(w.dst, flagEmpty)
	case w.undecided() && len(w.bodies) == 2:
		member := w.keys[0]<<16 | uint64(le.Uint16(w.bodies))
		if isNarrow(w.keys[0]) {
			w.dst = le.AppendUint32(append(w.dst, flagSingle32), uint32(member))
		} else {
			w.dst = le.AppendUint64(append(w.dst, flagSingle64), member)
		}
	case w.undecided() && isNarrow(w.keys[n-1]):
		w.dst = append(w.dst, flagBitmap32)
		out := w.prepare(1)
		w.dst = w.dst[:len(w.dst)+w.putPortable(out, 0, n)]
	default:
		w.flushBuckets()
		var count [binary.MaxVarintLen64]byte
		size := binary.PutUvarint(count[:], uint64(w.buckets))
		w.dst = slices.Replace(w.dst, w.start+1, w.start+1+bucketCountGuess, count[:size]...)
	}
	w.unstage()
	dst := w.dst
	w.dst = nil
	return dst
}

func (w *writer) unstage() {
	w.keys, w.starts, w.bodies, w.unusual = w.keys[:0], w.starts[:0], w.bodies[:0], w.unusual[:0]
}

// makeRoom comes before staging the container with this key. Nothing is flushed
// unless it starts a new bucket, which also settles that the flag is BITMAP64.
func (w *writer) makeRoom(key uint64) {
	if (len(w.keys) >= stagedKeys || len(w.bodies) >= stagedBytes) && w.startsBucket(key) {
		w.flushBuckets()
	}
}

func (w *writer) startsBucket(key uint64) bool {
	return len(w.keys) == 0 || w.keys[len(w.keys)-1]>>16 != key>>16
}

func (w *writer) flushBuckets() {
	if w.undecided() {
		w.dst, _ = extend(append(w.dst, flagBitmap64), bucketCountGuess)
	}
	// Keys fall into buckets just as members fall into containers.
	n := len(w.keys)
	w.descriptors, w.highs, w.firsts = resize(w.descriptors, 2*n), resize(w.highs, n), resize(w.firsts, n+1)
	buckets, _ := simd.SplitSorted(w.descriptors, w.highs, w.firsts, w.keys, 0)
	w.firsts[buckets] = uint32(2 * n)

	out, size := w.prepare(buckets), 0
	for i, high := range w.highs[:buckets] {
		le.PutUint32(out[size:], uint32(high))
		size += 4 + w.putPortable(out[size+4:], int(w.firsts[i]/2), int(w.firsts[i+1]/2))
	}
	w.dst = w.dst[:len(w.dst)+size]
	w.buckets += buckets
	w.unstage()
}

// prepare completes the columns, with a block to spare after each, and returns
// enough room after dst for this many buckets.
func (w *writer) prepare(buckets int) []byte {
	n := len(w.keys)
	w.starts = slices.Grow(append(w.starts, uint32(len(w.bodies))), blockBytes/4)
	w.bodies = slices.Grow(w.bodies, blockBytes)
	w.descriptors = resize(w.descriptors, 4*n+blockBytes)
	descriptors, start, ends := w.descriptors, w.starts[0], w.starts[1:][:n]
	for i, key := range w.keys {
		le.PutUint32(descriptors[4*i:4*i+4], uint32(uint16(key))|(ends[i]-start-2)<<15)
		start = ends[i]
	}
	for _, u := range w.unusual {
		le.PutUint16(descriptors[4*u.index+2:], uint16(u.count-1))
	}
	whole, out := extend(w.dst, 12*buckets+8*n+n/8+len(w.bodies)+blockBytes)
	w.dst = whole[:len(w.dst)]
	return out
}

// putPortable writes the staged containers from first up to end as one portable
// bitmap, and returns its size.
func (w *writer) putPortable(out []byte, first, end int) int {
	n := end - first
	h := headerOf(n, false)
	if len(w.unusual) > 0 && w.putRunFlags(out, first, end) {
		h = headerOf(n, true)
		le.PutUint32(out, cookieRuns|uint32(n-1)<<16)
	} else {
		le.PutUint64(out, cookiePlain|uint64(n)<<32)
	}
	copyLoosely(out[h.descriptors:], w.descriptors[4*first:4*end])
	from, to := w.starts[first], w.starts[end]
	shift := uint32(h.bodies) - from
	for at, i := h.offsets, first; at < h.bodies; at, i = at+blockBytes, i+4 {
		offsets, starts := out[at:at+blockBytes], w.starts[i:i+4]
		le.PutUint32(offsets, starts[0]+shift)
		le.PutUint32(offsets[4:], starts[1]+shift)
		le.PutUint32(offsets[8:], starts[2]+shift)
		le.PutUint32(offsets[12:], starts[3]+shift)
	}
	copyLoosely(out[h.bodies:], w.bodies[from:to])
	return h.bodies + int(to-from)
}

// putRunFlags reports whether any of these containers has runs.
func (w *writer) putRunFlags(out []byte, first, end int) (found bool) {
	h := headerOf(end-first, true)
	flags := out[h.runFlags:h.descriptors]
	clear(flags)
	skipped, _ := slices.BinarySearchFunc(w.unusual, first, func(u unusual, index int) int { return u.index - index })
	for _, u := range w.unusual[skipped:] {
		if u.index >= end {
			break
		}
		if i := u.index - first; u.runs {
			flags[i/8] |= 1 << (i % 8)
			found = true
		}
	}
	return found
}

// copyLoosely may copy a whole block, from the capacity of a shorter src.
func copyLoosely(dst, src []byte) {
	if len(src) <= blockBytes {
		*(*[blockBytes]byte)(dst) = [blockBytes]byte(src[:blockBytes])
	} else {
		copy(dst, src)
	}
}
