package group

import (
	"encoding/binary"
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
	AppendTo(dst []byte) []byte

	// save appends the sketch in a compact form, which unite takes as it does a value.
	save(dst []byte) []byte
	unite(saved []byte) error
	// weigh returns about how many bytes it takes to build something from saved.
	weigh(saved []byte) int
}

// policy says when a group is settled: at so many bytes of numbers or sketches, if
// that is factor times what it last came to. Numbers are kept in 32 bits only if
// there is a limit for that.
type policy struct {
	narrow, wide, stored, factor int
	// What building takes for each byte of numbers.
	narrowWeight, wideWeight int
	// keeps says that the sketch is an HLL, whose size is fixed: a settled group keeps it as it is.
	keeps bool
}

var (
	bitmapPolicy = policy{narrow: 4 << 20, wide: 32 << 20, stored: 256 << 10, factor: 4, narrowWeight: 3, wideWeight: sparseIDWeight / 8}
	hllPolicy    = policy{wide: 16 << 10, stored: 32 << 10, keeps: true}
)

// Ids that lie far apart take up to 22 bytes each in a bitmap, so they are saved
// as a flag that no bitmap has, their count in 4 bytes, and their packed list.
const (
	flagIDs        = 0xff
	sparseIDBytes  = 6  // in a bitmap, from which ids are saved that way
	sparseIDWeight = 48 // to unpack, sort and write one
	bitmapWeight   = 5  // for each byte
)

type bitmapSketch struct {
	dorisformat.BitmapBuilder
	ids     column.Vector
	encoder intcodec.Encoder
	decoder intcodec.Decoder
}

func (b *bitmapSketch) save(dst []byte) []byte {
	count := b.Count()
	if count < 2 || uint64(b.SizeHint()) < sparseIDBytes*count {
		return b.AppendTo(dst)
	}
	b.ids.Words = column.Resize(b.ids.Words, int(count))
	b.AppendMembers(b.ids.Bits()[:0])
	dst = binary.LittleEndian.AppendUint32(append(dst, flagIDs), uint32(count))
	return b.encoder.Append(dst, b.ids.Words, intcodec.Cascade)
}

func (b *bitmapSketch) unite(saved []byte) (err error) {
	if saved[0] != flagIDs {
		return b.Union(saved)
	}
	b.ids.Words = column.Resize(b.ids.Words, int(binary.LittleEndian.Uint32(saved[1:])))
	b.ids.Words, _, err = b.decoder.Append(b.ids.Words[:0], saved[5:], math.MaxInt32)
	b.Add(b.ids.Bits())
	return err
}

func (*bitmapSketch) weigh(saved []byte) int {
	if saved[0] == flagIDs {
		return sparseIDWeight * int(binary.LittleEndian.Uint32(saved[1:]))
	}
	return bitmapWeight * len(saved)
}

// hllSketchBytes is what the registers and the buffer of hashes come to.
const hllSketchBytes = 20 << 10

type hllSketch struct{ dorisformat.HLL }

func (h *hllSketch) Add(hashes []uint64) { h.AddHashes(hashes) }

func (h *hllSketch) Add32(hashes []uint32) {
	for _, hash := range hashes {
		h.HLL.Add(uint64(hash))
	}
}

func (h *hllSketch) save(dst []byte) []byte   { return h.AppendTo(dst) }
func (h *hllSketch) unite(saved []byte) error { return h.Union(saved) }
func (*hllSketch) weigh([]byte) int           { return 0 }
