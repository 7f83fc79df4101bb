package dorisformat

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

func randomIDs[T id](rng *rand.Rand, n int, base, span uint64) []T {
	ids := make([]T, n)
	for i := range ids {
		ids[i] = T(base + rng.Uint64N(span))
	}
	return ids
}

// randomGroups returns at least half a million ids in all, too many for the
// branch predictor to learn.
func randomGroups[T id](size func(*rand.Rand) int, base, span uint64) (groups [][]T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for total := 0; total < 500_000; total += len(groups[len(groups)-1]) {
		groups = append(groups, randomIDs[T](rng, size(rng), base, span))
	}
	return groups
}

func exactly(n int) func(*rand.Rand) int { return func(*rand.Rand) int { return n } }

// measure reports the time that work takes for each of its units.
func measure(b *testing.B, name string, units int, unit string, work func()) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		work()
		for b.Loop() {
			work()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*units), "ns/"+unit)
	})
}

func benchmarkBuild[T id](b *testing.B, name string, groups [][]T, add func(*BitmapBuilder, []T), peer func([]T)) {
	total := len(slices.Concat(groups...))
	var builder BitmapBuilder
	var value []byte
	measure(b, name+"/ours", total, "id", func() {
		for _, ids := range groups {
			builder.Reset()
			for chunk := range slices.Chunk(ids, 1024) {
				add(&builder, chunk)
			}
			value = builder.AppendTo(value[:0])
		}
	})
	// Roaring is at its best with sorted ids.
	var sorted []T
	measure(b, name+"/roaring", total, "id", func() {
		for _, ids := range groups {
			sorted = append(sorted[:0], ids...)
			slices.Sort(sorted)
			peer(sorted)
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	narrow := func(name string, groups [][]uint32) {
		benchmarkBuild(b, name, groups, (*BitmapBuilder).Add32, func(ids []uint32) {
			set := roaring.BitmapOf(ids...)
			set.RunOptimize()
			must(set.ToBytes())
		})
	}
	narrow("tiny/10", randomGroups[uint32](exactly(10), 0, 50e6))
	narrow("tiny/1to30", randomGroups[uint32](func(rng *rand.Rand) int { return 1 + rng.IntN(30) }, 0, 50e6))
	for _, n := range []int{1e3, 3e3, 10e3, 30e3, 100e3, 200e3, 1e6} {
		narrow(fmt.Sprint("random/", n), randomGroups[uint32](exactly(n), 0, 20e6))
	}
	for _, n := range []int{30e3, 300e3, 2e6, 15e6} {
		// Two ascending runs, over the two halves of the range, take turns.
		rng := rand.New(rand.NewPCG(1, 2))
		var runs [2][]uint32
		for r := range runs {
			at := 5e6 * float64(r)
			for range n / 2 {
				at += rng.ExpFloat64() * 10e6 / float64(n)
				runs[r] = append(runs[r], uint32(at))
			}
		}
		var ids []uint32
		for at := 0; at < n/2; at += n / 10 {
			ids = append(append(ids, runs[0][at:at+n/10]...), runs[1][at:at+n/10]...)
		}
		narrow(fmt.Sprint("ascending/", n), [][]uint32{ids})
	}
	for _, n := range []int{40e3, 400e3, 4e6} {
		groups := randomGroups[uint64](exactly(n), 1<<60, 1<<52)
		benchmarkBuild(b, fmt.Sprint("sparse64/", n), groups, (*BitmapBuilder).Add, func(ids []uint64) {
			must(roaring64.BitmapOf(ids...).ToBytes())
		})
	}
}

func BenchmarkStored(b *testing.B) {
	for _, shape := range []struct {
		name              string
		values, ids, span int
	}{
		{"tiny", 10_000, 10, 50e6},
		{"sparse", 30, 10e3, 20e6},
		{"arrays", 10, 300e3, 20e6},
		{"bitsets", 10, 500e3, 2e6},
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		var builder BitmapBuilder
		var values [][]byte
		for range shape.values {
			builder.Reset()
			builder.Add32(randomIDs[uint32](rng, shape.ids, 0, uint64(shape.span)))
			values = append(values, builder.AppendTo(nil))
		}
		size := len(slices.Concat(values...))
		read := func(value []byte) *roaring.Bitmap {
			set := roaring.New()
			must(set.FromUnsafeBytes(value[1:]))
			check(b, set.Validate())
			return set
		}
		var out []byte
		for _, job := range []struct {
			name string
			work func()
		}{
			{"count/ours", func() {
				for _, value := range values {
					must(BitmapCount(value))
				}
			}},
			{"count/roaring", func() {
				for _, value := range values {
					read(value).GetCardinality()
				}
			}},
			{"union/ours", func() {
				builder.Reset()
				for _, value := range values {
					_ = builder.Union(value)
				}
				out = builder.AppendTo(out[:0])
			}},
			{"union/roaring", func() {
				var sets []*roaring.Bitmap
				for _, value := range values {
					sets = append(sets, read(value))
				}
				all := roaring.FastOr(sets...)
				all.RunOptimize()
				must(all.ToBytes())
			}},
			{"and/ours", func() {
				for i := 0; i < len(values); i += 2 {
					out = must(AppendBitmapAnd(out[:0], values[i], values[i+1]))
				}
			}},
			{"and/roaring", func() {
				for i := 0; i < len(values); i += 2 {
					both := roaring.And(read(values[i]), read(values[i+1]))
					both.RunOptimize()
					must(both.ToBytes())
				}
			}},
		} {
			measure(b, shape.name+"/"+job.name, size, "byte", job.work)
		}
	}
}

func BenchmarkHash(b *testing.B) {
	const n = 4096
	rng := rand.New(rand.NewPCG(1, 2))
	var data []byte
	var spans []span
	for range n {
		start := len(data)
		data = strconv.AppendUint(append(data, "idfa-"...), rng.Uint64(), 10)
		spans = append(spans, span{uint32(start), uint32(len(data))})
	}
	short, long := randomIDs[uint64](rng, n, 0, 20e6), randomIDs[uint64](rng, n, 1<<60, 1<<52)
	hashes := make([]uint64, n)
	for _, f := range hashFunctions {
		measure(b, f.name+"/8digits", n, "hash", func() { f.unsigned(hashes, short) })
		measure(b, f.name+"/19digits", n, "hash", func() { f.unsigned(hashes, long) })
		measure(b, f.name+"/25bytes", n, "hash", func() { f.strings(hashes, data, spans) })
	}
}

func BenchmarkHLL(b *testing.B) {
	for _, n := range []int{10, 100, 1000, 4000, 10_000, 100_000} {
		groups := randomGroups[uint64](exactly(n), 0, 1<<64-1)
		groups = groups[:min(len(groups), 100)]
		var h HLL
		var out []byte
		sketches, values := make([]HLL, len(groups)), make([][]byte, len(groups))
		for i, hashes := range groups {
			sketches[i].AddHashes(hashes)
			values[i] = sketches[i].AppendTo(nil)
		}
		each := func(name string, units int, unit string, work func(i int)) {
			measure(b, fmt.Sprint(name, "/", n), units*len(groups), unit, func() {
				for i := range groups {
					work(i)
				}
			})
		}
		each("add", n, "hash", func(i int) {
			h.Reset()
			for chunk := range slices.Chunk(groups[i], 1000) {
				h.AddHashes(chunk)
			}
		})
		each("append", 1, "value", func(i int) { out = sketches[i].AppendTo(out[:0]) })
		each("estimate", 1, "value", func(i int) { sketches[i].Estimate() })
		each("union", 1, "value", func(i int) { _ = h.Union(values[i]) })
	}
}
