package keyset

import (
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// Hasher computes version 1 of the key hash. The hash decides the order of the
// output and so which rows a load's label stands for: it must never change.
//
// It starts at zero, and takes in each key in turn by [simd.Mix]: the key's word,
// hll_hash of its bytes, or nullWord.
type Hasher struct {
	hashes []uint64
	words  []uint64
}

const nullWord = 0x6e756c6c206b6579

// Hash returns the hash of each row of the flat vectors keys. They last until the next call.
func (h *Hasher) Hash(keys []*column.Vector, rows int) []uint64 {
	h.hashes = column.Resize(h.hashes, rows)
	clear(h.hashes)
	for _, key := range keys {
		words := key.Bits()
		if key.Type.IsBytes() {
			h.words = column.Resize(h.words, rows)
			dorisformat.HLLHashStrings(h.words, key.Data, key.Spans)
			words = h.words
		}
		if len(key.Nulls) > 0 {
			h.words = append(h.words[:0], words...)
			words = h.words
			for i, null := range key.Nulls {
				if null {
					words[i] = nullWord
				}
			}
		}
		simd.Mix(h.hashes, words)
	}
	return h.hashes
}
