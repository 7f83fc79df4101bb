package expr

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// maxDenseSpan is the widest range of words whose set is a table with a place for each.
const maxDenseSpan = 1 << 16

// in looks the constants up in a set, and compares with the other options one by one.
func in(b *binder, _ *syntax, args []term) term {
	args = b.unify(args, true)
	x, constants := comparableFloats(args[0]), &column.Vector{Type: args[0].typ}
	var tests []term
	var withNull bool
	for _, option := range args[1:] {
		switch {
		case b.err != nil:
			return null(x.at, boolType)
		case option.value == nil:
			tests = append(tests, b.share(option.at, signature{function: "OPTION"}, []term{args[0], option}, func() term {
				return equal(x, comparableFloats(option), 1)
			}))
		case option.value.IsNull(0):
			withNull = true
		case x.typ.IsFloat():
			constants.AppendWord(comparableFloat(option.value.Words[0]))
		default:
			constants.Append(option.value)
		}
	}
	if withNull {
		tests = append(tests, null(x.at, boolType))
	}
	return junction("OR", append(tests, member(x, constants))...)
}

func member(x term, set *column.Vector) term {
	result := eachWord(boolType, lookUp(set), x)
	sorted := make([]int, set.Len())
	for i := range sorted {
		sorted[i] = i
	}
	slices.SortFunc(sorted, func(i, j int) int { return order(set, i, set, j) })
	result.estimate = func(out *extent, args []*extent) {
		x := args[0]
		out.ofTest(args, 1, func() bool {
			first := sort.Search(len(sorted), func(i int) bool { return order(set, sorted[i], &x.samples, x.least) >= 0 })
			return first < len(sorted) && order(set, sorted[first], &x.samples, x.greatest) <= 0
		})
	}
	return result
}

func lookUp(set *column.Vector) wordKernel {
	if set.Type.IsBytes() {
		members := make(map[string]int64, set.Len())
		for i := range set.Len() {
			members[string(set.Bytes(i))] = 1
		}
		return func(_ *output, dst []int64, args []*column.Vector) {
			for row := range dst {
				dst[row] = members[string(args[0].Bytes(row))]
			}
		}
	}
	if least, most := simd.MinMax(set.Words); uint64(most-least) < maxDenseSpan {
		members := make([]byte, most-least+2) // the last place is for all words outside
		for _, w := range set.Words {
			members[w-least] = 1
		}
		return func(_ *output, dst []int64, args []*column.Vector) {
			for row, w := range args[0].Words[:len(dst)] {
				dst[row] = int64(members[min(uint64(w-least), uint64(len(members)-1))])
			}
		}
	}
	// A bitset of hashes spares most words that are not members the slower map.
	size := bits.Len(uint(set.Len())) + 6
	members, hashes := make(map[int64]int64, set.Len()), make([]byte, 1<<size/8)
	for _, w := range set.Words {
		h := hashWord(w, size)
		members[w], hashes[h/8] = 1, hashes[h/8]|1<<(h%8)
	}
	return func(_ *output, dst []int64, args []*column.Vector) {
		clear(dst)
		for row, w := range args[0].Words[:len(dst)] {
			if h := hashWord(w, size); hashes[h/8]>>(h%8)&1 != 0 {
				dst[row] = members[w]
			}
		}
	}
}

// hashWord returns a hash of so many bits.
func hashWord(w int64, size int) uint64 {
	const golden = 0x9E3779B97F4A7C15
	return uint64(w) * golden >> ((64 - size) & 63)
}
