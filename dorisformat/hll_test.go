package dorisformat

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
)

// modelHLL is the canonical form, written the slow and obvious way.
func modelHLL(hashes []uint64) []byte {
	hashes = sortedSet(hashes)
	if len(hashes) == 0 {
		return []byte{0}
	}
	if len(hashes) <= 160 {
		value := []byte{1, byte(len(hashes))}
		for _, hash := range hashes {
			value = le.AppendUint64(value, hash)
		}
		return value
	}
	ranks := make([]byte, 16384)
	for _, hash := range hashes {
		rank := byte(1)
		for rest := hash >> 14; rest%2 == 0 && rank < 51; rest /= 2 {
			rank++
		}
		ranks[hash%16384] = max(ranks[hash%16384], rank)
	}
	var entries []byte
	for index, rank := range ranks {
		if rank > 0 {
			entries = append(entries, byte(index), byte(index>>8), rank)
		}
	}
	if len(entries)/3 > 4096 {
		return append([]byte{3}, ranks...)
	}
	return append(le.AppendUint32([]byte{2}, uint32(len(entries)/3)), entries...)
}

func TestHLLMatchesModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	simdtest.EachLevel(t, func(t *testing.T) {
		var h, part HLL
		for range 300 {
			pool := make([]uint64, 1+rng.IntN(1<<rng.IntN(15)))
			for i := range pool {
				pool[i] = rng.Uint64() &^ (1<<rng.IntN(65) - 1<<14)
			}
			h.Reset()
			var all []uint64
			for range rng.IntN(5) {
				hashes := make([]uint64, rng.IntN(len(pool)+300))
				for i := range hashes {
					hashes[i] = pool[rng.IntN(len(pool))]
				}
				all = append(all, hashes...)
				switch rng.IntN(3) {
				case 0:
					h.AddHashes(hashes)
				case 1:
					check(t, h.Union(modelHLL(hashes)))
				default:
					part.Reset()
					for _, hash := range hashes {
						part.Add(hash)
					}
					h.Merge(&part)
					h.Merge(&h)
				}
			}
			if !bytes.Equal(h.AppendTo(nil), modelHLL(all)) {
				t.Fatalf("the value of %d hashes is not canonical", len(all))
			}
		}
	})
}

func TestLargestEstimateFitsBigint(t *testing.T) {
	value := append([]byte{flagFull}, bytes.Repeat([]byte{maxRank}, registerCount)...)
	if got := must(HLLCardinality(value)); got != math.MaxInt64 {
		t.Errorf("estimated %d", got)
	}
}

func FuzzHLL(f *testing.F) {
	addSeeds(f, "hll.jsonl")
	f.Fuzz(func(t *testing.T, value []byte) {
		if len(value) > 1 && value[0] == flagFull {
			value = slices.Concat(value, make([]byte, registerCount))[:1+registerCount]
		}
		var h, again HLL
		err := h.Union(value)
		d, errDescribe := DescribeHLL(value)
		if errors.Is(errDescribe, ErrInvalid) != (err != nil) {
			t.Fatalf("Union says %v, and DescribeHLL %v", err, errDescribe)
		}
		canonical := h.AppendTo(nil)
		if err != nil && canonical[0] != flagEmpty {
			t.Fatal("a damaged value changed the sketch")
		}
		check(t, again.Union(canonical))
		if !bytes.Equal(again.AppendTo(nil), canonical) || again.Estimate() != d.Estimate {
			t.Fatal("the sketch changed on being written and read")
		}
	})
}
