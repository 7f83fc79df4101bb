// Package column defines the batch of columns through which the stages of a
// job meet: readers fill batches, expressions and grouping turn them into other
// batches, and sinks drain them.
package column

import "fmt"

// Kind says what a column's values mean. Each kind is stored either as 64-bit
// words or as byte strings; see [Type.IsBytes].
type Kind uint8

// The kinds, with what their word or bytes hold.
const (
	Null     Kind = iota // every row is NULL
	Bool                 // 0 or 1
	Int8                 // unsigned 8, 16 and 32-bit integers are read as the next wider kind
	Int16                //
	Int32                //
	Int64                //
	Uint64               // the 64 bits
	Float32              // the bits of the value as a float64
	Float64              // the bits
	Decimal              // the unscaled value: a word up to MaxWordDigits, else an Int128 in 16 bytes
	Date                 // days since 1970-01-01, proleptic Gregorian
	DateTime             // microseconds since 1970-01-01 00:00 on a wall clock with no zone
	Instant              // microseconds since 1970-01-01 00:00 UTC
	String               // bytes meant as text, though not always valid UTF-8
	Binary               // bytes
	Bitmap               // a valid BITMAP value in Doris's bytes
	HLL                  // a valid HLL value in Doris's bytes
)

// Limits on a decimal's precision.
const (
	MaxWordDigits = 18
	MaxDigits     = 38
)

// Type is a kind with its parameters.
type Type struct {
	Kind Kind
	// Precision is a decimal's number of digits.
	Precision uint8
	// Scale is the number of digits after the point of a Decimal, or of the
	// seconds of a DateTime or an Instant (0 to 6).
	Scale uint8
}

// IsBytes reports whether values are stored as byte strings, not as words.
func (t Type) IsBytes() bool {
	return t.Kind >= String || t.Kind == Decimal && t.Precision > MaxWordDigits
}

// IsInteger reports whether t is one of the signed or unsigned integer types.
func (t Type) IsInteger() bool { return Int8 <= t.Kind && t.Kind <= Uint64 }

// IsFloat reports whether t is Float32 or Float64.
func (t Type) IsFloat() bool { return t.Kind == Float32 || t.Kind == Float64 }

// IsText reports whether t is String or Binary.
func (t Type) IsText() bool { return t.Kind == String || t.Kind == Binary }

// IsSketch reports whether t is Bitmap or HLL.
func (t Type) IsSketch() bool { return t.Kind == Bitmap || t.Kind == HLL }

var kindNames = [...]string{
	Null: "NULL", Bool: "BOOLEAN", Int8: "TINYINT", Int16: "SMALLINT", Int32: "INT", Int64: "BIGINT",
	Uint64: "BIGINT UNSIGNED", Float32: "FLOAT", Float64: "DOUBLE", Decimal: "DECIMAL", Date: "DATE",
	DateTime: "DATETIME", Instant: "TIMESTAMP", String: "STRING", Binary: "BINARY", Bitmap: "BITMAP", HLL: "HLL",
}

// String returns the type's name in SQL.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case DateTime, Instant:
		return fmt.Sprintf("%s(%d)", kindNames[t.Kind], t.Scale)
	}
	return kindNames[t.Kind]
}
