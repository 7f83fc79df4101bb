package doristest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

// A vector is a value, or several, and what Doris's own code made of it.
type vector struct {
	ID, Kind, Type, Text, Hex string
	encoding
	Canonical encoding
	Also      []encoding
	Inputs    []string

	MembersSHA256 string `json:"members_sha256"`
	Estimate      int64
	Input         json.RawMessage
	HLLBase64     string `json:"hll_b64"`
	Member        *string
	MustReject    bool `json:"must_reject"`
	BE            struct{ Outcome string }
}

type encoding struct {
	B64    []byte
	SHA256 string
}

type valueRange struct {
	Start, Step uint64 `json:",string"`
	Count       uint64
}

func (v vector) encodings() (all [][]byte) {
	for _, e := range append(v.Also, v.encoding, v.Canonical) {
		if e.B64 != nil {
			all = append(all, e.B64)
		}
	}
	return all
}

func eachVector(t *testing.T, file string, check func(*testing.T, vector)) {
	f, err := os.Open(testenv.Reference(t, "golden/"+file))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for in := json.NewDecoder(f); in.More(); {
		var v vector
		if err := in.Decode(&v); err != nil {
			t.Fatal(err)
		}
		t.Run(v.ID, func(t *testing.T) { check(t, v) })
	}
}

func TestGoldenBitmaps(t *testing.T) {
	eachVector(t, "bitmap.jsonl", func(t *testing.T, v vector) {
		decode := func(data []byte, err error) *bitmap {
			b, decodeErr := decodeBitmap(data)
			if err := errors.Join(err, decodeErr); err != nil {
				t.Fatal(err)
			}
			return b
		}
		var all, parts []value
		for _, data := range v.encodings() {
			b := decode(data, nil)
			all = append(all, b, decode(encodeBitmap(b, v2_1)), decode(encodeBitmap(b, v4_0)))
		}
		for _, text := range v.Inputs {
			parts = append(parts, decode(base64.StdEncoding.DecodeString(text)))
		}
		if parts != nil {
			all = append(all, uniteBitmaps(parts))
		}
		for _, b := range present[*bitmap](all) {
			members, _ := binary.Append(nil, le, b.ToArray())
			if got := fmt.Sprintf("%x", sha256.Sum256(members)); got != v.MembersSHA256 {
				t.Errorf("%d members with the digest %s", b.GetCardinality(), got)
			}
		}
	})
}

func TestGoldenHLLs(t *testing.T) {
	eachVector(t, "hll.jsonl", func(t *testing.T, v vector) {
		var all []*hll
		for _, data := range v.encodings() {
			h, err := decodeHLL(data)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, h)
		}
		var input struct{ Ints []struct{ Range *valueRange } }
		if err := json.Unmarshal(v.Input, &input); err != nil && v.Input != nil {
			t.Fatal(err)
		}
		if ints := input.Ints; len(ints) == 1 && ints[0].Range != nil && ints[0].Range.Count <= 200_000 {
			var halves [2]hll
			for i := range ints[0].Range.Count {
				text := strconv.AppendInt(nil, int64(ints[0].Range.Start+i*ints[0].Range.Step), 10)
				halves[i%2].hashes = append(halves[i%2].hashes, hllHash(text))
			}
			all = append(all, uniteHLLs([]*hll{uniteHLLs([]*hll{&halves[0]}), uniteHLLs([]*hll{&halves[1]})}))
		}
		for _, h := range all {
			if got := fmt.Sprintf("%x", sha256.Sum256(h.encode())); got != v.Canonical.SHA256 || h.estimate() != v.Estimate {
				t.Errorf("estimate %d, want %d; digest %s", h.estimate(), v.Estimate, got)
			}
		}
	})
}

// evaluate applies the functions around a string argument, on a cluster without sockets.
func evaluate(functions string, argument []byte) (cell any, violations []string, err error) {
	c := &Cluster{version: v4_0, opts: Options{}.withDefaults(v4_0)}
	result, err := c.Query(fmt.Sprintf("SELECT "+functions, "from_base64('"+base64.StdEncoding.EncodeToString(argument)+"')"))
	if err == nil {
		cell = result.Rows[0][0]
	}
	return cell, c.Violations(), err
}

func TestGoldenHashes(t *testing.T) {
	eachVector(t, "hash.jsonl", func(t *testing.T, v vector) {
		functions, want := "hll_to_base64(hll_hash(%s))", v.HLLBase64
		if v.Kind == "to_bitmap" {
			functions = "bitmap_to_string(to_bitmap(%s))"
			if v.Member != nil {
				want = *v.Member
			}
		}
		text, _ := hex.DecodeString(v.Hex)
		if got, _, err := evaluate(functions, text); got != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	})
}

// What Doris refuses must be an error, and what it mishandles a violation.
func TestGoldenDamage(t *testing.T) {
	eachVector(t, "invalid.jsonl", func(t *testing.T, v vector) {
		got, violations, err := evaluate(v.Type+"_to_base64("+v.Type+"_from_base64(%s))", []byte(v.Text))
		var ok bool
		switch v.BE.Outcome {
		case "null":
			ok = got == nil && err == nil
		case "error":
			ok = err != nil
		default:
			ok = !v.MustReject || err != nil && len(violations) == 1
		}
		if !ok {
			t.Errorf("Doris: %s; here: %v, %v, violations %q", v.BE.Outcome, got, err, violations)
		}
	})
}
