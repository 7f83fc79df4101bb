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

	heads  []head
	bodies []byte

	lows    []byte // scratch for addSorted
	scratch *bitset
}

// head describes a staged container.
type head struct {
	key  uint64
	end  uint32 // of its body in bodies
	last uint16 // count-1
	runs bool
}

const (
	// Whole buckets move to dst once this much is staged, to stay in the cache.
	stagedHeads = 2048
	stagedBytes = 1 << 20
	// Room left for the bucket count while it is unknown: right for 2^14 to 2^21.
	bucketCountGuess = 3
)

func (w *writer) begin(dst []byte) {
	w.dst, w.start, w.buckets = dst, len(dst), 0
	w.heads, w.bodies = w.heads[:0], w.bodies[:0]
}

func (w *writer) finish() []byte {
	dst := w.dst
	switch n := len(w.heads); {
	case w.buckets == 0 && n == 0:
		dst = append(dst, flagEmpty)
	case w.buckets == 0 && n == 1 && w.heads[0].last == 0:
		key := w.heads[0].key
		member := key<<16 | uint64(le.Uint16(w.bodies))
		if isNarrow(key) {
			dst = le.AppendUint32(append(dst, flagSingle32), uint32(member))
		} else {
			dst = le.AppendUint64(append(dst, flagSingle64), member)
		}
	case w.buckets == 0 && isNarrow(w.heads[n-1].key):
		dst = appendPortable(append(dst, flagBitmap32), w.heads, w.bodies, 0)
	default:
		w.flushBuckets()
		var count [binary.MaxVarintLen64]byte
		size := binary.PutUvarint(count[:], uint64(w.buckets))
		dst = slices.Replace(w.dst, w.start+1, w.start+1+bucketCountGuess, count[:size]...)
	}
	w.dst = nil
	return dst
}

// makeRoom comes before staging the container with this key. Nothing is flushed
// unless it starts a new bucket, which also settles that the flag is BITMAP64.
func (w *writer) makeRoom(key uint64) {
	n := len(w.heads)
	if (n >= stagedHeads || len(w.bodies) >= stagedBytes) && w.heads[n-1].key>>16 != key>>16 {
		w.flushBuckets()
	}
}

func (w *writer) flushBuckets() {
	dst := w.dst
	if w.buckets == 0 {
		dst, _ = extend(append(dst, flagBitmap64), bucketCountGuess)
	}
	from := uint32(0)
	for heads := w.heads; len(heads) > 0; w.buckets++ {
		high, n := heads[0].key>>16, 1
		for n < len(heads) && heads[n].key>>16 == high {
			n++
		}
		dst = appendPortable(le.AppendUint32(dst, uint32(high)), heads[:n], w.bodies, from)
		from, heads = heads[n-1].end, heads[n:]
	}
	w.dst, w.heads, w.bodies = dst, w.heads[:0], w.bodies[:0]
}

// appendPortable writes one bucket, whose first body starts at bodies[from].
func appendPortable(dst []byte, heads []head, bodies []byte, from uint32) []byte {
	n := len(heads)
	hasRuns := slices.ContainsFunc(heads, func(h head) bool { return h.runs })
	h := headerOf(n, hasRuns)
	bodies = bodies[from:heads[n-1].end]
	dst, out := extend(dst, h.bodies+len(bodies))
	if hasRuns {
		le.PutUint32(out, cookieRuns|uint32(n-1)<<16)
		clear(out[h.runFlags:h.descriptors])
		for i, c := range heads {
			out[h.runFlags+i/8] |= byte(oneIf(c.runs)) << (i % 8)
		}
	} else {
		le.PutUint64(out, cookiePlain|uint64(n)<<32)
	}
	offset := uint32(h.bodies)
	for i, c := range heads {
		le.PutUint32(out[h.descriptors+4*i:], uint32(uint16(c.key))|uint32(c.last)<<16)
		if h.offsets < h.bodies {
			le.PutUint32(out[h.offsets+4*i:], offset)
		}
		offset = uint32(h.bodies) + c.end - from
	}
	copy(out[h.bodies:], bodies)
	return dst
}

// stage takes a container that is already in its canonical kind.
func (w *writer) stage(c container) {
	w.makeRoom(c.key)
	w.bodies = append(w.bodies, c.body...)
	w.addHead(c.key, c.count, c.kind)
}

func (w *writer) addHead(key uint64, count int, k kind) {
	w.heads = append(w.heads, head{key, uint32(len(w.bodies)), uint16(count - 1), k == kindRuns})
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
		w.stage(c)
	case want == kindRuns && c.kind == kindArray:
		w.addArrayAsRuns(c, runs)
	default:
		set := w.emptyBitset()
		c.orInto(set)
		w.addBitset(c.key, set)
	}
}

func (w *writer) emptyBitset() *bitset {
	if w.scratch == nil {
		w.scratch = new(bitset)
	}
	clear(w.scratch[:])
	return w.scratch
}

func (w *writer) addArrayAsRuns(c container, runs int) {
	w.makeRoom(c.key)
	w.bodies = le.AppendUint16(w.bodies, uint16(runs))
	for i := 0; i < c.count; {
		first, length := le.Uint16(c.body[2*i:]), 1
		for i+length < c.count && le.Uint16(c.body[2*(i+length):]) == first+uint16(length) {
			length++
		}
		w.bodies = le.AppendUint32(w.bodies, uint32(first)|uint32(length-1)<<16)
		i += length
	}
	w.addHead(c.key, c.count, kindRuns)
}

// addBitset takes the members of one key as bits, of which none need be set.
func (w *writer) addBitset(key uint64, set *bitset) {
	count, runs := simd.CountBits(set[:])
	if count == 0 {
		return
	}
	w.makeRoom(key)
	k := canonicalKind(count, runs)
	switch k {
	case kindBitset:
		w.bodies = append(w.bodies, set[:]...)
	case kindArray:
		w.bodies = appendPositions(w.bodies, set[:], count)
	case kindRuns:
		w.bodies = appendRuns(w.bodies, set, runs)
	}
	w.addHead(key, count, k)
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

// addSorted takes distinct ids in ascending order, a cacheful at a time.
func addSorted[T id](w *writer, ids []T) {
	for len(ids) > 0 {
		n := len(ids)
		if n > maxArrayCount {
			n, _ = slices.BinarySearch(ids[:maxArrayCount], ids[maxArrayCount]&^(containerSpan-1))
		}
		if n == 0 || !stageArrays(w, ids[:n]) {
			n = addEachKey(w, ids, max(n, 1))
		}
		ids = ids[n:]
	}
}

// stageArrays stages whole containers, few enough ids to be arrays, without a
// branch on where they end. It gives up if three ids are consecutive, as then
// some container might be better as runs.
func stageArrays[T id](w *writer, ids []T) bool {
	w.makeRoom(uint64(ids[0] >> 16))
	allHeads, heads := extend(w.heads, len(ids))
	allBodies, lows := extend(w.bodies, 2*len(ids))
	n, ok := splitIDs(heads, lows, ids, uint32(len(w.bodies)))
	if ok {
		w.heads, w.bodies = allHeads[:len(w.heads)+n], allBodies
	}
	return ok
}

func splitIDs[T id](heads []head, lows []byte, ids []T, end uint32) (n int, ok bool) {
	previous, beforeThat, last := ^ids[0], ids[0], uint16(0)
	n = -1
	for i, id := range ids {
		if id-beforeThat == 2 {
			return 0, false
		}
		fresh := oneIf(id^previous >= containerSpan)
		n += fresh
		last = (last + 1) & uint16(fresh-1)
		end += 2
		heads[n] = head{key: uint64(id >> 16), end: end, last: last}
		le.PutUint16(lows[2*i:2*i+2], uint16(id))
		previous, beforeThat = id, previous
	}
	return n + 1, true
}

// addEachKey takes the containers that hold the first n ids, one by one, and
// returns how many ids they have.
func addEachKey[T id](w *writer, ids []T, n int) (done int) {
	for done < n {
		key, lows := ids[done]>>16, w.lows[:0]
		for ; done < len(ids) && ids[done]>>16 == key; done++ {
			lows = le.AppendUint16(lows, uint16(ids[done]))
		}
		w.add(container{uint64(key), len(lows) / 2, kindArray, lows})
		w.lows = lows
	}
	return done
}
