package dorisformat

import (
	"math/bits"
	"slices"

	"github.com/doris-etl/doris-etl/simd"
)

// An HLL value estimates a number of distinct hashes. Its first byte says what
// follows:
//
//	0 EMPTY     nothing
//	1 EXPLICIT  u8 n, then n u64 hashes
//	2 SPARSE    u32 n, then n × (u16 index, u8 rank): the registers that are not 0
//	3 FULL      16384 ranks, one byte for each register
//
// The canonical form is EXPLICIT up to 160 hashes and SPARSE up to 4096
// registers, both ascending. Registers never turn back into hashes.
const (
	flagExplicit = 1
	flagSparse   = 2
	flagFull     = 3

	maxExplicit = 160
	maxSparse   = 4096

	indexBits     = 14
	registerCount = 1 << indexBits
	maxRank       = 64 - indexBits + 1
)

type registers [registerCount]byte

// HLL is Doris's HyperLogLog sketch. The zero value is empty. Reading it
// rearranges it, so no method may be called concurrently with another.
type HLL struct {
	hashes    []uint64 // while not dense; in any order, with repeats, until settled
	dense     bool
	registers *registers
}

// hashBuffer is how many hashes gather before their repeats are dropped.
const hashBuffer = 256

// Reset empties the sketch and keeps its memory for the next one.
func (h *HLL) Reset() { h.hashes, h.dense = h.hashes[:0], false }

// Add adds one hash, usually from [HLLHash].
func (h *HLL) Add(hash uint64) {
	if h.dense {
		h.registers.add(hash)
		return
	}
	if h.hashes = append(h.hashes, hash); len(h.hashes) == hashBuffer {
		h.settle()
	}
}

// AddHashes adds many hashes. It does not keep the slice.
func (h *HLL) AddHashes(hashes []uint64) {
	for !h.dense && len(hashes) > 0 {
		n := min(len(hashes), hashBuffer-len(h.hashes))
		h.hashes, hashes = append(h.hashes, hashes[:n]...), hashes[n:]
		if len(h.hashes) == hashBuffer {
			h.settle()
		}
	}
	r := h.registers
	for _, hash := range hashes {
		r.add(hash)
	}
}

// add takes the index from the low bits and the rank from the trailing zeros of
// the rest, where most HyperLogLogs use the high bits and leading zeros.
func (r *registers) add(hash uint64) {
	r.raise(hash%registerCount, bits.TrailingZeros64(hash>>indexBits|1<<(maxRank-1))+1)
}

func (r *registers) raise(index uint64, rank int) { r[index] = byte(max(int(r[index]), rank)) }

// settle leaves either registers or at most maxExplicit ascending hashes.
func (h *HLL) settle() {
	if len(h.hashes) < 2 {
		return
	}
	var spare [hashBuffer]uint64
	if h.hashes = simd.SortDistinct(h.hashes, spare[:len(h.hashes)]); len(h.hashes) > maxExplicit {
		h.makeDense()
	}
}

func (h *HLL) makeDense() {
	if h.dense {
		return
	}
	if h.registers == nil {
		h.registers = new(registers)
	}
	clear(h.registers[:]) // new ones too: a page that is read before it is written faults twice
	h.dense = true
	h.AddHashes(h.hashes)
	h.hashes = h.hashes[:0]
}

// Merge adds all that other holds, and leaves other as it is.
func (h *HLL) Merge(other *HLL) {
	switch {
	case other == h:
	case other.dense:
		h.makeDense()
		simd.RaiseRanks(h.registers[:], other.registers[:])
	default:
		h.AddHashes(other.hashes)
	}
}

// Union adds all that an HLL value holds. A damaged value adds nothing.
func (h *HLL) Union(value []byte) error {
	entries, err := checkHLL(value)
	if err != nil {
		return err
	}
	switch value[0] {
	case flagExplicit:
		for ; len(entries) > 0; entries = entries[8:] {
			h.Add(le.Uint64(entries))
		}
	case flagSparse:
		h.makeDense()
		for r := h.registers; len(entries) >= 3; entries = entries[3:] {
			r.raise(uint64(le.Uint16(entries))%registerCount, int(entries[2]))
		}
	case flagFull:
		h.makeDense()
		simd.RaiseRanks(h.registers[:], entries)
	}
	return nil
}

// AppendTo appends the sketch as a canonical HLL value.
func (h *HLL) AppendTo(dst []byte) []byte {
	h.settle()
	if h.dense {
		return h.registers.appendTo(dst)
	}
	if len(h.hashes) == 0 {
		return append(dst, flagEmpty)
	}
	dst = append(slices.Grow(dst, 2+8*len(h.hashes)), flagExplicit, byte(len(h.hashes)))
	for _, hash := range h.hashes {
		dst = le.AppendUint64(dst, hash)
	}
	return dst
}

func (r *registers) appendTo(dst []byte) []byte {
	var used [registerCount / 8]byte
	count := simd.MarkAbove(used[:], r[:], 0)
	if count > maxSparse {
		return append(append(dst, flagFull), r[:]...)
	}
	// The indexes wait in the end of dst, and are read before they are overwritten.
	dst = le.AppendUint32(append(dst, flagSparse), uint32(count))
	whole, out := extend(dst, 3*count+simd.PositionsSlack)
	indexes := out[count:]
	simd.BitPositions(indexes, used[:])
	for i := range count {
		index := le.Uint16(indexes[2*i:2*i+2]) % registerCount
		le.PutUint32(out[3*i:3*i+4], uint32(index)|uint32(r[index])<<16)
	}
	return whole[:len(dst)+3*count]
}

// checkHLL checks all of a value and returns what follows its flag and count.
func checkHLL(value []byte) (entries []byte, err error) {
	if len(value) == 0 {
		return nil, badHLL("it has no bytes")
	}
	var start, size uint64
	switch flag := value[0]; {
	case flag == flagEmpty:
		start = 1
	case flag == flagExplicit && len(value) >= 2:
		start, size = 2, 8*uint64(value[1])
	case flag == flagSparse && len(value) >= 5:
		start, size = 5, 3*uint64(le.Uint32(value[1:]))
	case flag == flagFull:
		start, size = 1, registerCount
	case flag > flagFull:
		return nil, badHLL("unknown flag %d", flag)
	default:
		return nil, badHLL("it is cut short in its count")
	}
	if uint64(len(value)) != start+size {
		return nil, badHLL("it has %d bytes where its header calls for %d", len(value), start+size)
	}
	entries = value[start:]
	switch value[0] {
	case flagSparse:
		err = checkSparse(entries)
	case flagFull:
		err = checkFull(entries)
	}
	return entries, err
}

func checkSparse(entries []byte) error {
	previous, ascending := -1, true
	for rest := entries; len(rest) >= 3; rest = rest[3:] {
		index, rank := int(le.Uint16(rest)), rest[2]
		switch {
		case index >= registerCount:
			return badHLL("there is no register %d", index)
		case rank > maxRank:
			return badRank(index, rank)
		case index <= previous:
			ascending = false
		}
		previous = index
	}
	if ascending {
		return nil
	}
	var seen [registerCount]bool
	for ; len(entries) > 0; entries = entries[3:] {
		index := le.Uint16(entries)
		if seen[index] {
			return badHLL("register %d is listed twice", index)
		}
		seen[index] = true
	}
	return nil
}

func checkFull(ranks []byte) error {
	var marks [registerCount / 8]byte
	if simd.MarkAbove(marks[:], ranks, maxRank) == 0 {
		return nil
	}
	index := slices.IndexFunc(ranks, func(rank byte) bool { return rank > maxRank })
	return badRank(index, ranks[index])
}

func badRank(index int, rank byte) error {
	return badHLL("register %d holds %d, and no hash gives more than %d", index, rank, maxRank)
}
