package keyset

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

var types = []column.Type{{Kind: column.Int64}, {Kind: column.String}}

// A key holds nil or an int64, and nil or a string.
type key [2]any

func vectorsOf(keys ...key) []*column.Vector {
	vectors := column.NewVectors(types)
	for _, k := range keys {
		for i, v := range vectors {
			switch value := k[i].(type) {
			case nil:
				v.AppendNull()
			case int64:
				v.AppendWord(value)
			case string:
				v.AppendBytes([]byte(value))
			}
		}
	}
	return vectors
}

func someKeys(r *rand.Rand) []key {
	keys := make([]key, 1+r.IntN(300))
	for i := range keys {
		if r.IntN(8) > 0 {
			keys[i][0] = []int64{0, nullWord, r.Int64N(30)}[r.IntN(3)]
		}
		if r.IntN(8) > 0 {
			keys[i][1] = fmt.Sprint(r.IntN(40), "and a tail that is longer than the widest vector, which has 64 bytes")[:r.IntN(2)*r.IntN(69)]
		}
	}
	return keys
}

func TestSetNumbersKeysAsAMapDoes(t *testing.T) {
	// The second multiplier leaves 512 tags, so that most keys collide.
	for _, spread := range []uint64{0x9e3779b97f4a7c15, 1 << 55} {
		r, set := rand.New(rand.NewPCG(1, 2)), New(types)
		set.index.spread = spread
		for range 3 {
			set.Reset()
			numberOf, keyOf := map[key]uint32{}, map[uint32]key{}
			for len(numberOf) < 300 {
				keys := someKeys(r)
				numbers := make([]uint32, len(keys))
				set.Add(vectorsOf(keys[:min(len(keys), 50)]...), numbers[:min(len(keys), 50)])
				for i, k := range keys[:min(len(keys), 50)] {
					if _, known := numberOf[k]; !known {
						numberOf[k], keyOf[numbers[i]] = numbers[i], k
					}
					if numberOf[k] != numbers[i] || len(keyOf) != len(numberOf) || int(numbers[i]) >= set.Len() {
						t.Fatalf("%v got the number %d of %d", k, numbers[i], set.Len())
					}
				}
				if set.Len() != len(numberOf) {
					t.Fatalf("%d keys, want %d", set.Len(), len(numberOf))
				}
				checkSplit(t, set, keys, numberOf, spread%2 == 1)
			}
		}
	}
}

func checkSplit(t *testing.T, set *Set, keys []key, numberOf map[key]uint32, findsMost bool) {
	t.Helper()
	found, numbers, rest := set.Split(vectorsOf(keys...), len(keys))
	seen := map[uint32]bool{}
	for i, row := range found {
		if want, known := numberOf[keys[row]]; !known || want != numbers[i] {
			t.Fatalf("%v was found as number %d", keys[row], numbers[i])
		}
		seen[row] = true
	}
	for _, row := range rest {
		// NULL and the word that stands for it have the same hash.
		if _, known := numberOf[keys[row]]; known && findsMost && keys[row][0] != nil && keys[row][0] != int64(nullWord) {
			t.Fatalf("%v was overlooked", keys[row])
		}
		seen[row] = true
	}
	if len(seen) != len(keys) || len(found)+len(rest) != len(keys) {
		t.Fatalf("%d rows became %d and %d", len(keys), len(found), len(rest))
	}
}

// Loads depend on the order, so the hash is pinned to published values: SplitMix64's
// first output from state 0, and Doris's hll_hash of "hello".
func TestHashIsVersionOne(t *testing.T) {
	var h Hasher
	if got := h.Hash(vectorsOf(key{int64(0)})[:1], 1)[0]; got != 16294208416658607535 {
		t.Errorf("the hash of 0 is %d", got)
	}
	hello := vectorsOf(key{int64(1109414937308947456), "hello"})
	if want, got := h.Hash(hello[:1], 1)[0], new(Hasher).Hash(hello[1:], 1)[0]; got != want {
		t.Errorf("the hash of hello is %d, want %d", got, want)
	}
}
