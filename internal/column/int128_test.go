package column

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestInt128AgreesWithBig(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() (Int128, *big.Int) {
		z := new(big.Int).SetUint64(random.Uint64() >> 1)
		z.Lsh(z, 64).Or(z, new(big.Int).SetUint64(random.Uint64())).Rsh(z, random.UintN(128))
		if random.IntN(4) == 0 { // at the edge of a power of two
			z.Lsh(big.NewInt(1), random.UintN(127)).Sub(z, big.NewInt(random.Int64N(2)))
		}
		if random.IntN(2) == 0 {
			z.Neg(z)
		}
		x, _ := Int128OfBig(z)
		return ReadInt128(x.Append(nil)), z
	}
	for range 20_000 {
		x, a := number()
		y, b := number()
		check := func(what string, got Int128, ok bool, want *big.Int) {
			if ok != (want.BitLen() <= 127) || ok && got.Big().Cmp(want) != 0 {
				t.Fatalf("%s of %v and %v is %v, %t, want %v", what, a, b, got.Big(), ok, want)
			}
		}
		product, ok := x.Mul(y)
		check("the product", product, ok, new(big.Int).Mul(a, b))
		check("the product of the high halves", Product(x.Hi, y.Hi), true, new(big.Int).Mul(big.NewInt(x.Hi), big.NewInt(y.Hi)))
		if b.Sign() != 0 {
			quotient, remainder := x.QuoRem(y)
			check("the quotient", quotient, true, new(big.Int).Quo(a, b))
			check("the remainder", remainder, true, new(big.Int).Rem(a, b))
		}
		nearest, _ := new(big.Float).SetInt(a).Float64()
		whole, _ := big.NewFloat(nearest * 1.5).Int(nil)
		cut, ok := Int128OfFloat(nearest * 1.5)
		check("the float", cut, ok, whole)
		digits := random.IntN(MaxDigits) + 1
		if x.Float64() != nearest || x.Compare(y) != a.Cmp(b) || x.HasAtMost(digits) != (len(new(big.Int).Abs(a).String()) <= digits) {
			t.Fatalf("%v: as a float %v, against %v %d, within %d digits %t", a, x.Float64(), b, x.Compare(y), digits, x.HasAtMost(digits))
		}
	}
	for _, f := range []float64{math.NaN(), math.Inf(-1)} {
		if _, ok := Int128OfFloat(f); ok {
			t.Errorf("%v is taken as an integer", f)
		}
	}
}
