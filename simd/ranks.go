package simd

import (
	"encoding/binary"
	"math"
)

// The kernels of this file work on the registers of a HyperLogLog: one byte, a
// rank, for each, and a multiple of 64 of them.

// The twins take 8 ranks at a time, and use the top bit of each for the result
// of a comparison.
const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

// RaiseRanks sets dst[i] to the greater of itself and src[i], both below 128.
func RaiseRanks(dst, src []byte) {
	dst = dst[:len(src):len(dst)]
	for at := raiseRanksVector(dst, src); at < len(src); at += 8 {
		d, s := binary.LittleEndian.Uint64(dst[at:]), binary.LittleEndian.Uint64(src[at:])
		excess := (s | topBits) - d
		greater := excess & topBits
		binary.LittleEndian.PutUint64(dst[at:], d+excess&(greater-greater>>7))
	}
}

// MarkAbove sets bit i of a bitset to whether ranks[i] is above limit, which is
// below 128. It returns how many are.
func MarkAbove(bitset, ranks []byte, limit uint8) int {
	const gatherTopBits = 0x0002040810204081
	bitset = bitset[: len(ranks)/8 : len(bitset)]
	lift := uint64(127-limit) * eachByte
	for i := markAboveVector(bitset, ranks, limit) / 8; i < len(bitset); i++ {
		word := binary.LittleEndian.Uint64(ranks[8*i:])
		bitset[i] = byte((word&^topBits + lift | word) & topBits * gatherTopBits >> 56)
	}
	ones, _ := CountBits(bitset)
	return ones
}

// HarmonicSum returns what adding 2^-rank for each rank, in order and rounding
// to float32 each time, comes to. The ranks are below 127.
func HarmonicSum(ranks []byte) (sum float32) {
	for len(ranks) > 0 {
		if done, exact := sumExactlyVector(ranks, math.Float32bits(sum)); done > 0 {
			ranks, sum = ranks[done:], math.Float32frombits(uint32(exact))
		}
		n := min(len(ranks), stepBytes)
		for _, rank := range ranks[:n] {
			sum += math.Float32frombits((127 - uint32(rank)) << 23)
		}
		ranks = ranks[n:]
	}
	return sum
}
