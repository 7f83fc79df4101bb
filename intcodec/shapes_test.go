package intcodec

import (
	"math"
	"math/rand/v2"
)

// A shape makes value i of a column, given the value before it.
type shape func(i int, prev int64) int64

func (s shape) column(n int) []int64 {
	values := make([]int64, n)
	prev := int64(0)
	for i := range values {
		prev = s(i, prev)
		values[i] = prev
	}
	return values
}

// ofWidth returns a random number of at most width bits.
func ofWidth(r *rand.Rand, width int) int64 { return int64(r.Uint64() >> (64 - width)) }

// randomShape returns one of the patterns that some encoding is made for, at a
// random scale, wrapping included.
func randomShape(r *rand.Rand) shape {
	width, rarity := r.IntN(65), 1+r.IntN(1<<r.IntN(10))
	base := ofWidth(r, r.IntN(65)) * int64(1-2*r.IntN(2))
	step := ofWidth(r, width) * int64(1-2*r.IntN(2))
	table := []int64{math.MinInt64, math.MaxInt64, 0, -1, 1, math.MinInt64 + 1}
	for range rarity - 1 {
		table = append(table, ofWidth(r, width))
	}
	unit := int64(math.Pow10(r.IntN(19)))
	outlierWidth := r.IntN(65)
	rarely := func(rare, usual int64) int64 {
		if r.IntN(rarity) == 0 {
			return rare
		}
		return usual
	}
	shapes := []shape{
		func(int, int64) int64 { return base },
		func(i int, _ int64) int64 { return base + int64(i)*step },
		func(i int, _ int64) int64 { return base + int64(i*i)*step },
		func(int, int64) int64 { return base + ofWidth(r, width) },
		func(int, int64) int64 { return base + rarely(ofWidth(r, outlierWidth), ofWidth(r, width/2)) },
		func(int, int64) int64 { return base + rarely(-ofWidth(r, outlierWidth), ofWidth(r, width/2)) },
		func(int, int64) int64 { return table[r.IntN(len(table))] },
		func(_ int, prev int64) int64 { return prev + ofWidth(r, width) },
		func(_ int, prev int64) int64 { return prev - ofWidth(r, width) },
		func(_ int, prev int64) int64 { return prev + unit*(ofWidth(r, width/4)-3) },
		func(_ int, prev int64) int64 { return rarely(ofWidth(r, width), prev) },
		func(_ int, prev int64) int64 { return rarely(base, prev+ofWidth(r, width/2)) },
	}
	return shapes[r.IntN(len(shapes))]
}

// mixedColumn joins up to three stretches of random shapes, each of fewer than
// 1<<scale values.
func mixedColumn(r *rand.Rand, scale int) []int64 {
	var values []int64
	for range 1 + r.IntN(3) {
		values = append(values, randomShape(r).column(r.IntN(1<<r.IntN(scale+1)))...)
	}
	return values
}
