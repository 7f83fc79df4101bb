package simd_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

// randomSnappy returns a block of n elements and its content. How long they
// are, how far they reach and whether there are rare kinds varies by block.
func randomSnappy(r *rand.Rand, n int) (block, content []byte) {
	longest, farthest := []int{1, 8, 16, 17, 64}[r.IntN(5)], []int{4, 70, 3000, 1 << 20}[r.IntN(4)]
	rareEvery, literalEvery := []int{200, 1 << 30}[r.IntN(2)], 1+r.IntN(4)
	for range n {
		length, rare := 1+r.IntN(longest), r.IntN(rareEvery) == 0
		if len(content) == 0 || r.IntN(literalEvery) == 0 {
			if length = min(length, 60); rare {
				extra := 1 + r.IntN(4)
				length = 1 + r.IntN(256)
				block = binary.LittleEndian.AppendUint32(append(block, byte(59+extra)<<2), uint32(length-1))
				block = block[:len(block)-4+extra]
			} else {
				block = append(block, byte(length-1)<<2)
			}
			for range length {
				content = append(content, byte(r.Uint32()))
			}
			block = append(block, content[len(content)-length:]...)
			continue
		}
		offset := min(1+r.IntN(farthest), len(content))
		if rare {
			block = binary.LittleEndian.AppendUint32(append(block, byte(length-1)<<2|3), uint32(offset))
		} else if offset = min(offset, 0xffff); 4 <= length && length < 12 && offset < 2048 {
			block = append(block, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		} else {
			block = binary.LittleEndian.AppendUint16(append(block, byte(length-1)<<2|2), uint16(offset))
		}
		for range length {
			content = append(content, content[len(content)-offset])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(content))), block...), content
}

const snappyRoom = 1 << 20

// compareSnappy decodes a block that may be damaged, between guard pages.
func compareSnappy(t *testing.T, dstEdge, srcEdge, block []byte) {
	t.Helper()
	size, header := binary.Uvarint(block)
	if header <= 0 || header > 5 || size > snappyRoom || len(block) > snappyRoom {
		return
	}
	want, err := s2.Decode(nil, block)
	dst, src := dstEdge[snappyRoom-size:], simdtest.AtEnd(srcEdge, block)
	clear(dst)
	if simd.SnappyElements(dst, src, header) && (err != nil || !bytes.Equal(dst, want)) {
		t.Fatalf("the kernel decoded %x differently from the twin, which said %v", block, err)
	}
	if ok := simd.DecodeSnappy(dst, src); ok != (err == nil) || ok && !bytes.Equal(dst, want) {
		t.Fatalf("DecodeSnappy(%x) = %t, and the twin said %v", block, ok, err)
	}
}

func TestSnappy(t *testing.T) {
	dstEdge, srcEdge := simdtest.Guarded[byte](t, snappyRoom), simdtest.Guarded[byte](t, snappyRoom)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(5, 6))
		for i := range 500 {
			block, want := randomSnappy(r, r.IntN(2<<(i%13)))
			_, header := binary.Uvarint(block)
			dst, src := dstEdge[snappyRoom-len(want):], simdtest.AtEnd(srcEdge, block)
			clear(dst)
			if !simd.SnappyElements(dst, src, header) || !bytes.Equal(dst, want) {
				t.Fatalf("block %d, of %d bytes, was refused or decoded wrongly", i, len(block))
			}
			if len(want) > 0 && simd.DecodeSnappy(dst[1:], src) {
				t.Fatalf("block %d fitted too short a buffer", i)
			}
			for _, damaged := range [][]byte{
				block,
				block[:r.IntN(len(block))],
				append(binary.AppendUvarint(nil, r.Uint64N(uint64(len(want)+1))), block[header:]...),
			} {
				compareSnappy(t, dstEdge, srcEdge, damaged)
			}
			for range 3 {
				block[r.IntN(len(block))] = byte(r.IntN(2) * r.IntN(256))
				compareSnappy(t, dstEdge, srcEdge, block)
			}
		}
	})
}

func FuzzSnappy(f *testing.F) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 30 {
		block, _ := randomSnappy(r, 200)
		f.Add(block)
	}
	dstEdge, srcEdge := simdtest.Guarded[byte](f, snappyRoom), simdtest.Guarded[byte](f, snappyRoom)
	f.Fuzz(func(t *testing.T, block []byte) {
		for _, level := range simd.Levels() {
			restore := simd.Use(level)
			compareSnappy(t, dstEdge, srcEdge, block)
			restore()
		}
	})
}

func BenchmarkSnappy(b *testing.B) {
	r := rand.New(rand.NewPCG(9, 10))
	var ids, text []byte
	for range 100_000 {
		ids = binary.LittleEndian.AppendUint64(ids, r.Uint64N(20_000_000))
		text = fmt.Appendf(binary.LittleEndian.AppendUint32(text, 25), "idfa-%020d", r.Uint64())
	}
	// The reference encoder never looks back more than 64 KiB. Go's does.
	for name, page := range map[string][]byte{"ids": ids[:64<<10], "text": text[:64<<10], "far ids": ids} {
		block := s2.EncodeSnappyBetter(nil, page)
		b.Run(name, func(b *testing.B) {
			simdtest.EachLevel(b, func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				for b.Loop() {
					simd.DecodeSnappy(page, block)
				}
			})
		})
	}
}
