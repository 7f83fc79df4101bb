package group

import (
	"encoding/binary"
	"unsafe"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// packer makes a chunk of ids smaller: it keeps the first, and a FOR block of the steps
// between them. Ids that ascend come to a byte or so each, and others to little more
// than their range needs. S is T with a sign.
type packer[T uint32 | uint64, S int32 | int64] struct {
	steps  [longestChunk / 4]S
	packed []byte
	rest   int // chunks to leave alone, after one that did not shrink
}

// pack returns the packed form of a full chunk, or nil if it is short or that saves too little.
func (p *packer[T, S]) pack(ids []T) []byte {
	if len(column.AsBytes(ids)) < longestChunk {
		return nil
	} else if p.rest > 0 {
		p.rest--
		return nil
	}
	steps := p.steps[:len(ids)]
	intcodec.Differences(steps, unsafe.Slice((*S)(unsafe.Pointer(&ids[0])), len(ids)), S(ids[0]))
	p.packed = intcodec.AppendFOR(binary.AppendUvarint(p.packed[:0], uint64(ids[0])), steps)
	if len(p.packed) > longestChunk*7/8 {
		p.rest = 7
		return nil
	}
	return p.packed
}

// unpack returns the ids, which last until the packer's next call.
func (p *packer[T, S]) unpack(packed []byte) []T {
	first, size := binary.Uvarint(packed)
	n, _, err := intcodec.DecodeFOR(p.steps[:], packed[size:])
	mustBeValid(err)
	intcodec.PrefixSum(p.steps[:n], S(first))
	return unsafe.Slice((*T)(unsafe.Pointer(&p.steps[0])), n)
}
