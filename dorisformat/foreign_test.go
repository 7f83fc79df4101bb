package dorisformat

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// countdown returns n ids from first downwards, wrapped to so many bits, in ascending order.
func countdown(first uint64, n, bits int) (ids []uint64) {
	for i := range uint64(n) {
		ids = append(ids, (first-i)&(math.MaxUint64>>(64-bits)))
	}
	return sortedSet(ids)
}

// These are what ClickHouse 26.7 gives for hex(toString(groupBitmapState(toUIntN(first - number)))).
var clickHouseStates = []struct {
	bits    int
	first   uint64
	n       int
	written string
}{
	{8, 2, 4, "0004020100FF"},
	{8, 30, 40, "01133B3000000100002700020000001E00F7000800"},
	{16, 2, 4, "0004020001000000FFFF"},
	{16, 30, 40, "01133B3000000100002700020000001E00F7FF0800"},
	{32, 0, 0, "0000"},
	{32, 2, 4, "0004020000000100000000000000FFFFFFFF"},
	{32, 30, 40, "01193B3001000300001E00FFFF0800010000001E000100F7FF0800"},
	{32, 0, 0, "01083A30000000000000"}, // bitmapXor of a large one with itself
	{64, 0, 0, "01080000000000000000"},
	{64, 2, 4, "0004020000000000000001000000000000000000000000000000FFFFFFFFFFFFFFFF"},
	{64, 30, 40, "012E0200000000000000000000003B3000000100001E00010000001E00FFFFFFFF3B30000001FFFF08000100F7FF0800"},
}

func TestClickHouseStates(t *testing.T) {
	for _, c := range clickHouseStates {
		state, want := must(hex.DecodeString(c.written)), modelValue(countdown(c.first, c.n, c.bits))
		if got, err := AppendFromClickHouse(nil, state, c.bits); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s gives %x, %v, want %x", c.written, got, err, want)
		}
		if got := must(AppendClickHouse(nil, want, c.bits)); c.n > maxClickHouseSmall && !bytes.Equal(got, state) {
			t.Errorf("%s is written as %X", c.written, got)
		}
		for size := range state {
			if _, err := AppendFromClickHouse(nil, state[:size], c.bits); !errors.Is(err, ErrInvalid) {
				t.Errorf("%d bytes of %s: %v", size, c.written, err)
			}
		}
	}
}

func TestPortableAgainstRoaring(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 1))
	sets := [][]uint64{nil, {0}, {0x12345678}, {math.MaxUint32}, {1 << 32}, {0x01234567_89abcdef}, {7, 1 << 40}}
	for i := range 30 {
		sets = append(sets, sortedSet(randomIDs[uint64](rng, 1<<(i%15), 0, 1<<(10+i))))
	}
	for _, ids := range sets {
		value, wide := modelValue(ids), roaring64.BitmapOf(ids...)
		read := roaring64.New()
		check(t, read.UnmarshalBinary(must(AppendPortable(nil, value, 64))))
		if !slices.Equal(read.ToArray(), ids) || !bytes.Equal(must(AppendFromPortable(nil, must(wide.ToBytes()), 64)), value) {
			t.Fatalf("64 bits: %d ids differ", len(ids))
		}
		portable, err := AppendPortable(nil, value, 32)
		if fits := len(ids) == 0 || ids[len(ids)-1] <= math.MaxUint32; fits != (err == nil) {
			t.Fatalf("32 bits of ids up to %d: %v", wide.Maximum(), err)
		} else if !fits {
			continue
		}
		narrow := roaring.New()
		check(t, narrow.UnmarshalBinary(portable))
		if !roaring64.Roaring32AsRoaring64(narrow).Equals(wide) && len(ids) > 0 || !bytes.Equal(must(AppendFromPortable(nil, must(narrow.ToBytes()), 32)), value) {
			t.Fatalf("32 bits: %d ids differ", len(ids))
		}
	}
}

func TestForeignRefusals(t *testing.T) {
	for _, c := range []struct {
		convert   func(dst, src []byte, bits int) ([]byte, error)
		bits      int
		src, want string
	}{
		{AppendFromClickHouse, 64, "00020100000002000000", "2 ids of 64 bits take 16 bytes, but it has 8"},
		{AppendFromClickHouse, 32, "00020100000001000000", "twice"},
		{AppendFromClickHouse, 8, "0021" + strings.Repeat("00", 33), "at most 32"},
		{AppendFromClickHouse, 8, "01133B3000000100002700020000001E00F7FF0800", "more than 8 bits"},
		{AppendFromClickHouse, 32, "0200", "unknown ClickHouse form 2"},
		{AppendFromClickHouse, 32, "01080000000000000000", "cookie"},
		{AppendFromClickHouse, 24, "0000", "not 24"},
		{AppendFromPortable, 32, "3A3000000000000000", "follow its end"},
		{AppendFromPortable, 32, "3A30000001000000000001001000000002000100", "ascend"},
		{AppendFromPortable, 64, "FFFFFFFFFFFFFF7F", "cut short"},
		{AppendFromPortable, 64, "3A30000000000000", "cut short"},
		{AppendClickHouse, 8, "0100010000", "above 2^8-1"},
		{AppendClickHouse, 32, "030000000001000000", "above 2^32-1"},
		{AppendPortable, 32, "07", "unknown flag"},
	} {
		got, err := c.convert([]byte("kept"), must(hex.DecodeString(c.src)), c.bits)
		if err == nil || !strings.Contains(err.Error(), c.want) || string(got) != "kept" {
			t.Errorf("%s: %q, %v, want an error with %q", c.src, got, err, c.want)
		}
	}
}

// FuzzForeign checks that whatever is accepted survives the way back and in again.
func FuzzForeign(f *testing.F) {
	for _, c := range clickHouseStates {
		state := must(hex.DecodeString(c.written))
		f.Add(state)
		f.Add(state[2:])
	}
	type conversion = func(dst, src []byte, bits int) ([]byte, error)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, way := range [][2]conversion{{AppendFromClickHouse, AppendClickHouse}, {AppendFromPortable, AppendPortable}} {
			for bits := 8; bits <= 64; bits *= 2 {
				value, err := way[0](nil, data, bits)
				if err == nil && !bytes.Equal(must(way[0](nil, must(way[1](nil, value, bits)), bits)), value) {
					t.Fatalf("%x changes with %d bits", data, bits)
				}
			}
		}
	})
}
