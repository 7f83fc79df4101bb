package doristest

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
)

// A serialized HLL is a flag byte and then, in little-endian order:
//
//	0  nothing: no values
//	1  an 8-bit count and that many 64-bit hashes
//	2  a 32-bit count and that many registers, each a 16-bit index and a byte
//	3  all 16384 registers
const (
	hllEmpty    = 0
	hllExplicit = 1
	hllSparse   = 2
	hllFull     = 3

	indexBits     = 14
	registerCount = 1 << indexBits
	maxRank       = 64 - indexBits + 1
	maxExplicit   = 160
	maxSparse     = 4096
)

// An hll keeps its hashes while they are few, and registers from then on.
type hll struct {
	hashes    []uint64 // ascending
	registers []byte
}

func decodeHLL(data []byte) (*hll, error) {
	h, c, sound := &hll{}, &cursor{rest: data}, true
	switch flag := c.uint(1); flag {
	case hllEmpty:
	case hllExplicit:
		count := int(c.uint(1))
		for range count {
			h.hashes = append(h.hashes, c.uint(8))
		}
		slices.Sort(h.hashes)
		sound = count <= maxExplicit && len(slices.Compact(h.hashes)) == count
	case hllSparse:
		h.registers = make([]byte, registerCount)
		size := 3 * c.uint(4)
		if size > math.MaxUint32 {
			return nil, hazard("the HLL's count of registers would overflow Doris's check of its length")
		}
		for body := c.take(size); len(body) > 0 && sound; body = body[3:] {
			index := le.Uint16(body)
			if sound = index < registerCount && h.registers[index] == 0 && body[2] <= maxRank; sound {
				h.registers[index] = body[2]
			}
		}
	case hllFull:
		h.registers = c.take(registerCount)
		sound = !c.short && slices.Max(h.registers) <= maxRank
	default:
		return nil, fmt.Errorf("unknown HLL type %d", flag)
	}
	switch {
	case c.short || len(c.rest) > 0:
		return nil, errors.New("the HLL has the wrong length")
	case !sound:
		return nil, hazard("the HLL has repeated or out-of-range entries, which Doris does not check")
	}
	return h, nil
}

func (h *hll) encode() []byte {
	if h.registers == nil {
		if len(h.hashes) == 0 {
			return []byte{hllEmpty}
		}
		out := []byte{hllExplicit, byte(len(h.hashes))}
		for _, hash := range h.hashes {
			out = le.AppendUint64(out, hash)
		}
		return out
	}
	var entries []byte
	for index, rank := range h.registers {
		if rank != 0 {
			entries = append(le.AppendUint16(entries, uint16(index)), rank)
		}
	}
	if len(entries)/3 > maxSparse {
		return append([]byte{hllFull}, h.registers...)
	}
	return append(le.AppendUint32([]byte{hllSparse}, uint32(len(entries)/3)), entries...)
}

// padHLL adds what Doris sends when it sends its whole buffer.
func padHLL(data []byte) []byte {
	if data[0] != hllSparse {
		return data
	}
	return append(data, bytes.Repeat([]byte{0xa5}, 1+registerCount-len(data))...)
}

func (h *hll) appendSummary(key []byte) []byte {
	for _, hash := range h.hashes {
		key = le.AppendUint64(key, hash)
	}
	return le.AppendUint32(key, crc32.ChecksumIEEE(h.registers))
}

func uniteHLLs(parts []*hll) *hll {
	var hashes []uint64
	var registers []byte
	for _, part := range parts {
		hashes = append(hashes, part.hashes...)
		if registers == nil {
			registers = slices.Clone(part.registers)
			continue
		}
		for i, rank := range part.registers {
			registers[i] = max(registers[i], rank)
		}
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	if registers == nil {
		if len(hashes) <= maxExplicit {
			return &hll{hashes: hashes}
		}
		registers = make([]byte, registerCount)
	}
	for _, hash := range hashes {
		rank := 1 + bits.TrailingZeros64(hash>>indexBits|1<<(maxRank-1))
		registers[hash%registerCount] = max(registers[hash%registerCount], byte(rank))
	}
	return &hll{registers: registers}
}

// estimate follows Doris to the last bit, single precision included. The
// conversions around products keep the compiler from fusing them with sums.
func (h *hll) estimate() int64 {
	if h.registers == nil {
		return int64(len(h.hashes))
	}
	const m = registerCount
	var sum float32
	zeros := 0
	for _, rank := range h.registers {
		sum += math.Float32frombits(uint32(127-rank) << 23) // 2 to the power -rank
		if rank == 0 {
			zeros++
		}
	}
	alpha := math.Float32frombits(0x3f38a402)
	e := float64(alpha * m * m * (1 / sum))
	switch {
	case e <= 2.5*m && zeros > 0:
		e = float64(m * math.Log(m/float64(zeros)))
	case e < 72000:
		bias := float64(5.9119e-18*(e*e*e*e)) - float64(1.4253e-12*(e*e*e)) +
			float64(1.2940e-7*(e*e)) - float64(5.2921e-3*e) + 83.3216
		e -= float64(e * (bias / 100))
	}
	return int64(e + 0.5)
}

// hllHash is MurmurHash64A with the seed of Doris's hll_hash.
func hllHash(data []byte) uint64 {
	const seed, m, r = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(data))*m
	c := cursor{rest: data}
	for len(c.rest) >= 8 {
		k := c.uint(8) * m
		h = (h ^ (k^k>>r)*m) * m
	}
	if len(c.rest) > 0 {
		h = (h ^ c.uint(uint64(len(c.rest)))) * m
	}
	h = (h ^ h>>r) * m
	return h ^ h>>r
}
