package column

import (
	"math"
	"strings"
	"testing"
)

func TestAppendText(t *testing.T) {
	bits := func(f float64) int64 { return int64(math.Float64bits(f)) }
	for _, c := range []struct {
		typ  Type
		word int64
		want string
	}{
		{Type{Kind: Bool}, 1, "1"},
		{Type{Kind: Int64}, math.MinInt64, "-9223372036854775808"},
		{Type{Kind: Uint64}, -1, "18446744073709551615"},
		{Type{Kind: Float32}, bits(float64(float32(0.1))), "0.1"},
		{Type{Kind: Float64}, bits(1e15), "1000000000000000"},
		{Type{Kind: Float64}, bits(-1.5e16), "-1.5e+16"},
		{Type{Kind: Float64}, bits(math.Inf(-1)), "-Infinity"},
		{Type{Kind: Float64}, bits(math.NaN()), "NaN"},
		{Type{Decimal, 5, 2}, 150, "1.50"},
		{Type{Decimal, 5, 3}, -5, "-0.005"},
		{Type{Decimal, 5, 2}, 0, "0.00"},
		{Type{Decimal, 5, 0}, -12, "-12"},
		{Type{Kind: Date}, -719162, "0001-01-01"},
		{Type{Kind: Date}, 2932897, "10000-01-01"},
		{Type{Kind: DateTime}, 951782400_000000, "2000-02-29 00:00:00"},
		{Type{Kind: DateTime, Scale: 3}, -1000, "1969-12-31 23:59:59.999"},
		{Type{Kind: Instant, Scale: 6}, 1, "1970-01-01 00:00:00.000001"},
	} {
		v := Vector{Type: c.typ, Words: []int64{c.word}}
		if got := string(v.AppendText([]byte("="), 0)); got != "="+c.want {
			t.Errorf("%s %d gives %s, want %s", c.typ, c.word, got, c.want)
		}
	}
	wide := Vector{Type: Type{Decimal, 38, 37}}
	if wide.AppendUnscaled(PowerOfTen(38)) || !wide.AppendUnscaled(PowerOfTen(38).Neg().Add(Int128Of(1))) {
		t.Fatal("38 digits must fit, and 39 must not")
	}
	if got, want := string(wide.AppendText(nil, 0)), "-9."+strings.Repeat("9", 37); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVectorsKeepTheirRows(t *testing.T) {
	show := func(v *Vector) string {
		var text []byte
		v = v.Flat(new(Vector))
		for row := range v.Len() {
			if v.IsNull(row) {
				text = append(text, '-')
			} else {
				text = v.AppendText(text, row)
			}
		}
		return string(text)
	}
	words, texts := &Vector{Type: Type{Kind: Int32}}, &Vector{Type: Type{Kind: String}}
	words.AppendWord(1)
	words.AppendNull()
	words.AppendWord(3)
	texts.AppendBytes([]byte("1"))
	texts.AppendNull()
	texts.AppendBytes([]byte("3"))
	for _, v := range []*Vector{words, texts} {
		var present, coded, tail Vector
		present.Select(v, []uint32{2, 0, 2})
		coded.Select(&Vector{Type: v.Type, Dict: v, Codes: []uint32{2, 1, 0}}, []uint32{1, 2})
		tail.Slice(v, 1, 3)
		joined := Vector{Type: v.Type}
		for _, part := range []*Vector{&present, &tail, &present} {
			joined.Append(part)
		}
		if got := show(&coded) + " " + show(&joined); got != "-1 313-3313" || len(present.Nulls) > 0 || coded.Dict != v {
			t.Errorf("%s: got %s", v.Type, got)
		}
		if v.Compare(1, 0) >= 0 || v.Compare(2, 0) <= 0 || v.Compare(1, 1) != 0 {
			t.Errorf("%s: NULL must come first, and 1 before 3", v.Type)
		}
	}
}
