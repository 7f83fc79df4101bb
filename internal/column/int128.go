package column

import (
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

// Int64 returns the low 64 bits and whether they hold all of x.
func (x Int128) Int64() (int64, bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

// Big returns x as a big integer.
func (x Int128) Big() *big.Int {
	z := big.NewInt(x.Hi)
	return z.Lsh(z, 64).Add(z, new(big.Int).SetUint64(x.Lo))
}
