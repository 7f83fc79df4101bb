package dorisformat

import (
	"bytes"
	"encoding/base64"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

type span struct{ Start, End uint32 }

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

func TestBatchesHashAsOneByOne(t *testing.T) {
	for _, f := range hashFunctions {
		got := make([]uint64, 3)
		f.signed(got, []int64{-1})
		f.unsigned(got[1:], []uint64{math.MaxUint64})
		f.strings(got[2:], []byte("say hello"), []span{{4, 9}})
		for i, text := range []string{"-1", "18446744073709551615", "hello"} {
			if got[i] != f.one([]byte(text)) {
				t.Errorf("%s of %s differs in a batch", f.name, text)
			}
		}
	}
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
