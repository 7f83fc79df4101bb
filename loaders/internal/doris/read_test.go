package doris

import (
	"math/big"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

// A decimal is read exactly when rational arithmetic says that it fits.
func FuzzParseDecimal(f *testing.F) {
	for _, text := range []string{"0", "-0.50", "1.", ".5", "-", "9223372036854775808", "-" + strings.Repeat("9", 36) + ".99", "1.001"} {
		f.Add(text, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, scale uint8) {
		got, ok := parseDecimal([]byte(text), int(scale))
		want, isNumber := new(big.Rat), strings.Trim(strings.TrimPrefix(text, "-"), "0123456789.") == "" && !strings.ContainsAny(text, "eEpP/_")
		if isNumber {
			_, isNumber = want.SetString(text)
		}
		if !isNumber || text[0] == '.' {
			return
		}
		want.Mul(want, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)))
		if fits := want.IsInt() && want.Num().BitLen() <= 127; ok != fits || ok && got.Big().Cmp(want.Num()) != 0 {
			t.Errorf("%q at scale %d is %v, %t", text, scale, got.Big(), ok)
		}
	})
}

func TestUnreadableValues(t *testing.T) {
	for k, text := range map[column.Kind]string{
		column.Int64: "1.5", column.Float64: "", column.Date: "2026-02-30", column.DateTime: "0000-00-00 00:00:00",
		column.Bitmap: "\x01\x07", column.HLL: "\x01\x01short",
	} {
		if v := (&column.Vector{Type: kind(k)}); new(buffers).parse(v, []byte(text)) == nil || v.Len() > 0 {
			t.Errorf("%q was read as %s", text, v.Type)
		}
	}
}

func TestSumsOfFloatsMayDifferByRounding(t *testing.T) {
	for _, test := range []struct {
		merge Merge
		table string
		want  bool
	}{{Sum, "0.30000000000000004", true}, {Sum, "0.300001", false}, {Sum, "Infinity", false}, {Max, "0.30000000000000004", false}} {
		if agree(kind(column.Float64), test.merge, []byte("0.3"), []byte(test.table)) != test.want {
			t.Errorf("%+v", test)
		}
	}
}
