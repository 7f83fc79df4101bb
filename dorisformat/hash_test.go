package dorisformat

import (
	"bytes"
	"encoding/base64"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/simd"
)

var hashFunctions = []struct {
	name     string
	one      func([]byte) uint64
	signed   func([]uint64, []int64)
	unsigned func([]uint64, []uint64)
	strings  func([]uint64, []byte, []span)
}{
	{"hll_hash", HLLHash, HLLHashInts[int64], HLLHashInts[uint64], HLLHashStrings[span]},
	{
		"bitmap_hash", func(text []byte) uint64 { return uint64(BitmapHash(text)) },
		BitmapHashInts[int64], BitmapHashInts[uint64], BitmapHashStrings[span],
	},
	{"bitmap_hash64", BitmapHash64, BitmapHash64Ints[int64], BitmapHash64Ints[uint64], BitmapHash64Strings[span]},
}

// atEachLevel runs test with each instruction set that this CPU has.
func atEachLevel(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for _, level := range simd.Levels() {
		t.Run(level.String(), func(t *testing.T) {
			defer simd.Use(level)()
			test(t, rand.New(rand.NewPCG(7, uint64(level))))
		})
	}
}

func TestIntsHashAsTheirText(t *testing.T) {
	edges := []uint64{math.MaxInt64, 1 << 63, math.MaxUint64}
	for p, i := uint64(1), 0; i < 20; p, i = 10*p, i+1 {
		edges = append(edges, p-1, p, p+1, 1-p, -p, -p-1)
	}
	atEachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 600 {
			n, widest, odd := rng.IntN(300), rng.IntN(64), rng.IntN(3)
			unsigned, signed, got := make([]uint64, n), make([]int64, n), make([]uint64, n)
			for i := range n {
				unsigned[i] = rng.Uint64() >> (63 - widest) >> rng.IntN(8)
				if odd == 1 && rng.IntN(20) == 0 {
					unsigned[i] = edges[rng.IntN(len(edges))]
				} else if odd == 2 && rng.IntN(2) == 0 {
					unsigned[i] = -unsigned[i]
				}
				signed[i] = int64(unsigned[i])
			}
			for _, f := range hashFunctions {
				f.unsigned(got, unsigned)
				for i, v := range unsigned {
					if got[i] != f.one(strconv.AppendUint(nil, v, 10)) {
						t.Fatalf("%s of %d differs from that of its text", f.name, v)
					}
				}
				f.signed(got, signed)
				for i, v := range signed {
					if got[i] != f.one(strconv.AppendInt(nil, v, 10)) {
						t.Fatalf("%s of %d differs from that of its text", f.name, v)
					}
				}
			}
		}
	})
}

func TestStringsHashAsOneByOne(t *testing.T) {
	atEachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 1000 {
			data := make([]byte, rng.IntN(1<<rng.IntN(12)))
			for i := range data {
				data[i] = byte(rng.Uint32())
			}
			spans, longest := make([]span, rng.IntN(100)), rng.IntN(1<<rng.IntN(9))
			for i := range spans {
				start := rng.IntN(len(data) + 1)
				spans[i] = span{uint32(start), uint32(min(start+rng.IntN(longest+1), len(data)))}
			}
			got := make([]uint64, len(spans))
			for _, f := range hashFunctions {
				f.strings(got, data, spans)
				for i, s := range spans {
					if got[i] != f.one(data[s.Start:s.End]) {
						t.Fatalf("%s of %q differs in a batch", f.name, data[s.Start:s.End])
					}
				}
			}
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{
		"", "AA==", "AQE=", "A===", "====", "AA==AA==", "AA\r\n\r\n==", "AA==\r\n\r\n", "AB==",
		strings.Repeat("QUJD", 40), strings.Repeat("QUJD", 20) + "QU-_" + strings.Repeat("QUJD", 20),
		" 12\v", "3.7", "18446744073709551615", "18446744073709551616", "30000000000000000000",
	} {
		f.Add([]byte(seed))
	}
	number := regexp.MustCompile(`^[ \t-\r]*(([0-9]+)(\.[0-9]*)?)[ \t-\r]*$`)
	f.Fuzz(func(t *testing.T, text []byte) {
		want, err := base64.StdEncoding.DecodeString(string(text))
		valid := err == nil && !bytes.ContainsAny(text, "\r\n")
		if !valid {
			want = nil
		}
		if got, err := AppendFromBase64([]byte("x"), text); (err == nil) != valid || string(got) != "x"+string(want) {
			t.Fatalf("decoded %q to %q, %v", text, got, err)
		}
		if got := AppendBase64([]byte("x"), text); string(got) != "x"+base64.StdEncoding.EncodeToString(text) {
			t.Fatalf("encoded %q to %q", text, got)
		}

		var wantID uint64
		m := number.FindSubmatch(text)
		if valid = m != nil && (m[3] == nil || len(m[1]) < 19); valid {
			wantID, err = strconv.ParseUint(string(m[2]), 10, 64)
			valid = err == nil
		}
		if id, ok := ParseID(text); ok != valid || ok && id != wantID {
			t.Fatalf("ParseID(%q) = %d, %t", text, id, ok)
		}
	})
}
