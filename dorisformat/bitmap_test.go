package dorisformat

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/doris-etl/doris-etl/internal/simdtest"
)

func sortedSet(ids []uint64) []uint64 {
	ids = slices.Clone(ids)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// splitBy cuts ascending ids where their bits from shift upwards change.
func splitBy(ids []uint64, shift int) (groups [][]uint64) {
	start := 0
	for i := range ids {
		if i+1 == len(ids) || ids[i+1]>>shift != ids[i]>>shift {
			groups, start = append(groups, ids[start:i+1]), i+1
		}
	}
	return groups
}

// modelValue is the canonical form, written the slow and obvious way.
func modelValue(members []uint64) []byte {
	switch n := len(members); {
	case n == 0:
		return []byte{0}
	case n == 1 && members[0] < 1<<32:
		return le.AppendUint32([]byte{1}, uint32(members[0]))
	case n == 1:
		return le.AppendUint64([]byte{3}, members[0])
	case members[n-1] < 1<<32:
		return append([]byte{2}, modelPortable(members)...)
	}
	buckets := splitBy(members, 32)
	value := binary.AppendUvarint([]byte{4}, uint64(len(buckets)))
	for _, bucket := range buckets {
		value = append(le.AppendUint32(value, uint32(bucket[0]>>32)), modelPortable(bucket)...)
	}
	return value
}

func modelPortable(members []uint64) []byte {
	groups := splitBy(members, 16)
	n := len(groups)
	runFlags, hasRuns := make([]byte, (n+7)/8), false
	var descriptors []byte
	var bodies [][]byte
	for i, group := range groups {
		var array, runs []byte
		for j, id := range group {
			array = le.AppendUint16(array, uint16(id))
			if j > 0 && group[j-1] == id-1 {
				le.PutUint16(runs[len(runs)-2:], le.Uint16(runs[len(runs)-2:])+1)
			} else {
				runs = le.AppendUint32(runs, uint32(uint16(id)))
			}
		}
		body := array
		if r := len(runs) / 4; 2*r < len(group) && r <= 2047 {
			body = append(le.AppendUint16(nil, uint16(r)), runs...)
			runFlags[i/8] |= 1 << (i % 8)
			hasRuns = true
		} else if len(group) > 4096 {
			body = make([]byte, 8192)
			for _, id := range group {
				body[uint16(id)/8] |= 1 << (id % 8)
			}
		}
		descriptors = le.AppendUint16(le.AppendUint16(descriptors, uint16(group[0]>>16)), uint16(len(group)-1))
		bodies = append(bodies, body)
	}
	out := le.AppendUint32(le.AppendUint32(nil, 12346), uint32(n))
	if hasRuns {
		out = append(le.AppendUint16(le.AppendUint16(nil, 12347), uint16(n-1)), runFlags...)
	}
	out = append(out, descriptors...)
	if !hasRuns || n >= 4 {
		offset := len(out) + 4*n
		for _, body := range bodies {
			out = le.AppendUint32(out, uint32(offset))
			offset += len(body)
		}
	}
	return append(out, slices.Concat(bodies...)...)
}

// randomPatch returns ids of any density, with repeats, near one of a few
// places, so that patches meet. Higher places are used as reach grows.
func randomPatch(rng *rand.Rand, reach int) []uint64 {
	places := []uint64{0, 20 << 16, 1<<32 - 1<<17, 1 << 40, 1 << 63, math.MaxUint64 - 1<<17}
	base := places[rng.IntN(1+reach%len(places))] + rng.Uint64N(4)<<16
	n := 1 << rng.IntN(15)
	n += rng.IntN(n)
	spread := []uint64{1, 2, 8, 20, 100, 3000, 1 << 17, 1 << 30, 1 << 48}[rng.IntN(7+reach/3)]
	if rng.IntN(3) > 0 {
		return randomIDs[uint64](rng, n, base, uint64(n)*spread)
	}
	var ids []uint64
	for longest := 1 << rng.IntN(16); len(ids) < n; base += rng.Uint64N(spread + 1) {
		for range 1 + rng.IntN(longest) {
			ids, base = append(ids, base), base+1
		}
	}
	return ids
}

// randomSpelling returns some value that holds the ids.
func randomSpelling(rng *rand.Rand, ids []uint64) []byte {
	switch rng.IntN(6) {
	case 0:
		value := le.AppendUint32([]byte{flagSetV2}, uint32(len(ids)))
		return must(binary.Append(value, le, ids))
	case 1:
		buckets := splitBy(sortedSet(ids), 32)
		if rng.IntN(2) == 0 {
			slices.Reverse(buckets)
		}
		value := binary.AppendUvarint([]byte{flagBitmap64V2}, uint64(len(buckets)))
		for _, bucket := range buckets {
			value = le.AppendUint32(value, uint32(bucket[0]>>32))
			if rng.IntN(2) == 0 {
				value = append(append(value, nativePortable), modelPortable(bucket)...)
				continue
			}
			value = le.AppendUint32(append(value, nativeList), uint32(len(bucket)))
			for _, id := range bucket {
				value = le.AppendUint32(value, uint32(id))
			}
		}
		return value
	default:
		return modelValue(sortedSet(ids))
	}
}

func checkBuilder(t *testing.T, b *BitmapBuilder, members []uint64) {
	t.Helper()
	if got := b.Count(); got != uint64(len(members)) {
		t.Fatalf("counted %d members of %d", got, len(members))
	}
	if got := b.AppendMembers([]uint64{7}); got[0] != 7 || !slices.Equal(got[1:], members) {
		t.Fatalf("listed %d members, which are not the %d added", len(got)-1, len(members))
	}
	if got := b.AppendTo([]byte("x")); string(got) != "x"+string(modelValue(members)) {
		t.Fatalf("the value of %d members is not canonical", len(members))
	}
}

func TestBuilderMatchesModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	simdtest.EachLevel(t, func(t *testing.T) {
		var b BitmapBuilder
		for round := range 150 {
			b.Reset()
			var all []uint64
			for range 1 + rng.IntN(1+round%5) {
				ids := randomPatch(rng, round%9)
				all = append(all, ids...)
				switch size := 1 + rng.IntN(len(ids)); {
				case rng.IntN(3) == 0:
					check(t, b.Union(randomSpelling(rng, ids)))
				case slices.Max(ids) <= math.MaxUint32 && rng.IntN(2) == 0:
					for _, id := range ids {
						b.Add32([]uint32{uint32(id)})
					}
				default:
					for chunk := range slices.Chunk(ids, size) {
						b.Add(chunk)
					}
				}
				if rng.IntN(8) == 0 {
					b.Count()
				}
			}
			checkBuilder(t, &b, sortedSet(all))
		}
	})
}

func TestSmallSetsMatchModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	simdtest.EachLevel(t, func(t *testing.T) {
		var b BitmapBuilder
		for range 2000 {
			ids := randomIDs[uint64](rng, rng.IntN(40), rng.Uint64()>>rng.IntN(65), 1<<rng.IntN(36))
			b.Reset()
			b.Add(ids)
			checkBuilder(t, &b, sortedSet(ids))

			left, right := sortedSet(ids[:len(ids)*2/3]), sortedSet(ids[len(ids)/3:])
			checkSetOperations(t, randomSpelling(rng, left), randomSpelling(rng, right), left, right)
		}
	})
}

func TestManyBucketsMatchModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	simdtest.EachLevel(t, func(t *testing.T) {
		var b BitmapBuilder
		for _, buckets := range []uint64{1, 127, 128, 2000, 1 << 14, 1 << 20} {
			ids := randomIDs[uint64](rng, 30_000, 1<<32, buckets<<32)
			for range 10 { // run containers and a bitset among them
				first := ids[rng.IntN(len(ids))]
				ids = append(ids, first+1, first+2)
			}
			ids = append(ids, randomIDs[uint64](rng, 6000, ids[0]>>16<<16, 1<<16)...)
			b.Reset()
			b.Add(ids)
			checkBuilder(t, &b, sortedSet(ids))
		}
	})
}

func checkSetOperations(t *testing.T, left, right []byte, leftIDs, rightIDs []uint64) {
	t.Helper()
	var and, or, xor, andNot []uint64
	for _, id := range sortedSet(slices.Concat(leftIDs, rightIDs)) {
		_, inLeft := slices.BinarySearch(leftIDs, id)
		_, inRight := slices.BinarySearch(rightIDs, id)
		or = append(or, id)
		switch {
		case inLeft && inRight:
			and = append(and, id)
		case inLeft:
			xor, andNot = append(xor, id), append(andNot, id)
		default:
			xor = append(xor, id)
		}
	}
	for _, op := range []struct {
		name  string
		apply func(dst, a, b []byte) ([]byte, error)
		want  []uint64
	}{
		{"and", AppendBitmapAnd, and}, {"or", AppendBitmapOr, or},
		{"xor", AppendBitmapXor, xor}, {"and not", AppendBitmapAndNot, andNot},
	} {
		if got := must(op.apply([]byte("x"), left, right)); string(got) != "x"+string(modelValue(op.want)) {
			t.Fatalf("%s of %d and %d members is wrong", op.name, len(leftIDs), len(rightIDs))
		}
	}
}

func TestSetOperationsMatchModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	simdtest.EachLevel(t, func(t *testing.T) {
		for round := range 60 {
			shared := randomPatch(rng, round%9)
			left := append(randomPatch(rng, round%9), shared[:rng.IntN(len(shared))]...)
			right := append(randomPatch(rng, round%9), shared...)
			leftValue, rightValue := randomSpelling(rng, left), randomSpelling(rng, right)
			left, right = sortedSet(left), sortedSet(right)
			checkSetOperations(t, leftValue, rightValue, left, right)
			for range 10 {
				id := right[rng.IntN(len(right))] + rng.Uint64N(3) - 1
				if _, want := slices.BinarySearch(right, id); must(BitmapContains(rightValue, id)) != want {
					t.Fatalf("BitmapContains(%d) is not %t", id, want)
				}
			}
		}
	})
}

// allocated returns the bytes that work allocates.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLongRunsStayRuns(t *testing.T) {
	// Every 32-bit number: under 1 MiB as runs, and 512 MiB as bits.
	const n = 1 << 16
	value := append(le.AppendUint32([]byte{2}, 12347|(n-1)<<16), bytes.Repeat([]byte{0xff}, n/8)...)
	for key := range uint32(n) {
		value = le.AppendUint32(value, key|0xffff<<16)
	}
	for key := range uint32(n) {
		value = le.AppendUint32(value, 4+n/8+8*n+6*key)
	}
	value = append(value, bytes.Repeat([]byte{1, 0, 0, 0, 0xff, 0xff}, n)...)

	var b BitmapBuilder
	size := allocated(func() {
		check(t, b.Union(value))
		b.Add32([]uint32{1, 1 << 31})
		if b.Count() != 1<<32 || !bytes.Equal(b.AppendTo(nil), value) {
			t.Error("the set changed")
		}
	})
	if size > 64<<20 {
		t.Errorf("allocated %d bytes for a value of %d", size, len(value))
	}
	for id := range must(BitmapMembers(value)) {
		if id != 0 {
			t.Errorf("the first member is %d", id)
		}
		break
	}
}

func TestRepeatsAndReuseDoNotAllocate(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, ids := range map[string][]uint64{
		"sparse": randomIDs[uint64](rng, 20_000, 0, 1<<32),
		"wide":   randomIDs[uint64](rng, 20_000, 0, 1<<60),
		"dense":  randomIDs[uint64](rng, 20_000, 0, 1<<17),
		"apart":  append(randomIDs[uint64](rng, 20_000, 0, 1<<16), 1<<50),
	} {
		var b BitmapBuilder
		value := modelValue(sortedSet(ids))
		var out []byte
		unite := func(times int) {
			b.Reset()
			b.Add(ids)
			for range times {
				check(t, b.Union(value))
			}
			out = b.AppendTo(out[:0])
		}
		unite(30)
		unite(30)
		if size := allocated(func() { unite(90) }); size > uint64(8*len(ids)) || !bytes.Equal(out, value) {
			t.Errorf("%s: allocated %d bytes, and wrote %d of %d", name, size, len(out), len(value))
		}
	}
}

// addSeeds gives a fuzz target the short values among the golden vectors.
func addSeeds(f *testing.F, file string) {
	for _, name := range []string{file, "invalid.jsonl"} {
		for line := range bytes.Lines(must(os.ReadFile("testdata/" + name))) {
			var v struct {
				B64       []byte
				Text      string
				Canonical struct{ B64 []byte }
			}
			check(f, json.Unmarshal(line, &v))
			damaged, _ := AppendFromBase64(nil, []byte(v.Text))
			for _, value := range [][]byte{v.B64, v.Canonical.B64, damaged} {
				if len(value) > 0 && len(value) < 1000 {
					f.Add(value)
				}
			}
		}
	}
}

func FuzzBitmap(f *testing.F) {
	addSeeds(f, "bitmap.jsonl")
	otherIDs := []uint64{0, 1, 2, 3, 65535, 65536, 1 << 32}
	other := modelValue(otherIDs)
	f.Fuzz(func(t *testing.T, value []byte) {
		var b BitmapBuilder
		count, err := BitmapCount(value)
		_, errAnd := AppendBitmapAnd(nil, other, value)
		_, errContains := BitmapContains(value, 1)
		_, errMembers := BitmapMembers(value)
		_, errRoaring := ToRoaring64(value)
		_, errDescribe := DescribeBitmap(value)
		for i, e := range []error{err, b.Union(value), errAnd, errContains, errMembers, errRoaring, errDescribe} {
			if errors.Is(e, ErrInvalid) != (err != nil) {
				t.Fatalf("reader %d says %v, and BitmapCount %v", i, e, err)
			}
		}
		if b.Count() != count {
			t.Fatalf("counted %d and %d", b.Count(), count)
		}
		if err != nil || count > 1<<14 {
			return
		}
		members := slices.Collect(must(BitmapMembers(value)))
		checkBuilder(t, &b, sortedSet(members))
		checkSetOperations(t, value, other, members, otherIDs)
	})
}
