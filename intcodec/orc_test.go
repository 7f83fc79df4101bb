package intcodec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

type orcIntDecoder interface {
	Reset(src []byte, signed bool)
	ResetSource(src Source, signed bool)
	Read(dst []int64) error
}

var orcVersions = map[int]struct {
	encode     func(dst []byte, values []int64, signed bool) []byte
	newDecoder func() orcIntDecoder
}{
	1: {AppendRLEv1, func() orcIntDecoder { return new(RLEv1Decoder) }},
	2: {AppendRLEv2, func() orcIntDecoder { return new(RLEv2Decoder) }},
}

func spacedHex(t testing.TB, s string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// trickle returns the smallest Source allowed, fed a byte at a time.
func trickle(src []byte) Source {
	return bufio.NewReaderSize(iotest.OneByteReader(bytes.NewReader(src)), MaxORCRunBytes)
}

// expectStream checks that read, in pieces of random size, yields want.
func expectStream[T comparable](t *testing.T, r *rand.Rand, read func([]T) error, want []T) {
	t.Helper()
	got := make([]T, len(want))
	for rest := got; len(rest) > 0; {
		n := min(len(rest), r.IntN(2<<r.IntN(13)))
		if err := read(rest[:n:n]); err != nil {
			t.Fatal(err)
		}
		rest = rest[n:]
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("value %d of %d is %v, want %v", i, len(want), got[i], want[i])
		}
	}
}

var orcSpecExamples = []struct {
	name    string
	version int
	hex     string
	values  []int64
}{
	{"run", 1, "61 00 07", slices.Repeat([]int64{7}, 100)},
	{"countdown", 1, "61 ff 64", shape(func(i int, _ int64) int64 { return int64(100 - i) }).column(100)},
	{"short repeat", 2, "0a 2710", []int64{10000, 10000, 10000, 10000, 10000}},
	{"direct", 2, "5e03 5ca1 ab1e dead beef", []int64{23713, 43806, 57005, 48879}},
	{
		"patched base", 2, "8e132b21 07d0 1e 00 14 70 28 32 3c 46 50 5a 64 6e 78 82 8c 96 a0 aa b4 be fce8",
		[]int64{
			2030, 2000, 2020, 1000000, 2040, 2050, 2060, 2070, 2080, 2090,
			2100, 2110, 2120, 2130, 2140, 2150, 2160, 2170, 2180, 2190,
		},
	},
	{"delta", 2, "c609 02 02 22424246", []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
	{"literals", 1, "fb 02 03 04 07 0b", []int64{2, 3, 4, 7, 11}},
}

func TestORCSpecExamplesDecode(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, example := range orcSpecExamples {
		t.Run(example.name, func(t *testing.T) {
			src, d := spacedHex(t, example.hex), orcVersions[example.version].newDecoder()
			d.Reset(src, false)
			expectStream(t, r, d.Read, example.values)
			for n := range src {
				d.Reset(src[:n], false)
				if err := d.Read(make([]int64, 1)); !errors.Is(err, ErrTruncated) {
					t.Errorf("the first %d bytes: %v", n, err)
				}
			}
		})
	}
}

func TestORCByteAndBoolExamples(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	src, values := spacedHex(t, "6100 fe4445"), append(make([]byte, 100), 0x44, 0x45)
	var d ByteRLEDecoder
	d.Reset(src)
	expectStream(t, r, d.Read, values)
	if got := AppendByteRLE(nil, values); !bytes.Equal(got, src) {
		t.Errorf("byte RLE wrote %x, want %x", got, src)
	}

	src, bools := spacedHex(t, "ff80"), []bool{0: true, 7: false}
	var b BoolRLEDecoder
	b.Reset(src)
	expectStream(t, r, b.Read, bools)
	if got := AppendBoolRLE(nil, bools); !bytes.Equal(got, src) {
		t.Errorf("boolean RLE wrote %x, want %x", got, src)
	}
}

// These runs are worked out from the specification, for what its examples omit.
func TestRLEv2Corners(t *testing.T) {
	longGap := make([]int64, 300)
	longGap[299] = 2
	for _, c := range []struct {
		name, hex string
		want      []int64
	}{
		{"signed short repeat", "00 05", []int64{-3, -3, -3}},
		{"signed direct", "4203 1b", []int64{0, -1, 1, -2}},
		{"fixed step down", "c003 02 03", []int64{1, -1, -3, -5}},
		{"varying steps down", "c203 14 01 b0", []int64{10, 9, 7, 4}},
		{"delta of one value", "c000 0e 00", []int64{7}},
		{"negative base, not zigzagged", "8201 0001 85 60 c0", []int64{-4, 1}},
		{"gap over 255", "812b 00e2 00" + strings.Repeat("00", 38) + "ff1640", longGap},
	} {
		var d RLEv2Decoder
		d.Reset(spacedHex(t, c.hex), true)
		got := make([]int64, len(c.want))
		if err := d.Read(got); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, err, c.want)
		}
	}
	for src, want := range map[string]string{
		"8201 1f01 00 00":                "patches of 65 bits",
		"8201 0021 00 00 e0":             "a patch at position 3",
		"c200 00 02":                     "one value with varying steps",
		"c000 ffffffffffffffffffff01 00": "varint",
	} {
		var d RLEv2Decoder
		d.Reset(spacedHex(t, src), true)
		if err := d.Read(make([]int64, 1)); !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", src, err, want)
		}
	}
}

func TestRLEv2WritesSpecRuns(t *testing.T) {
	for _, example := range orcSpecExamples {
		if example.version != 2 {
			continue
		}
		got := appendRunV2(nil, example.values, make([]int64, len(example.values)), false)
		if want := spacedHex(t, example.hex); !bytes.Equal(got, want) {
			t.Errorf("%s: wrote %x, want %x", example.name, got, want)
		}
	}
}

func TestORCIntegersRoundTrip(t *testing.T) {
	for version, codec := range orcVersions {
		r, d := rand.New(rand.NewPCG(2, uint64(version))), codec.newDecoder()
		for range 3000 {
			values, signed := mixedColumn(r, 12), r.IntN(2) == 0
			src := codec.encode([]byte{0xaa}, values, signed)[1:]
			if d.Reset(src, signed); r.IntN(2) == 0 {
				d.ResetSource(trickle(src), signed)
			}
			expectStream(t, r, d.Read, values)
			if err := d.Read(make([]int64, 1)); !errors.Is(err, ErrTruncated) {
				t.Fatalf("version %d, past the end: %v", version, err)
			}
		}
	}
}

func TestApacheORCReadsOurStreams(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 3))
	var values []int64
	for range 2000 {
		values = append(values, mixedColumn(r, 11)...)
	}
	want, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		t.Fatal(err)
	}
	for version, codec := range orcVersions {
		path := filepath.Join(t.TempDir(), "stream")
		if err := os.WriteFile(path, codec.encode(nil, values, true), 0o600); err != nil {
			t.Fatal(err)
		}
		got := testenv.Python(t, "testdata/read_orc_stream.py", path, strconv.Itoa(version), strconv.Itoa(len(values)))
		if !bytes.Equal(got, want) {
			t.Errorf("version %d: Apache ORC reads other values", version)
		}
	}
}

func TestORCBytesAndBoolsRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 1))
	var (
		byteDecoder ByteRLEDecoder
		boolDecoder BoolRLEDecoder
	)
	for range 1000 {
		var octets []byte
		var bools []bool
		for _, v := range mixedColumn(r, 14) {
			octets, bools = append(octets, byte(v)), append(bools, v&1 == 1)
		}
		byteDecoder.ResetSource(trickle(AppendByteRLE(nil, octets)))
		expectStream(t, r, byteDecoder.Read, octets)
		boolDecoder.ResetSource(trickle(AppendBoolRLE(nil, bools)))
		expectStream(t, r, boolDecoder.Read, bools)
	}
}

func TestLongestORCRunFitsASource(t *testing.T) {
	// 512 values of 64 bits, a base of 8 bytes, and 31 patches of 8+56 bits.
	run := append(spacedHex(t, "bfff feff"), make([]byte, MaxORCRunBytes-4)...)
	var d RLEv2Decoder
	d.ResetSource(trickle(slices.Concat(run, run, spacedHex(t, "00 09"))), false)
	expectStream(t, rand.New(rand.NewPCG(4, 1)), d.Read, append(make([]int64, 1024), 9, 9, 9))
}

func TestSourceErrorComesAfterTheGoodRuns(t *testing.T) {
	broken := errors.New("broken chunk")
	src := io.MultiReader(bytes.NewReader(spacedHex(t, "0a2710 5e035c")), iotest.ErrReader(broken))
	var d RLEv2Decoder
	d.ResetSource(bufio.NewReaderSize(src, MaxORCRunBytes), false)
	if err := d.Read(make([]int64, 5)); err != nil {
		t.Fatal(err)
	}
	if err := d.Read(make([]int64, 1)); !errors.Is(err, broken) {
		t.Errorf("got %v, want the source's error", err)
	}
}

func TestORCDecodersDoNotAllocate(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 1))
	var values []int64
	for range 200 {
		values = append(values, mixedColumn(r, 11)...)
	}
	for version, codec := range orcVersions {
		src, d := codec.encode(nil, values, true), codec.newDecoder()
		var stream bytes.Reader
		source := bufio.NewReaderSize(nil, MaxORCRunBytes)
		if n := testing.AllocsPerRun(3, func() {
			stream.Reset(src)
			source.Reset(&stream)
			d.ResetSource(source, true)
			if err := d.Read(values); err != nil {
				t.Fatal(err)
			}
		}); n > 0 {
			t.Errorf("version %d allocates %v times", version, n)
		}
	}
}
