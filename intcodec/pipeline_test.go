package intcodec

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/simd"
)

func TestPipelinesRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 1))
	var (
		e Encoder
		d Decoder
	)
	for range 1000 {
		values := mixedColumn(r, 14)
		original := slices.Clone(values)
		for _, p := range Pipelines() {
			src := slices.Concat(e.Append([]byte{0xaa}, values, p)[1:], []byte("rest"))
			got, rest, err := d.Append([]int64{7}, src, len(values))
			if err != nil || got[0] != 7 || !slices.Equal(got[1:], original) || string(rest) != "rest" {
				t.Fatalf("%v of %d values: got %d, rest %q, %v", p, len(values), len(got)-1, rest, err)
			}
			if _, _, err := d.Append(nil, src, len(values)-1); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%v, over the limit: %v", p, err)
			}
			if _, _, err := d.Append(nil, src[:r.IntN(len(src)-len(rest))], len(values)); !errors.Is(err, ErrTruncated) {
				t.Fatalf("%v, cut short: %v", p, err)
			}
		}
	}
}

func TestCascadeIsRepeatableAndNoLargerThanAFrame(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 1))
	var (
		used    Encoder
		columns [][]int64
		outputs [][]byte
	)
	for i := range 1000 {
		columns = append(columns, mixedColumn(r, 11))
		outputs = append(outputs, used.Append(nil, columns[i], Cascade))
	}
	defer simd.Use(simd.Off)()
	for i, values := range columns {
		got := new(Encoder).Append(nil, values, Cascade)
		if !bytes.Equal(got, outputs[i]) {
			t.Fatalf("%d values came out differently from a new encoder in plain Go", len(values))
		}
		// DuckDB's rule may misjudge the length of a varint or two.
		const slack = 16
		if frame := AppendFOR(nil, values); len(got) > len(frame)+slack {
			t.Fatalf("%d values took %d bytes, but %d in a frame", len(values), len(got), len(frame))
		}
	}
}

// typicalColumns are shapes with the bits a value that they should come to:
// what the shape needs in the scheme that suits it, plus headers.
func typicalColumns() []typicalColumn {
	r := rand.New(rand.NewPCG(8, 1))
	const epoch = 1_800_000_000
	table := shape(func(int, int64) int64 { return r.Int64() }).column(200)
	oneIn := func(n int, rare, usual int64) int64 {
		if r.IntN(n) == 0 {
			return rare
		}
		return usual
	}
	deltas := []Pipeline{DeltaFOR, DuckDB}
	return []typicalColumn{
		{"minutes", 4.2, deltas, func(_ int, prev int64) int64 { return max(prev, epoch) + 55 + r.Int64N(11) }},
		{"microseconds", 4.2, deltas, func(_ int, prev int64) int64 { return max(prev, epoch*1e6+123) + (55+r.Int64N(11))*1e6 }},
		{"fixed step", 0.15, append(deltas, DeltaOfDelta), func(i int, _ int64) int64 { return epoch + 60*int64(i) }},
		{"constant", 0.1, []Pipeline{FOR, DuckDB, RunLength}, func(int, int64) int64 { return epoch }},
		{"squares", 0.2, []Pipeline{DeltaOfDelta}, func(i int, _ int64) int64 { return int64(i * i) }},
		{"uniform", 20.1, []Pipeline{FOR, DuckDB}, func(int, int64) int64 { return ofWidth(r, 20) }},
		{"outliers", 9, []Pipeline{PatchedFOR}, func(int, int64) int64 { return oneIn(100, ofWidth(r, 50), ofWidth(r, 8)) }},
		{"few distinct", 9.7, []Pipeline{Dictionary}, func(int, int64) int64 { return table[r.IntN(len(table))] }},
		{"runs", 1.1, []Pipeline{RunLength}, func(_ int, prev int64) int64 { return oneIn(50, ofWidth(r, 40), prev) }},
		{"sorted ids", 13.5, nil, func(_ int, prev int64) int64 { return prev + int64(1000*r.ExpFloat64()) }},
		{"sorted lists", 11.5, nil, func(_ int, prev int64) int64 { return oneIn(50, ofWidth(r, 40), prev+ofWidth(r, 10)) }},
	}
}

type typicalColumn struct {
	name   string
	bits   float64
	suited []Pipeline // besides Cascade
	shape  shape
}

func TestPipelineSizes(t *testing.T) {
	var e Encoder
	for _, c := range typicalColumns() {
		values := c.shape.column(200_000)
		for _, p := range append([]Pipeline{Cascade}, c.suited...) {
			bits := 8 * float64(len(e.Append(nil, values, p))) / float64(len(values))
			if bits > c.bits {
				t.Errorf("%s, %v: %.2f bits a value, want at most %v", c.name, p, bits, c.bits)
			}
		}
	}
}

func TestPipelinesReuseTheirMemory(t *testing.T) {
	var (
		e   Encoder
		d   Decoder
		src []byte
	)
	for _, c := range typicalColumns() {
		values := c.shape.column(20_000)
		if n := testing.AllocsPerRun(10, func() {
			src = e.Append(src[:0], values, Cascade)
			if _, _, err := d.Append(values[:0], src, len(values)); err != nil {
				t.Fatal(err)
			}
		}); n > 0 {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}

func TestDecoderNamesTheDamage(t *testing.T) {
	for src, want := range map[string]string{
		"828001":                           "a block of 8193 values",
		"02 09":                            "unknown scheme 9",
		"04 00 010000":                     "does not hold the 2 values",
		"04 00 030000":                     "does not hold the 2 values",
		"02 00 010041":                     "bit width 65",
		"00 01 00":                         "a delta of no values",
		"02 02 02":                         "2 runs, entries or outliers among 1",
		"04 0201 00010000 00010600":        "a run of length 3 where 2",
		"04 0201 00010000 00010100":        "a run of length -1",
		"04 0201 00010000 00010200":        "end 1 values too soon",
		"02 0301 00010000 010200":          "code 1 in a dictionary of 1",
		"02 0401 010000 00010200 00010000": "an outlier at position 1",
		"40" + strings.Repeat("0100", 9):   "nested",
	} {
		_, _, err := new(Decoder).Append(nil, spacedHex(t, src), 1<<20)
		if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", src, err, want)
		}
	}
}

func TestRunLengthsAndDictionaryMatchNaiveModels(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 1))
	var e DictionaryEncoder[int64]
	for range 1000 {
		src := mixedColumn(r, 8)
		heads, lengths := make([]int64, len(src)), make([]int64, len(src))
		n := RunLengths(heads, lengths, src)
		if want := slices.Compact(slices.Clone(src)); !slices.Equal(heads[:n], want) {
			t.Fatalf("the runs of %v are %v", src, heads[:n])
		}
		back := make([]int64, len(src))
		if err := ExpandRuns(back, heads[:n], lengths[:n]); err != nil || !slices.Equal(back, src) {
			t.Fatalf("%v expanded to %v, %v", src, back, err)
		}

		var want []int64
		codes := make([]uint32, len(src))
		dictionary := e.Encode(codes, src)
		for i, v := range src {
			if !slices.Contains(want, v) {
				want = append(want, v)
			}
			if int(codes[i]) != slices.Index(want, v) {
				t.Fatalf("value %d of %v has code %d", i, src, codes[i])
			}
		}
		if !slices.Equal(dictionary, want) {
			t.Fatalf("the dictionary of %v is %v", src, dictionary)
		}
	}
}

func BenchmarkCascade(b *testing.B) {
	for _, c := range typicalColumns() {
		values := c.shape.column(1 << 17)
		for _, n := range []int{10, 100, 1000, len(values)} {
			var (
				e Encoder
				d Decoder
			)
			// Many pieces, so that the branch predictor cannot learn one.
			pieces := slices.Collect(slices.Chunk(values, n))
			var src []byte
			encode := func() {
				src = src[:0]
				for _, piece := range pieces {
					src = e.Append(src, piece, Cascade)
				}
			}
			decode := func() {
				for dst, rest := values[:0], src; len(rest) > 0; {
					dst, rest, _ = d.Append(dst, rest, n)
				}
			}
			encode()
			for i, run := range []func(){encode, decode} {
				b.Run(fmt.Sprintf("%s/%d/%s", c.name, n, []string{"encode", "decode"}[i]), func(b *testing.B) {
					for b.Loop() {
						run()
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(values)), "ns/value")
					b.ReportMetric(float64(8*len(src))/float64(len(values)), "bits/value")
				})
			}
		}
	}
}
