package column

import (
	"cmp"
	"encoding/binary"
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
