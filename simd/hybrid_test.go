package simd_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
	"github.com/doris-etl/doris-etl/simd"
)

// A runEnd is the number of values and of bytes up to the end of a run.
type runEnd struct{ n, size int }

// randomRuns returns a hybrid stream, its values, and where its runs end.
func randomRuns(r *rand.Rand, width, runs int) (src []byte, values []uint32, ends []runEnd) {
	ends = []runEnd{{}}
	for range runs {
		count, packed := r.IntN(1<<r.IntN(8)), r.IntN(2)
		src = binary.AppendUvarint(src, uint64(count<<1|packed))
		stored := randomWords[uint32](r, []int{1, 8 * count}[packed])
		for i := range stored {
			stored[i] &= 1<<width - 1
		}
		src = append(src, packBitByBit(stored, width, 0, false)...)
		values = append(values, slices.Repeat(stored, []int{count, 1}[packed])...)
		ends = append(ends, runEnd{len(values), len(src)})
	}
	return src, values, ends
}

func TestHybridRuns(t *testing.T) {
	const runs, ample = 6, 200
	byteEdge, valueEdge := simdtest.Guarded[byte](t, 1<<15), simdtest.Guarded[uint32](t, 1<<13)
	simdtest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(7, 8))
		for round := 0; round < 32*8 && !t.Failed(); round++ {
			width := 1 + round%32
			src, values, ends := randomRuns(r, width, runs)
			decode := func(src []byte, room int) runEnd {
				got := valueEdge[len(valueEdge)-room:]
				clear(got)
				n, size := simd.HybridRuns(got, simdtest.AtEnd(byteEdge, src), width)
				if !slices.Contains(ends, runEnd{n, size}) || n > 0 && n >= room {
					t.Fatalf("width %d: %d values of %d and %d bytes, but runs end at %v", width, n, room, size, ends)
				}
				expectWords(t, "HybridRuns", got[:n], values[:n])
				return runEnd{n, size}
			}
			for spare := range 70 {
				end := ends[r.IntN(len(ends))]
				decode(src, max(end.n+spare-2, 0))
				decode(src[:min(end.size+2*spare, len(src))], len(values)+ample)
			}

			obstacles := [][]byte{{0x82, 0x80, 0x01}, {0xff, 0x7f}} // a long header, and a run cut short
			if width%8 != 0 {
				obstacles = append(obstacles, binary.LittleEndian.AppendUint32([]byte{2}, 1<<width))
			}
			for _, obstacle := range obstacles {
				got := decode(slices.Concat(src, obstacle, make([]byte, ample)), len(values)+ample)
				if simd.Active() != simd.Off && got != ends[runs] {
					t.Errorf("width %d, before %x: stopped at %v of %v", width, obstacle, got, ends)
				}
			}
		}
	})
}
