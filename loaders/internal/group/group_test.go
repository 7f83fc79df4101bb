package group

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

var (
	bigint = column.Type{Kind: column.Int64}
	text   = column.Type{Kind: column.String}
	double = column.Type{Kind: column.Float64}
	bitmap = column.Type{Kind: column.Bitmap}
	hll    = column.Type{Kind: column.HLL}
)

// A row holds, for each column, nil, an int64, a float64 or a string.
type row []any

func vectorOf(t column.Type, rows []row, c int) *column.Vector {
	v := &column.Vector{Type: t}
	for _, r := range rows {
		switch value := r[c].(type) {
		case nil:
			v.AppendNull()
		case int64:
			v.AppendWord(value)
		case float64:
			v.AppendWord(int64(math.Float64bits(value)))
		case string:
			v.AppendBytes([]byte(value))
		}
	}
	return v
}

func codedVectorOf(t column.Type, rows []row, c int) *column.Vector {
	v, codes := &column.Vector{Type: t}, map[any]uint32{}
	var entries []row
	for _, r := range rows {
		if _, ok := codes[r[c]]; !ok {
			codes[r[c]], entries = uint32(len(entries)), append(entries, r)
		}
		v.Codes = append(v.Codes, codes[r[c]])
	}
	v.Dict = vectorOf(t, entries, c)
	return v
}

func valueAt(v *column.Vector, i int) any {
	switch {
	case v.IsNull(i):
		return nil
	case v.Type.IsBytes():
		return string(v.Bytes(i))
	case v.Type.IsFloat():
		return v.Float(i)
	}
	return v.Words[i]
}

// setting is all that must not change a result.
type setting struct {
	workers int
	memory  int64
	seed    uint64 // deals rows to batches and batches to workers
}

var roomy = setting{workers: 1, memory: 1 << 40}

// aggregate groups rows whose columns are the keys and then the arguments.
func aggregate(t *testing.T, keys []column.Type, aggregates []expr.Aggregate, rows []row, s setting) (result []row, spilled int64, err error) {
	t.Helper()
	budget := memory.NewBudget(s.memory)
	a := New(Config{Keys: keys, Aggregates: aggregates, Budget: budget, Tables: s.workers, TempDir: t.TempDir()})
	collectors := make([]*Collector, s.workers)
	for i := range collectors {
		collectors[i] = a.Collector()
	}
	random := rand.New(rand.NewPCG(s.seed, 0))
	for len(rows) > 0 && err == nil {
		b := &column.Batch{Rows: min(1+random.IntN(column.BatchRows), len(rows)), Columns: rowVectors(&a.config)}
		for c, v := range b.Columns {
			if v != nil && random.IntN(2) == 0 {
				b.Columns[c] = codedVectorOf(v.Type, rows[:b.Rows], c)
			} else if v != nil {
				b.Columns[c] = vectorOf(v.Type, rows[:b.Rows], c)
			}
		}
		rows, err = rows[b.Rows:], collectors[random.IntN(s.workers)].Add(b)
	}
	err = errors.Join(err, a.Seal(t.Context()))
	merger := a.Merger()
	for p := 0; p < Partitions && err == nil; p++ {
		err = merger.Finish(t.Context(), p, func(b *column.Batch) error {
			for i := range b.Rows {
				var r row
				for _, v := range b.Columns {
					r = append(r, valueAt(v, i))
				}
				result = append(result, r)
			}
			return nil
		})
	}
	if err := a.Close(); err != nil || budget.Used() != 0 {
		t.Errorf("after Close: error %v, and %d bytes still in use", err, budget.Used())
	}
	return result, a.Spilled(), err
}

// model is an aggregate with a way to make an argument, and a naive way to its result.
type model struct {
	expr.Aggregate
	argument func(*rand.Rand) any
	result   func(values []any, rows int) any // values has no NULLs
}

func serialized(set *roaring64.Bitmap) any {
	value, err := dorisformat.AppendRoaring64(nil, set)
	mustBeValid(err)
	return string(value)
}

func foldBitmaps(op func(a, b *roaring64.Bitmap)) func([]any, int) any {
	return func(values []any, _ int) any {
		total := roaring64.New()
		for i, value := range values {
			set, err := dorisformat.ToRoaring64([]byte(value.(string)))
			if mustBeValid(err); i == 0 {
				total = set
			}
			op(total, set)
		}
		return serialized(total)
	}
}

func someBitmap(r *rand.Rand) any {
	return serialized(roaring64.BitmapOf(7, r.Uint64N(9), r.Uint64N(1<<20)))
}

func pick[T int64 | float64 | string](choose func([]T) T) func([]any, int) any {
	return func(values []any, _ int) any {
		if len(values) == 0 {
			return nil
		}
		typed := make([]T, len(values))
		for i, value := range values {
			typed[i] = value.(T)
		}
		return choose(typed)
	}
}

func exactTotal(values []float64) float64 {
	total := new(big.Float).SetPrec(2200)
	for _, value := range values {
		total.Add(total, big.NewFloat(value))
	}
	rounded, _ := total.Float64()
	return rounded
}

func someInteger(r *rand.Rand) any { return r.Int64N(1<<40) - 1<<39 }
func someFloat(r *rand.Rand) any   { return math.Ldexp(r.NormFloat64(), r.IntN(16)) }

var models = []model{
	{expr.Aggregate{Func: expr.Count, Result: bigint}, someInteger, func(_ []any, rows int) any { return int64(rows) }},
	{expr.Aggregate{Func: expr.BitmapUnion, Arg: bigint, Result: bitmap},
		func(r *rand.Rand) any { return int64(r.Uint64N(100_000) - r.Uint64N(20_000)/19_999<<40) },
		func(values []any, _ int) any {
			set := roaring64.New()
			for _, value := range values {
				set.Add(uint64(value.(int64)))
			}
			return serialized(set)
		}},
	{expr.Aggregate{Func: expr.HLLUnion, Arg: bigint, Result: hll},
		func(r *rand.Rand) any { return int64(dorisformat.HLLHash(fmt.Append(nil, r.IntN(20_000)))) },
		func(values []any, _ int) any {
			var sketch dorisformat.HLL
			for _, value := range values {
				sketch.Add(uint64(value.(int64)))
			}
			return string(sketch.AppendTo(nil))
		}},
	{expr.Aggregate{Func: expr.Sum, Arg: bigint, Result: bigint}, someInteger, pick(func(values []int64) (sum int64) {
		for _, value := range values {
			sum += value
		}
		return sum
	})},
	{expr.Aggregate{Func: expr.Sum, Arg: double, Result: double}, someFloat, pick(exactTotal)},
	{expr.Aggregate{Func: expr.Min, Arg: bigint, Result: bigint}, someInteger, pick(slices.Min[[]int64])},
	{expr.Aggregate{Func: expr.Max, Arg: double, Result: double}, someFloat, pick(slices.Max[[]float64])},
	{expr.Aggregate{Func: expr.Min, Arg: double, Result: double}, someFloat, pick(slices.Min[[]float64])},
	{expr.Aggregate{Func: expr.Min, Arg: text, Result: text},
		func(r *rand.Rand) any { return fmt.Sprint(r.Uint64() | 1<<63)[:r.IntN(12)] }, pick(slices.Min[[]string])},
	{expr.Aggregate{Func: expr.BitmapUnion, Arg: bitmap, Result: bitmap}, someBitmap, foldBitmaps((*roaring64.Bitmap).Or)},
	{expr.Aggregate{Func: expr.BitmapIntersect, Arg: bitmap, Result: bitmap}, someBitmap, foldBitmaps((*roaring64.Bitmap).And)},
}

func orNull(r *rand.Rand, value any) any {
	if r.IntN(10) == 0 {
		return nil
	}
	return value
}

func TestGroupsMatchANaiveModelUnderAnySetting(t *testing.T) {
	for _, shape := range []struct {
		name   string
		keys   []column.Type
		key    func(r *rand.Rand, i int) row
		rows   int
		models []model
	}{
		{"no keys", nil, func(*rand.Rand, int) row { return nil }, 20_000, models},
		{"few keys", []column.Type{bigint, text}, func(r *rand.Rand, i int) row {
			return row{int64(i/5000 - 2), orNull(r, strings.Repeat("p", r.IntN(1+r.IntN(40))))}
		}, 20_000, models},
		{"thousands of keys", []column.Type{text, bigint, bigint}, func(r *rand.Rand, _ int) row {
			return row{fmt.Sprint(r.IntN(500)), orNull(r, r.Int64N(3)), r.Int64N(2) * math.MinInt64}
		}, 10_000, models},
		{"so many that the rarer bypass the table", []column.Type{text}, func(r *rand.Rand, _ int) row {
			return row{orNull(r, fmt.Sprint(r.IntN([]int{30, 1 << 25, 1 << 25}[r.IntN(3)])))}
		}, 170_000, models[:2]},
	} {
		t.Run(shape.name, func(t *testing.T) {
			if testing.Short() && shape.rows > cachedGroups {
				t.Skip("it is slow")
			}
			random := rand.New(rand.NewPCG(1, 2))
			rows := make([]row, shape.rows)
			for i := range rows {
				rows[i] = shape.key(random, i)
				for _, m := range shape.models {
					rows[i] = append(rows[i], orNull(random, m.argument(random)))
				}
			}
			var aggregates []expr.Aggregate
			for _, m := range shape.models {
				aggregates = append(aggregates, m.Aggregate)
			}
			first, _, err := aggregate(t, shape.keys, aggregates, rows, roomy)
			if err != nil {
				t.Fatal(err)
			}
			checkAgainstModels(t, first, rows, len(shape.keys), shape.models)
			for _, s := range []setting{{3, 1 << 40, 1}, {2, 64 << 10, 2}} {
				random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
				got, spilled, err := aggregate(t, shape.keys, aggregates, rows, s)
				if err != nil || !slices.EqualFunc(got, first, slices.Equal) {
					t.Errorf("%+v gives other rows or another order (error: %v)", s, err)
				}
				if (spilled > 0) != (s.memory < 1<<20) {
					t.Errorf("%+v spilled %d bytes", s, spilled)
				}
			}
		})
	}
}

func checkAgainstModels(t *testing.T, got, input []row, keys int, models []model) {
	t.Helper()
	keyOf := func(r row) (key [3]any) {
		copy(key[:], r[:keys])
		return key
	}
	groups := map[[3]any][]row{}
	for _, r := range input {
		groups[keyOf(r)] = append(groups[keyOf(r)], r)
	}
	if len(got) != len(groups) {
		t.Fatalf("%d groups, want %d", len(got), len(groups))
	}
	for _, r := range got {
		members := groups[keyOf(r)]
		delete(groups, keyOf(r))
		for i, m := range models {
			var values []any
			for _, member := range members {
				if member[keys+i] != nil {
					values = append(values, member[keys+i])
				}
			}
			if want := m.result(values, len(members)); r[keys+i] != want {
				t.Fatalf("key %v, aggregate %d: %.80q, want %.80q", r[:keys], i, fmt.Sprint(r[keys+i]), fmt.Sprint(want))
			}
		}
	}
}

func TestKeysWithTheSameHashStayApart(t *testing.T) {
	// The second key undoes the first, so every row has the same hash.
	var rows, want []row
	for i := range int64(300) {
		key := row{i, -int64(new(keyset.Hasher).Hash([]*column.Vector{vectorOf(bigint, []row{{i}}, 0)}, 1)[0])}
		rows, want = append(rows, key, key), append(want, append(key, int64(2)))
	}
	for _, s := range []setting{roomy, {2, 1, 5}} {
		got, _, err := aggregate(t, []column.Type{bigint, bigint}, []expr.Aggregate{models[0].Aggregate}, rows, s)
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%+v: %d groups, error %v; want %d, in order of key", s, len(got), err, len(want))
		}
	}
}

func TestPartitionsTooLargeForOneTableAreSplit(t *testing.T) {
	// These keys all fall into the first two partitions, which Mix's inverse makes possible.
	unmix := func(x uint64) int64 {
		x = (x ^ x>>31 ^ x>>62) * 0x319642b2d24d8ec3
		x = (x ^ x>>27 ^ x>>54) * 0x96de1b173f119089
		return int64(x ^ x>>30 ^ x>>60 - 0x9e3779b97f4a7c15)
	}
	const each = 110_000
	var rows, want []row
	for i := range uint64(2 * each) {
		key := unmix(i/each<<56 | i%each<<39)
		rows, want = append(rows, row{key}, row{key}), append(want, row{key, int64(2)})
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	got, _, err := aggregate(t, []column.Type{bigint}, []expr.Aggregate{models[0].Aggregate}, rows, roomy)
	if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%d groups, error %v; want %d, in order of hash", len(got), err, len(want))
	}
}

func TestAMergerKeepsToTheBudgetWhileRowsGoPastItsTable(t *testing.T) {
	config := Config{Keys: []column.Type{bigint}, Aggregates: []expr.Aggregate{models[0].Aggregate}, Budget: memory.NewBudget(1 << 30), Tables: 1, TempDir: t.TempDir()}
	c, random := newCollector(&config, newWorkshop(&config), 1), rand.New(rand.NewPCG(1, 2))
	defer c.close()
	c.gate.shutForGood()
	config.Budget.Charge(config.Budget.Limit()) // others have it all
	config.Tables = 32                          // and its share is 8 MiB
	keys := &column.Vector{Type: bigint, Words: make([]int64, column.BatchRows)}
	for range 500 {
		for i := range keys.Words {
			keys.Words[i] = random.Int64()
		}
		if err := c.Add(&column.Batch{Rows: column.BatchRows, Columns: []*column.Vector{keys, nil}}); err != nil || c.logs.size() > 8<<20 {
			t.Fatalf("its logs hold %d bytes (error: %v)", c.logs.size(), err)
		}
	}
}

func TestSpillWithoutAFolderFails(t *testing.T) {
	a := New(Config{Keys: []column.Type{bigint}, Aggregates: []expr.Aggregate{models[0].Aggregate}, Budget: memory.NewBudget(1), Tables: 1, TempDir: "missing"})
	defer a.Close()
	err := a.Collector().Add(&column.Batch{Rows: 1, Columns: []*column.Vector{vectorOf(bigint, []row{{int64(1)}}, 0), nil}})
	if err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("got %v", err)
	}
}
