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
	} else {
		clear(h.registers[:])
	}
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
		h.registers.merge(other.registers)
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
		h.registers.merge((*registers)(entries))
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
	count := r.markUsed(&used)
	if count > maxSparse {
		return append(append(dst, flagFull), r[:]...)
	}
	var indexes [2*maxSparse + simd.PositionsSlack]byte
	simd.BitPositions(indexes[:], used[:])
	dst, out := extend(le.AppendUint32(append(dst, flagSparse), uint32(count)), 3*count)
	for i := 0; len(out) >= 3; i, out = i+2, out[3:] {
		index := le.Uint16(indexes[i:]) % registerCount
		le.PutUint16(out, index)
		out[2] = r[index]
	}
	return dst
}

// Ranks are below 128, which leaves the top bit of each byte of a word free to
// take the result of a comparison.
const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

// markUsed sets a bit for each register that is not 0, and counts them.
func (r *registers) markUsed(used *[registerCount / 8]byte) int {
	const gatherTopBits = 0x0002040810204081
	for i := range used {
		used[i] = byte((le.Uint64(r[8*i:]) + 0x7f*eachByte) & topBits * gatherTopBits >> 56)
	}
	count, _ := simd.CountBits(used[:])
	return count
}

func (r *registers) merge(other *registers) {
	for at := 0; at < registerCount; at += 8 {
		mine, theirs := le.Uint64(r[at:]), le.Uint64(other[at:])
		excess := (theirs | topBits) - mine
		greater := excess & topBits
		le.PutUint64(r[at:], mine+excess&(greater-greater>>7))
	}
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
		err = checkFull((*registers)(entries))
	}
	return entries, err
}

func checkSparse(entries []byte) error {
	var seen [registerCount / 8]byte
	for ; len(entries) >= 3; entries = entries[3:] {
		index, rank := le.Uint16(entries), entries[2]
		switch {
		case index >= registerCount:
			return badHLL("there is no register %d", index)
		case rank > maxRank:
			return badRank(int(index), rank)
		case seen[index/8]>>(index%8)&1 != 0:
			return badHLL("register %d is listed twice", index)
		}
		seen[index/8] |= 1 << (index % 8)
	}
	return nil
}

func checkFull(r *registers) error {
	var tooHigh uint64
	for at := 0; at < registerCount; at += 8 {
		word := le.Uint64(r[at:])
		tooHigh |= word | (word + (0x7f-maxRank)*eachByte)
	}
	if tooHigh&topBits == 0 {
		return nil
	}
	index := slices.IndexFunc(r[:], func(rank byte) bool { return rank > maxRank })
	return badRank(index, r[index])
}

func badRank(index int, rank byte) error {
	return badHLL("register %d holds %d, and no hash gives more than %d", index, rank, maxRank)
}
