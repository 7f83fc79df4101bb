package dorisformat

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// errStop ends a walk early.
var errStop = errors.New("stopped")

// summary is what checking a bitmap finds out about it.
type summary struct {
	count          uint64 // members, with any repeats
	mayRepeat      bool
	ordered        bool   // a walk meets each member once, in ascending order
	minKey, maxKey uint64 // of the members, if there are any
}

func (s *summary) cover(key uint64) { s.minKey, s.maxKey = min(s.minKey, key), max(s.maxKey, key) }

func (s *summary) addList(c *container, repeatsAllowed bool) {
	for i := range c.count {
		s.cover(c.listed(i) >> 16)
		if i > 0 && c.listed(i) <= c.listed(i-1) {
			s.ordered, s.mayRepeat = false, repeatsAllowed
		}
	}
}

// checkBitmap checks all of a value. The rest of the package trusts what passes.
func checkBitmap(value []byte) (summary, error) {
	s := summary{ordered: true, minKey: math.MaxUint64}
	err := walkBitmap(value, func(c container) error {
		s.ordered = s.ordered && c.key >= s.maxKey
		s.count += uint64(c.count)
		if c.isList() {
			s.addList(&c, value[0] != flagSet)
			return nil
		}
		s.cover(c.key)
		if len(c.body) == 2 && c.kind == kindArray { // common, and cannot be wrong
			return nil
		}
		return c.check()
	})
	if err != nil {
		return summary{}, err
	}
	return s, nil
}

// eachContainer walks a value that is known to be sound.
func eachContainer(value []byte, visit func(container)) {
	_ = walkBitmap(value, func(c container) error {
		visit(c)
		return nil
	})
}

// walkBitmap checks the framing of a value and hands each container, its body
// unchecked, to visit.
func walkBitmap(value []byte, visit func(container) error) error {
	if len(value) == 0 {
		return badBitmap("it has no bytes")
	}
	flag, rest := value[0], value[1:]
	var err error
	switch flag {
	case flagEmpty:
	case flagSingle32:
		rest, err = walkList(rest, kindList32, 0, 1, visit)
	case flagSingle64:
		rest, err = walkList(rest, kindList64, 0, 1, visit)
	case flagSet:
		rest, err = walkSet(rest, visit)
	case flagSetV2:
		rest, err = walkCountedList(rest, kindList64, 0, visit)
	case flagBitmap32:
		rest, err = walkPortable(rest, 0, visit)
	case flagBitmap32V2:
		rest, err = walkNative(rest, 0, visit)
	case flagBitmap64, flagBitmap64V2:
		rest, err = walkBuckets(rest, flag == flagBitmap64V2, visit)
	default:
		return badBitmap("unknown flag %d", flag)
	}
	if err == nil && len(rest) > 0 {
		return badBitmap("%d bytes follow its end", len(rest))
	}
	return err
}

func cutShort(where string) error { return badBitmap("it is cut short in %s", where) }

// Each function below walks one part at the front of data and returns the rest.

func walkList(data []byte, k kind, key, count uint64, visit func(container) error) ([]byte, error) {
	size := 4 * count
	if k == kindList64 {
		size *= 2
	}
	if uint64(len(data)) < size {
		return nil, cutShort("a list of members")
	}
	return data[size:], visit(container{key, int(count), k, data[:size]})
}

func walkCountedList(data []byte, k kind, key uint64, visit func(container) error) ([]byte, error) {
	if len(data) < 4 {
		return nil, cutShort("the count of members")
	}
	return walkList(data[4:], k, key, uint64(le.Uint32(data)), visit)
}

func walkSet(data []byte, visit func(container) error) ([]byte, error) {
	if len(data) == 0 {
		return nil, cutShort("the count of members")
	}
	if data[0] > maxSetMembers {
		return nil, badBitmap("a SET holds at most %d members, not %d", maxSetMembers, data[0])
	}
	return walkList(data[1:], kindList64, 0, uint64(data[0]), func(c container) error {
		var seen [maxSetMembers]uint64
		for i := range c.count {
			seen[i] = c.listed(i)
			if slices.Contains(seen[:i], seen[i]) {
				return badBitmap("member %d is in the SET twice", seen[i])
			}
		}
		return visit(c)
	})
}

func walkBuckets(data []byte, native bool, visit func(container) error) ([]byte, error) {
	n, size := binary.Uvarint(data)
	if size <= 0 {
		return nil, badBitmap("the count of buckets is cut short or too long")
	}
	data = data[size:]

	// Buckets nearly always ascend, which proves that none comes twice. Java
	// can write them in signed order; only then are they listed and compared.
	ascending, previous := true, int64(-1)
	rest, err := walkEachBucket(data, n, native, visit, func(high uint32) {
		ascending = ascending && int64(high) > previous
		previous = int64(high)
	})
	if err != nil || ascending {
		return rest, err
	}
	var highs []uint32
	_, err = walkEachBucket(data, n, native, func(container) error { return nil }, func(high uint32) {
		highs = append(highs, high)
	})
	slices.Sort(highs)
	if len(highs) != len(slices.Compact(highs)) {
		return nil, badBitmap("two buckets have the same high half")
	}
	return rest, err
}

func walkEachBucket(data []byte, n uint64, native bool, visit func(container) error, enter func(high uint32)) ([]byte, error) {
	for range n {
		if len(data) < 4 {
			return nil, cutShort("the list of buckets")
		}
		high := le.Uint32(data)
		enter(high)
		var err error
		if native {
			data, err = walkNative(data[4:], uint64(high)<<16, visit)
		} else {
			data, err = walkPortable(data[4:], uint64(high)<<16, visit)
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

func walkNative(data []byte, firstKey uint64, visit func(container) error) ([]byte, error) {
	switch {
	case len(data) == 0:
		return nil, cutShort("a Roaring header")
	case data[0] == nativeList:
		return walkCountedList(data[1:], kindList32, firstKey, visit)
	case data[0] == nativePortable:
		return walkPortable(data[1:], firstKey, visit)
	default:
		return nil, badBitmap("unknown native Roaring form %d", data[0])
	}
}

// header gives the position of each part of a portable bitmap's header. A part
// that is absent starts where the next one does.
type header struct{ runFlags, descriptors, offsets, bodies int }

func headerOf(containers int, hasRuns bool) header {
	if !hasRuns {
		return header{8, 8, 8 + 4*containers, 8 + 8*containers}
	}
	descriptors := 4 + (containers+7)/8
	offsets := descriptors + 4*containers
	return header{4, descriptors, offsets, offsets + 4*containers*oneIf(containers >= minWithOffsets)}
}

func walkPortable(data []byte, firstKey uint64, visit func(container) error) ([]byte, error) {
	if len(data) < 8 {
		return nil, cutShort("a Roaring header")
	}
	cookie, claimed := le.Uint32(data), le.Uint32(data[4:])
	hasRuns := uint16(cookie) == cookieRuns
	switch {
	case hasRuns:
		claimed = cookie>>16 + 1
	case cookie != cookiePlain:
		return nil, badBitmap("unknown Roaring cookie %d", cookie)
	case claimed > maxContainers:
		return nil, badBitmap("a Roaring bitmap holds at most %d containers, not %d", maxContainers, claimed)
	}
	n := int(claimed)
	h := headerOf(n, hasRuns)
	if len(data) < h.bodies {
		return nil, cutShort("a Roaring header")
	}

	at, previousKey, sawRuns := h.bodies, -1, false
	for i := range n {
		descriptor := le.Uint32(data[h.descriptors+4*i:])
		key, count := int(descriptor&0xffff), int(descriptor>>16)+1
		if key <= previousKey {
			return nil, badBitmap("its containers are not in ascending order")
		}
		previousKey = key
		if h.offsets < h.bodies && le.Uint32(data[h.offsets+4*i:]) != uint32(at) {
			return nil, badBitmap("container %d is not where its offset says", firstKey+uint64(key))
		}
		k, size := kindArray, 2*count
		if hasRuns && data[h.runFlags+i/8]>>(i%8)&1 != 0 {
			k, size, sawRuns = kindRuns, 2, true
			if len(data)-at >= 2 {
				size += 4 * int(le.Uint16(data[at:]))
			}
		} else if count > maxArrayCount {
			k, size = kindBitset, bitsetBytes
		}
		if len(data)-at < size {
			return nil, cutShort("a container")
		}
		if err := visit(container{firstKey + uint64(key), count, k, data[at : at+size]}); err != nil {
			return nil, err
		}
		at += size
	}
	// Doris finds the next bucket by working out the size that it would have
	// written, so it misreads such a header.
	if hasRuns && !sawRuns {
		return nil, badBitmap("a Roaring header announces run containers and marks none")
	}
	return data[at:], nil
}
