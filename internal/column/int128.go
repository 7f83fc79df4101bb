package column

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// Int128Size is the length of an [Int128] as a column stores it.
const Int128Size = 16

// Int128 is a signed 128-bit integer. Columns store it in big-endian two's
// complement, as Parquet does.
type Int128 struct {
	Hi int64
	Lo uint64
}

// Int128Of widens x.
func Int128Of(x int64) Int128 { return Int128{x >> 63, uint64(x)} }

// Product returns x*y.
func Product(x, y int64) Int128 {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	return Int128{int64(hi) - x>>63&y - y>>63&x, lo}
}

// ReadInt128 reads the stored form.
func ReadInt128(b []byte) Int128 {
	return Int128{int64(binary.BigEndian.Uint64(b)), binary.BigEndian.Uint64(b[8:])}
}

// Append appends the stored form to dst.
func (x Int128) Append(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(x.Hi)), x.Lo)
}

// Add returns x+y, wrapping on overflow.
func (x Int128) Add(y Int128) Int128 {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	return Int128{x.Hi + y.Hi + int64(carry), lo}
}

// Neg returns -x, wrapping on overflow.
func (x Int128) Neg() Int128 { return Int128{^x.Hi, ^x.Lo}.Add(Int128{Lo: 1}) }

// Abs returns x without its sign, wrapping on overflow.
func (x Int128) Abs() Int128 { return x.negatedIf(x.Hi < 0) }

func (x Int128) negatedIf(negate bool) Int128 {
	if negate {
		return x.Neg()
	}
	return x
}

// Mul returns x*y, and whether its magnitude is below 2^127.
func (x Int128) Mul(y Int128) (Int128, bool) {
	a, b := x.Abs(), y.Abs()
	if b.Hi != 0 {
		a, b = b, a
	}
	carry, lo := bits.Mul64(a.Lo, b.Lo)
	over, hi := bits.Mul64(uint64(a.Hi), b.Lo)
	hi, carry = bits.Add64(hi, carry, 0)
	return Int128{int64(hi), lo}.negatedIf(x.Hi^y.Hi < 0), uint64(b.Hi)|over|carry|hi>>63 == 0
}

// QuoRem returns x/y, cut toward zero, and x%y. It panics if y is zero.
func (x Int128) QuoRem(y Int128) (quotient, remainder Int128) {
	a, b := x.Abs(), y.Abs()
	if b.Hi == 0 {
		quotient.Hi = int64(uint64(a.Hi) / b.Lo)
		quotient.Lo, remainder.Lo = bits.Div64(uint64(a.Hi)%b.Lo, a.Lo, b.Lo)
	} else {
		q, r := new(big.Int).QuoRem(a.Big(), b.Big(), new(big.Int))
		quotient, _ = Int128OfBig(q.Abs(q))
		remainder, _ = Int128OfBig(r.Abs(r))
	}
	return quotient.negatedIf(x.Hi^y.Hi < 0), remainder.negatedIf(x.Hi < 0)
}

// Compare returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x Int128) Compare(y Int128) int {
	return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
}

var powersOfTen = func() (powers [MaxDigits + 1]Int128) {
	powers[0] = Int128Of(1)
	for i := range MaxDigits {
		carry, lo := bits.Mul64(powers[i].Lo, 10)
		powers[i+1] = Int128{powers[i].Hi*10 + int64(carry), lo}
	}
	return powers
}()

// PowerOfTen returns 10^n, for n from 0 to [MaxDigits].
func PowerOfTen(n int) Int128 { return powersOfTen[n] }

// HasAtMost reports whether x has no more than so many decimal digits.
func (x Int128) HasAtMost(digits int) bool {
	limit := powersOfTen[digits]
	if x.Hi < 0 {
		return x.Add(limit).Compare(Int128{}) > 0
	}
	return x.Compare(limit) < 0
}

// Int64 returns the low 64 bits and whether they hold all of x.
func (x Int128) Int64() (int64, bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

// Big returns x as a big integer.
func (x Int128) Big() *big.Int {
	z := big.NewInt(x.Hi)
	return z.Lsh(z, 64).Add(z, new(big.Int).SetUint64(x.Lo))
}

// Int128OfBig converts z, and reports whether its magnitude is below 2^127.
func Int128OfBig(z *big.Int) (Int128, bool) {
	if z.BitLen() > 127 {
		return Int128{}, false
	}
	return ReadInt128(z.FillBytes(make([]byte, Int128Size))).negatedIf(z.Sign() < 0), true
}

// Float64 returns the float nearest to x.
func (x Int128) Float64() float64 {
	if small, ok := x.Int64(); ok {
		return float64(small)
	}
	a := x.Abs()
	shift := bits.Len64(uint64(a.Hi))
	top := uint64(a.Hi)<<(64-shift) | a.Lo>>shift
	if a.Lo<<(64-shift) != 0 {
		top |= 1 // what is shifted out only breaks a tie
	}
	return math.Copysign(math.Ldexp(float64(top), shift), float64(x.Hi))
}

// Int128OfFloat cuts f toward zero, and reports whether its magnitude is below 2^127.
func Int128OfFloat(f float64) (Int128, bool) {
	magnitude := math.Abs(f)
	if magnitude < 1<<63 {
		return Int128Of(int64(f)), true
	}
	hi := math.Floor(magnitude / (1 << 64))
	return Int128{int64(hi), uint64(magnitude - hi*(1<<64))}.negatedIf(f < 0), magnitude < 1<<127
}
