package dorisformat

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

// number is a uint64 that JSON holds as a string.
type number uint64

func (n *number) UnmarshalText(text []byte) error {
	v, err := strconv.ParseUint(string(text), 10, 64)
	*n = number(v)
	return err
}

// parts describes a sequence of values: see testdata/README.md.
type parts []struct {
	List  []number
	Range *struct {
		Start, Step number
		Count       uint64
	}
	Runs *struct {
		Start, Stride number
		Count, Length uint64
	}
	Splitmix *struct {
		State, Mod, Base number
		Count            uint64
	}
}

func (ps parts) values() (values []uint64) {
	for _, p := range ps {
		for _, v := range p.List {
			values = append(values, uint64(v))
		}
		if r := p.Range; r != nil {
			for i := range r.Count {
				values = append(values, uint64(r.Start)+i*uint64(r.Step))
			}
		}
		if r := p.Runs; r != nil {
			for i := range r.Count * r.Length {
				values = append(values, uint64(r.Start)+i/r.Length*uint64(r.Stride)+i%r.Length)
			}
		}
		if s := p.Splitmix; s != nil {
			for i := range s.Count {
				z := uint64(s.State) + (i+1)*0x9e3779b97f4a7c15
				z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
				z = (z ^ z>>27) * 0x94d049bb133111eb
				z ^= z >> 31
				if s.Mod != 0 {
					z %= uint64(s.Mod)
				}
				values = append(values, uint64(s.Base)+z)
			}
		}
	}
	return values
}

// forms is what bitmap and HLL vectors have in common.
type forms struct {
	Kind      string
	B64       []byte
	Also      []struct{ B64 []byte }
	Canonical struct {
		Flag   byte
		Len    int
		SHA256 string
	}
}

func (f forms) checkCanonical(t *testing.T, value []byte) {
	t.Helper()
	if want := f.Canonical; digest(value) != want.SHA256 {
		t.Fatalf("wrote flag %d and %d bytes, which differ from Doris's flag %d and %d bytes", value[0], len(value), want.Flag, want.Len)
	}
}

// spellings returns every value that must be read as the canonical one.
func (f forms) spellings(canonical []byte) [][]byte {
	values := [][]byte{canonical}
	if f.B64 != nil {
		values = append(values, f.B64)
	}
	for _, other := range f.Also {
		values = append(values, other.B64)
	}
	return values
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachVector runs test on the vectors in testdata, and then on those that quote
// Doris's own tests and manual, which only the reference material has.
func eachVector[V any](t *testing.T, file string, test func(*testing.T, V)) {
	run := func(t *testing.T, path string, wanted func(source string) bool) {
		for line := range bytes.Lines(must(os.ReadFile(path))) {
			var label struct{ ID, Source string }
			var vector V
			check(t, errors.Join(json.Unmarshal(line, &label), json.Unmarshal(line, &vector)))
			if wanted(label.Source) {
				t.Run(label.ID, func(t *testing.T) { test(t, vector) })
			}
		}
	}
	run(t, filepath.Join("testdata", file), func(string) bool { return true })
	t.Run("published", func(t *testing.T) {
		run(t, testenv.Reference(t, "golden/"+file), func(source string) bool {
			return !slices.Contains([]string{"be-cpp", "fe-java", "constructed"}, source)
		})
	})
}

func TestGoldenBitmaps(t *testing.T) {
	type vector struct {
		forms
		Input       parts
		Inputs      [][]byte
		Cardinality uint64
		Members     string `json:"members_sha256"`
	}
	var b BitmapBuilder
	eachVector(t, "bitmap.jsonl", func(t *testing.T, v vector) {
		checkMembers := func(members []uint64, count uint64) {
			t.Helper()
			var packed []byte
			for _, id := range members {
				packed = le.AppendUint64(packed, id)
			}
			if count != v.Cardinality || digest(packed) != v.Members {
				t.Fatalf("counted %d and listed %d members, which are not Doris's %d", count, len(members), v.Cardinality)
			}
		}
		b.Reset()
		b.Add(v.Input.values())
		if v.Kind == "decode" {
			v.Inputs = [][]byte{v.B64}
		}
		for _, input := range v.Inputs {
			check(t, b.Union(input))
		}
		canonical := b.AppendTo(nil)
		v.checkCanonical(t, canonical)
		checkMembers(b.AppendMembers(nil), b.Count())

		for _, value := range v.spellings(canonical) {
			b.Reset()
			check(t, b.Union(value))
			v.checkCanonical(t, b.AppendTo(nil))
			checkMembers(slices.Collect(must(BitmapMembers(value))), must(BitmapCount(value)))
			set := must(ToRoaring64(value))
			checkMembers(set.ToArray(), must(DescribeBitmap(value)).Count)
			v.checkCanonical(t, must(AppendRoaring64(nil, set)))
			set.RunOptimize()
			v.checkCanonical(t, must(AppendRoaring64(nil, set)))
			if narrow, err := ToRoaring(value); (err == nil) != (v.Canonical.Flag <= flagBitmap32) {
				t.Fatalf("ToRoaring of flag %d: error %v", v.Canonical.Flag, err)
			} else if err == nil {
				v.checkCanonical(t, must(AppendRoaring(nil, narrow)))
			}
		}
	})
}

type hllInput struct {
	Hashes, Ints parts
	Strings      []string
}

func (in hllInput) sketch() *HLL {
	var h HLL
	h.AddHashes(in.Hashes.values())
	var ints []int64
	for _, v := range in.Ints.values() {
		ints = append(ints, int64(v))
	}
	hashes := make([]uint64, len(ints))
	HLLHashInts(hashes, ints)
	h.AddHashes(hashes)
	for _, s := range in.Strings {
		h.Add(HLLHash([]byte(s)))
	}
	return &h
}

func TestGoldenHLLs(t *testing.T) {
	type vector struct {
		forms
		Input     hllInput
		Parts     []hllInput
		Estimate  uint64
		Registers int `json:"nonzero_registers"`
	}
	eachVector(t, "hll.jsonl", func(t *testing.T, v vector) {
		checkSketch := func(h *HLL) {
			t.Helper()
			if got := h.Estimate(); got != v.Estimate {
				t.Fatalf("estimated %d, Doris %d", got, v.Estimate)
			}
			v.checkCanonical(t, h.AppendTo(nil))
		}
		h, backwards := v.Input.sketch(), new(HLL)
		if v.Kind == "decode" {
			check(t, h.Union(v.B64))
		}
		for i, part := range v.Parts {
			h.Merge(part.sketch())
			check(t, backwards.Union(v.Parts[len(v.Parts)-1-i].sketch().AppendTo(nil)))
		}
		checkSketch(h)
		if v.Kind == "merge" {
			checkSketch(backwards)
		}
		for _, value := range v.spellings(h.AppendTo(nil)) {
			h.Reset()
			check(t, h.Union(value))
			checkSketch(h)
			d := must(DescribeHLL(value))
			if got := must(HLLCardinality(value)); got != v.Estimate || d.Estimate != got || len(d.Registers) != v.Registers {
				t.Fatalf("estimated %d and %d from %d registers, Doris %d from %d", got, d.Estimate, len(d.Registers), v.Estimate, v.Registers)
			}
		}
	})
}

func TestGoldenHashes(t *testing.T) {
	type vector struct {
		Kind, Hex    string
		Member       *number
		HLLHash      number `json:"hll_hash"`
		BitmapHash   number `json:"bitmap_hash"`
		BitmapHash64 number `json:"bitmap_hash64"`
		HLL          string `json:"hll_b64"`
	}
	eachVector(t, "hash.jsonl", func(t *testing.T, v vector) {
		text := must(hex.DecodeString(v.Hex))
		if v.Kind == "to_bitmap" {
			if id, ok := ParseID(text); ok != (v.Member != nil) || ok && id != uint64(*v.Member) {
				t.Fatalf("ParseID(%q) = %d, %t", text, id, ok)
			}
			return
		}
		want := [3]uint64{uint64(v.HLLHash), uint64(v.BitmapHash), uint64(v.BitmapHash64)}
		if got := [3]uint64{HLLHash(text), uint64(BitmapHash(text)), BitmapHash64(text)}; got != want {
			t.Fatalf("hashes of %q are %d, Doris's %d", text, got, want)
		}
		var h HLL
		h.Add(want[0])
		if got := string(AppendBase64(nil, h.AppendTo(nil))); got != v.HLL {
			t.Fatalf("wrote %s, Doris %s", got, v.HLL)
		}
	})
}

func TestGoldenDamage(t *testing.T) {
	type vector struct {
		Type, Text, Layer string
		MustReject        bool `json:"must_reject"`
	}
	eachVector(t, "invalid.jsonl", func(t *testing.T, v vector) {
		value, err := AppendFromBase64(nil, []byte(v.Text))
		if v.Layer == "base64" {
			v.MustReject = true // Doris gives NULL
		} else {
			check(t, err)
			if v.Type == "bitmap" {
				_, err = BitmapCount(value)
			} else {
				_, err = HLLCardinality(value)
			}
		}
		if (v.MustReject || err != nil) && !errors.Is(err, ErrInvalid) {
			t.Fatalf("got error %v, want ErrInvalid", err)
		}
	})
}
