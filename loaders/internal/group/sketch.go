package group

import (
	"math"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// sketch builds one bitmap or HLL after another, for [unions].
type sketch interface {
	Reset()
	Add32(numbers []uint32)
	Add(numbers []uint64)
	Union(value []byte) error
	AppendTo(dst []byte) []byte

	limits() limits
	// save appends the state of a sketch that was given so many numbers. restore
	// reads one as a value or as numbers.
	save(dst []byte, numbers int) []byte
	restore(state []byte) (value []byte, numbers []uint64, err error)
}

// limits says when a group is settled: at so many bytes of numbers or sketches, if
// that is factor times what it last came to. Numbers are kept in 32 bits only if
// there is a limit for that.
type limits struct{ narrow, wide, stored, factor int }

type bitmapSketch struct {
	dorisformat.BitmapBuilder
	ids     column.Vector
	encoder intcodec.Encoder
	decoder intcodec.Decoder
}

func (*bitmapSketch) limits() limits {
	return limits{narrow: 4 << 20, wide: 32 << 20, stored: 256 << 10, factor: 4}
}

// The first byte of a saved bitmap says which form follows.
const (
	savedBitmap = iota
	savedIDs
)

// save packs a set that came as ids as those ids, sorted. Sparse ids take several
// times fewer bytes that way than as a bitmap.
func (b *bitmapSketch) save(dst []byte, ids int) []byte {
	count := b.Count()
	if count > uint64(ids) {
		return b.AppendTo(append(dst, savedBitmap))
	}
	b.ids.Words = column.Resize(b.ids.Words, int(count))
	b.AppendMembers(b.ids.Bits()[:0])
	return b.encoder.Append(append(dst, savedIDs), b.ids.Words, intcodec.Cascade)
}

func (b *bitmapSketch) restore(state []byte) (value []byte, ids []uint64, err error) {
	if state[0] == savedBitmap {
		return state[1:], nil, nil
	}
	b.ids.Words, _, err = b.decoder.Append(b.ids.Words[:0], state[1:], math.MaxInt32)
	return nil, b.ids.Bits(), err
}

type hllSketch struct{ dorisformat.HLL }

func (*hllSketch) limits() limits { return limits{wide: 16 << 10, stored: 48 << 10, factor: 1} }

func (h *hllSketch) Add(hashes []uint64) { h.AddHashes(hashes) }

func (h *hllSketch) Add32(hashes []uint32) {
	for _, hash := range hashes {
		h.HLL.Add(uint64(hash))
	}
}

func (h *hllSketch) save(dst []byte, _ int) []byte { return h.AppendTo(dst) }

func (*hllSketch) restore(state []byte) ([]byte, []uint64, error) { return state, nil, nil }
